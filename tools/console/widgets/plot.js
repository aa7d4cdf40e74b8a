export default {
  template: `
    <div class="plot">
      <div class="plot-axis"><span>{{ label(high) }}</span><span>{{ label((low + high) / 2) }}</span><span>{{ label(low) }}</span></div>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none">
        <line v-for="y in [0, 50, 100]" x1="0" x2="100" :y1="y" :y2="y" />
        <polyline :points="line" />
      </svg>
      <div class="plot-time"><span>−{{ span }} s</span><span>{{ points.length ? "last " + label(points.at(-1)[1]) : "no data" }}</span></div>
    </div>`,
  data: () => ({ points: [], span: 30, low: -1, high: 1 }),
  computed: {
    line() {
      const place = ([ago, value]) => `${100 - (100 * ago) / this.span},${(100 * (this.high - value)) / (this.high - this.low)}`;
      return this.points.map(place).join(" ");
    },
  },
  methods: {
    label: (value) => String(Number(value.toPrecision(3))),
    show(points, span) {
      const values = points.map((point) => point[1]);
      const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 0];
      const margin = (high - low) * 0.05 || Math.abs(high) * 0.1 || 1;
      Object.assign(this, { points: Object.freeze(points), span, low: low - margin, high: high + margin });
    },
  },
};
