export default {
  template: `
    <div class="photo-room">
      <div v-if="source" class="photo" :class="{ marking }" :style="{ '--ratio': ratio }"
           @pointerdown="press" @pointermove="move" @pointerup="release" @pointercancel="drag = null">
        <img :src="source" alt="The camera's frame" draggable="false" />
        <div v-if="drag" class="photo-drag" :style="outline"></div>
      </div>
    </div>`,
  data: () => ({ source: "", ratio: 1, marking: false, drag: null }),
  computed: {
    outline() {
      const [[u0, v0], [u1, v1]] = this.drag;
      const sides = [Math.min(v0, v1), 1 - Math.max(u0, u1), 1 - Math.max(v0, v1), Math.min(u0, u1)];
      return { inset: sides.map((share) => `${100 * share}%`).join(" ") };
    },
  },
  methods: {
    show(source, ratio, marking) {
      Object.assign(this, { source, ratio, marking });
    },
    spot(event) {
      const box = event.currentTarget.getBoundingClientRect();
      const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
      return shares.map((share) => Math.min(Math.max(share, 0), 1));
    },
    press(event) {
      if (!this.marking || event.button) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      this.drag = [this.spot(event), this.spot(event)];
    },
    move(event) {
      if (this.drag) this.drag = [this.drag[0], this.spot(event)];
    },
    release(event) {
      if (this.drag) this.$emit("mark", [...this.drag[0]], this.spot(event));
      this.drag = null;
    },
  },
};
