const { deadMan } = await import(`${location.origin}/widgets/dead_man.js`);

const SCROLL_MS = 250; // a finger that lands on a button may be about to scroll the page

export default {
  mixins: [deadMan],
  template: `
    <div class="jog" @pointerup="release" @pointercancel="release" @lostpointercapture="release" @contextmenu.prevent>
      <div v-for="row in rows" :key="row.axis" class="jog-row">
        <span class="jog-name">{{ row.name }}</span>
        <span class="numbers">{{ row.value }}</span>
        <button v-for="way in [-1, 1]" :class="{ held: axis === row.axis && sign === way }"
                :aria-label="row.name + (way < 0 ? ' minus' : ' plus')"
                @pointerdown="grab($event, row.axis, way)" @blur="axis === row.axis && sign === way && release()"
                @keydown.enter="$event.repeat || begin(row.axis, way)" @keyup="release">{{ way < 0 ? "−" : "+" }}</button>
      </div>
    </div>`,
  data: () => ({ rows: [], axis: 0, sign: 0 }),
  methods: {
    show(rows) {
      if (!rows.some((row) => row.axis === this.axis)) this.release();
      this.rows = rows;
    },
    grab(event, axis, sign) {
      if (event.button !== 0) return;
      event.target.setPointerCapture(event.pointerId);
      if (event.pointerType === "mouse") return this.begin(axis, sign);
      clearTimeout(this.waiting);
      this.waiting = setTimeout(() => this.begin(axis, sign), SCROLL_MS);
    },
    begin(axis, sign) {
      Object.assign(this, { axis, sign });
      this.hold();
    },
    wish() {
      return [this.axis, this.sign];
    },
    letGo() {
      clearTimeout(this.waiting);
      this.sign = 0;
    },
  },
};
