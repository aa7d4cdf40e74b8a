// A press is kept, across a reload of the page too, and repeated until the console has answered it.
const PENDING = "zenrig-estop";

export default {
  template: `<button class="estop" @pointerdown="press" @keydown.enter="press"><q-icon name="dangerous" />E-STOP</button>`,
  mounted() {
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
      sessionStorage.setItem(PENDING, Date.now());
      this.send();
    },
    send() {
      const press = sessionStorage.getItem(PENDING);
      if (press && window.socket?.connected) this.$emit("press", press);
    },
    acknowledge(press) {
      if (sessionStorage.getItem(PENDING) === press) sessionStorage.removeItem(PENDING);
    },
  },
};
