// The view is a centre in metres and a scale in pixels per metre. `paint.js` does the drawing.
const { paint } = await import(`${location.origin}/widgets/paint.js`);

const CLICK_PX = 6;
const LEAST_M = 2; // of the view, since a new map has no extent

export default {
  template: `
    <canvas class="map" :class="tool === 'pan' ? 'panning' : 'drawing'" aria-label="Map"
            @pointerdown="press" @pointermove="move" @pointerup="lift" @pointercancel="abandon"
            @wheel.prevent="wheel" @contextmenu.prevent></canvas>`,
  data: () => ({ tool: "pan" }),
  mounted() {
    this.state = { view: { x: 0, y: 0, scale: 50 }, hidden: [], marks: {}, scene: {}, path: [], drag: null };
    this.pointers = new Map();
    this.untouched = true;
    this.observer = new ResizeObserver(() => (this.untouched ? this.fit() : this.redraw()));
    this.observer.observe(this.$el);
    this.onKey = (event) => event.key === "Escape" && this.abandon();
    window.addEventListener("keydown", this.onKey);
  },
  unmounted() {
    this.observer.disconnect();
    window.removeEventListener("keydown", this.onKey);
  },
  methods: {
    async setBackdrop(backdrop) {
      const image = Object.assign(new Image(), { src: backdrop.image });
      this.newest = image;
      await image.decode();
      const bitmap = await createImageBitmap(image);
      if (this.newest !== image) return bitmap.close();
      const before = this.state.backdrop;
      before?.image.close();
      this.state.backdrop = { ...backdrop, image: bitmap };
      // The view keeps up with a growing map, but never moves under someone who is aiming.
      const busy = before && (this.state.following || this.tool !== "pan" || this.pointers.size);
      this.untouched && !busy ? this.fit() : this.redraw();
    },
    show(changes) {
      Object.assign(this.state, changes);
      const { following, scene, view } = this.state;
      if (following && scene.pose && !this.pointers.size) [view.x, view.y] = scene.pose;
      this.redraw();
    },
    setTool(tool) {
      this.tool = tool;
    },
    fit() {
      if (!this.state.backdrop) return;
      const [left, bottom, right, top] = this.state.backdrop.bounds;
      const { clientWidth: width, clientHeight: height } = this.$el;
      const scale = Math.max(0.05, Math.min((width - 24) / Math.max(right - left, LEAST_M), (height - 128) / Math.max(top - bottom, LEAST_M)));
      this.state.view = { x: (left + right) / 2, y: (bottom + top) / 2, scale };
      this.untouched = true;
      this.redraw();
    },
    zoom(factor, about = [this.state.view.x, this.state.view.y]) {
      const view = this.state.view;
      const ratio = view.scale / Math.max(0.05, Math.min(1500, view.scale * factor));
      this.state.view = { x: about[0] + (view.x - about[0]) * ratio, y: about[1] + (view.y - about[1]) * ratio, scale: view.scale / ratio };
      this.untouched = false;
      this.redraw();
    },
    toMetres([clientX, clientY]) {
      const [box, view] = [this.$el.getBoundingClientRect(), this.state.view];
      return [view.x + (clientX - box.left - box.width / 2) / view.scale, view.y - (clientY - box.top - box.height / 2) / view.scale];
    },
    wheel(event) {
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.0015)), this.toMetres([event.clientX, event.clientY]));
    },
    press(event) {
      const at = [event.clientX, event.clientY];
      document.activeElement?.blur(); // a field that is being typed in counts before the selection changes
      this.$el.setPointerCapture(event.pointerId);
      this.pointers.set(event.pointerId, at);
      // A second finger, or any button but the first, turns the gesture into a pan.
      const draws = this.tool !== "pan" && event.button === 0 && this.pointers.size === 1;
      this.state.drag = draws ? { tool: this.tool, from: this.toMetres(at), to: this.toMetres(at) } : null;
      this.redraw();
    },
    move(event) {
      const [before, at] = [this.pointers.get(event.pointerId), [event.clientX, event.clientY]];
      if (!before) return;
      const other = [...this.pointers].find(([id]) => id !== event.pointerId)?.[1];
      const distance = (point) => Math.max(1, Math.hypot(point[0] - other[0], point[1] - other[1]));
      this.pointers.set(event.pointerId, at);
      if (this.state.drag) {
        this.state.drag.to = this.toMetres(at);
      } else {
        const [view, share] = [this.state.view, this.pointers.size * this.state.view.scale];
        view.x -= (at[0] - before[0]) / share;
        view.y += (at[1] - before[1]) / share;
        this.untouched = false;
        if (other) this.zoom(distance(at) / distance(before), this.toMetres([(at[0] + other[0]) / 2, (at[1] + other[1]) / 2]));
      }
      this.redraw();
    },
    lift(event) {
      const { drag, view } = this.state;
      if (drag && window.socket?.connected) {
        const click = Math.hypot(drag.to[0] - drag.from[0], drag.to[1] - drag.from[1]) * view.scale < CLICK_PX;
        this.$emit("gesture", drag.tool, drag.from, click ? drag.from : drag.to, 10 / view.scale);
      }
      this.pointers.delete(event.pointerId);
      this.show({ drag: null });
    },
    abandon() {
      this.pointers.clear();
      this.show({ drag: null });
    },
    redraw() {
      this.pending ??= requestAnimationFrame(() => {
        this.pending = null;
        paint(this.$el, this.state);
        this.$el.dataset.view = JSON.stringify(this.state.view);
      });
    },
  },
};
