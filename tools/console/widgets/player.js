// A view asks for its next picture only when the last has come, so a slow link skips frames and keeps time.
const SPEEDS = [0.25, 0.5, 1, 2, 4];

export default {
  props: { rate: Number, curves: Array, views: Array, address: String },
  template: `
    <section class="card player">
      <div class="views">
        <figure v-for="(view, index) in views">
          <img :src="sources[index]" :alt="caption(view)" @load="arrived(index)" @error="arrived(index)" />
          <figcaption class="muted">{{ caption(view) }}</figcaption>
        </figure>
      </div>
      <div class="spread filters">
        <q-btn flat dense color="primary" :icon="timer ? 'pause' : 'play_arrow'" :aria-label="timer ? 'Pause' : 'Play'" @click="timer ? pause() : play()" />
        <input type="range" min="0" :max="last" :value="step" @input="seek(+$event.target.value)" aria-label="Step" />
        <span class="numbers clock">{{ (step / rate).toFixed(1) }} of {{ (last / rate).toFixed(1) }} s</span>
        <select v-model="speed" aria-label="Speed"><option v-for="one in SPEEDS" :value="one">{{ one }}×</option></select>
      </div>
      <div class="curves">
        <div v-for="(curve, index) in curves">
          <div class="spread numbers">
            <span>{{ curve.name }}, {{ curve.unit }}</span>
            <span><span class="busy">state {{ label(curve, curve.state[step]) }}</span>&ensp;<span class="warn">action {{ label(curve, curve.action[step]) }}</span></span>
          </div>
          <div class="curve" @pointerdown="point" @pointermove="point">
            <svg :viewBox="'0 0 ' + Math.max(last, 1) + ' 100'" preserveAspectRatio="none">
              <polyline class="warn" :points="plots[index].action" /><polyline class="busy" :points="plots[index].state" />
              <line :x1="step" :x2="step" y1="0" y2="100" />
            </svg>
            <span class="muted">{{ label(curve, plots[index].high) }}</span><span class="muted">{{ label(curve, plots[index].low) }}</span>
          </div>
        </div>
      </div>
    </section>`,
  data: () => ({ SPEEDS, step: 0, speed: 1, timer: null, sources: [], awaited: [] }),
  computed: {
    last() {
      return this.curves[0].state.length - 1;
    },
    plots() {
      return this.curves.map(({ state, action, unit }) => {
        const values = state.concat(action);
        const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
        // A joint that stands still must not have its noise blown up.
        const margin = Math.max(0.08 * (most - least), ((unit === "mm" ? 5 : 0.1) - (most - least)) / 2);
        const [low, high] = [least - margin, most + margin];
        const line = (series) => series.map((value, step) => `${step},${((100 * (high - value)) / (high - low)).toFixed(2)}`).join(" ");
        return { low, high, state: line(state), action: line(action) };
      });
    },
  },
  watch: {
    step: {
      immediate: true,
      handler() {
        this.views.forEach((_, index) => this.ask(index));
      },
    },
  },
  unmounted() {
    this.pause();
  },
  methods: {
    caption: (view) => view.camera + (view.depth ? ", depth" : ""),
    label: (curve, value) => value.toFixed(curve.unit === "mm" ? 1 : 2),
    ask(index) {
      const { camera, depth, frames } = this.views[index];
      const source = `${this.address}&${new URLSearchParams({ camera, depth, frame: frames[this.step] })}`;
      if (!this.awaited[index] && source !== this.sources[index]) [this.sources[index], this.awaited[index]] = [source, true];
    },
    arrived(index) {
      this.awaited[index] = false;
      this.ask(index);
    },
    seek(step) {
      this.pause();
      this.step = Math.min(Math.max(step, 0), this.last);
    },
    point(event) {
      const box = event.currentTarget.getBoundingClientRect();
      if (event.buttons & 1) this.seek(Math.round((this.last * (event.clientX - box.left)) / box.width));
    },
    play() {
      let [place, before] = [this.step < this.last ? this.step : 0, performance.now()];
      this.timer = setInterval(() => {
        const now = performance.now();
        [place, before] = [place + ((now - before) / 1000) * this.rate * this.speed, now];
        this.step = Math.min(Math.floor(place), this.last);
        if (this.step === this.last) this.pause();
      }, 20);
    },
    pause() {
      clearInterval(this.timer);
      this.timer = null;
    },
  },
};
