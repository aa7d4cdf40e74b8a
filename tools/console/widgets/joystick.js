const { deadMan } = await import(`${location.origin}/widgets/dead_man.js`);

const KEYS = {
  ArrowUp: [1, 0], KeyW: [1, 0], ArrowDown: [-1, 0], KeyS: [-1, 0],
  ArrowLeft: [0, 1], KeyA: [0, 1], ArrowRight: [0, -1], KeyD: [0, -1],
};
const DEAD_ZONE = 0.12;
const clamp = (value) => Math.max(-1, Math.min(1, value));

export default {
  mixins: [deadMan],
  template: `
    <div class="joystick" :class="{ held }" role="application" aria-label="Joystick: hold to drive"
         @pointerdown="grab" @pointermove="steer" @pointerup="release" @pointercancel="release"
         @lostpointercapture="release" @contextmenu.prevent>
      <div class="knob" :style="{ transform: 'translate(' + -left * 75 + '%,' + -forward * 75 + '%)' }"></div>
    </div>`,
  data: () => ({ forward: 0, left: 0 }),
  mounted() {
    this.keys = new Set();
    this.pointer = null;
    for (const [name, handler] of [["keydown", this.press], ["keyup", this.lift]]) {
      window.addEventListener(name, handler, { signal: this.listening.signal, capture: true });
    }
  },
  methods: {
    grab(event) {
      if (event.button !== 0) return;
      this.pointer = event.pointerId;
      this.$el.setPointerCapture(event.pointerId);
      this.steer(event);
    },
    steer(event) {
      if (event.pointerId !== this.pointer) return;
      const box = this.$el.getBoundingClientRect();
      const axis = (offset) => {
        const share = clamp(offset / (box.width * 0.35));
        return Math.abs(share) < DEAD_ZONE ? 0 : share;
      };
      this.set(axis(box.top + box.height / 2 - event.clientY), axis(box.left + box.width / 2 - event.clientX));
    },
    press(event) {
      // A browser reports no release for a key that is let go while Meta is down.
      if (event.metaKey || event.ctrlKey || event.altKey) return this.release();
      if (!(event.code in KEYS) || event.target.closest("input, textarea, [role=dialog]")) return;
      event.preventDefault();
      event.stopPropagation(); // or the arrows would also move a slider that has the focus
      // After an interruption a key must be pressed anew; its repeats don't count.
      if (event.repeat) return;
      this.keys.add(event.code);
      this.followKeys();
    },
    lift(event) {
      if (this.keys.delete(event.code)) this.followKeys();
    },
    followKeys() {
      if (!this.keys.size) return this.release();
      const sum = (axis) => clamp([...this.keys].reduce((total, code) => total + KEYS[code][axis], 0));
      this.set(sum(0), sum(1));
    },
    set(forward, left) {
      Object.assign(this, { forward, left });
      this.hold();
    },
    wish() {
      return [this.forward, this.left];
    },
    letGo() {
      this.keys.clear();
      Object.assign(this, { pointer: null, forward: 0, left: 0 });
    },
  },
};
