// The view circles a target. `solids.js` does the drawing. A click only chooses: it never moves the arm.
const { Eye, paint } = await import(`${location.origin}/widgets/solids.js`);

const CLICK_PX = 6;
const FINGER_PX = 16;
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

export default {
  template: `
    <canvas class="map table" aria-label="The arm and its table"
            @pointerdown="press" @pointermove="move" @pointerup="lift" @pointercancel="pointers.clear()"
            @wheel.prevent="wheel" @contextmenu.prevent></canvas>`,
  created() {
    this.state = { room: null, arm: [], things: [], truth: [], labels: [], cameras: [], hidden: [], chosen: null, spot: null };
    this.pointers = new Map();
    this.outlines = [];
  },
  mounted() {
    this.observer = new ResizeObserver(this.redraw);
    this.observer.observe(this.$el);
  },
  unmounted() {
    this.observer.disconnect();
  },
  methods: {
    show(changes) {
      Object.assign(this.state, changes);
      this.view ? this.redraw() : this.fit();
    },
    fit(fromAbove = false) {
      const { target, distance } = this.state.room;
      this.view = { target: [...target], distance, yaw: fromAbove ? 0 : 0.6, pitch: fromAbove ? Math.PI / 2 : 0.5 };
      this.redraw();
    },
    reveal() {
      this.$el.scrollIntoView({ behavior: "smooth", block: "nearest" });
    },
    zoom(factor) {
      if (!this.view) return;
      this.view.distance = clamp(this.view.distance / factor, 0.15, 5 * this.state.room.distance);
      this.redraw();
    },
    wheel(event) {
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.0015)));
    },
    press(event) {
      if (!this.eye) return;
      const at = [event.offsetX, event.offsetY];
      this.$el.setPointerCapture(event.pointerId);
      this.pointers.set(event.pointerId, at);
      this.click = event.button === 0 && this.pointers.size === 1 ? at : null;
    },
    move(event) {
      const [before, at, view] = [this.pointers.get(event.pointerId), [event.offsetX, event.offsetY], this.view];
      const apart = (a, b) => Math.max(1, Math.hypot(a[0] - b[0], a[1] - b[1]));
      if (!before) return void (this.$el.style.cursor = this.thingAt(at) === null ? "" : "pointer");
      if (this.click && apart(at, this.click) < CLICK_PX) return;
      this.click = null;
      this.pointers.set(event.pointerId, at);
      const [dx, dy] = [at[0] - before[0], at[1] - before[1]];
      const other = [...this.pointers].find(([id]) => id !== event.pointerId)?.[1];
      if (other || event.buttons !== 1 || event.shiftKey) {
        const { right, up, focal } = this.eye;
        view.target = view.target.map((value, i) => value + ((up[i] * dy - right[i] * dx) * view.distance) / focal / this.pointers.size);
        if (other) this.zoom(apart(at, other) / apart(before, other));
      } else {
        view.yaw -= dx * 0.008;
        view.pitch = clamp(view.pitch + dy * 0.008, 0.05, Math.PI / 2);
      }
      this.redraw();
    },
    lift(event) {
      if (this.pointers.delete(event.pointerId) && this.click) {
        this.$emit("choose", this.thingAt(this.click), this.eye.onPlane(this.click, this.state.room.table_z_m));
      }
      this.click = null;
    },
    thingAt([x, y]) {
      const context = this.$el.getContext("2d");
      context.resetTransform();
      context.lineWidth = FINGER_PX;
      const under = this.outlines.findLast(({ path }) => context.isPointInPath(path, x, y));
      return (under ?? this.outlines.findLast(({ path }) => context.isPointInStroke(path, x, y)))?.thing ?? null;
    },
    redraw() {
      if (!this.view) return;
      this.pending ??= requestAnimationFrame(() => {
        this.pending = null;
        this.eye = new Eye(this.view, this.$el.clientWidth, this.$el.clientHeight);
        this.outlines = paint(this.$el, this.eye, this.state);
        const labels = this.state.labels.map(({ text, at }) => [text, this.eye.pixel(at)]);
        this.$el.dataset.view = JSON.stringify({ ...this.view, labels });
      });
    },
  },
};
