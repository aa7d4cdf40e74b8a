// A press is kept, across a reload or a change of page too, and repeated until the console has answered it.
// It is kept under the name of its robot, so another robot's page delivers it to the right one.
const PENDING = "zenrig-estop:";

export default {
  props: { robot: String, label: String, caption: String, hotkey: Boolean },
  template: `<button class="estop" :aria-label="label" @pointerdown="press" @keydown.enter="press">
    <q-icon name="dangerous" />{{ caption }}</button>`,
  mounted() {
    if (!this.hotkey) return;
    // Caught on the way down, or Space would press whichever button has the focus.
    this.onKey = (event) => {
      if (event.code !== "Space" || event.target.matches(".form input[type=text]")) return;
      event.preventDefault();
      event.stopPropagation();
      if (event.type === "keydown" && !event.repeat) this.press();
    };
    for (const name of ["keydown", "keyup"]) window.addEventListener(name, this.onKey, true);
    this.timer = setInterval(this.send, 500);
  },
  unmounted() {
    for (const name of ["keydown", "keyup"]) window.removeEventListener(name, this.onKey, true);
    clearInterval(this.timer);
  },
  methods: {
    press() {
      sessionStorage.setItem(PENDING + this.robot, Date.now());
      this.send();
    },
    send() {
      for (const [key, press] of Object.entries(sessionStorage)) {
        if (key.startsWith(PENDING) && window.socket?.connected) this.$emit("press", key.slice(PENDING.length), press);
      }
    },
    acknowledge(robot, press) {
      if (sessionStorage.getItem(PENDING + robot) === press) sessionStorage.removeItem(PENDING + robot);
    },
  },
};
