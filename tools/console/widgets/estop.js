export default {
  template: `<button class="estop" @pointerdown="$emit('press')" @keydown.enter="$emit('press')"><q-icon name="dangerous" />E-STOP</button>`,
  mounted() {
    // Caught on the way down, or Space would press whichever button has the focus.
    this.onKey = (event) => {
      if (event.code !== "Space" || event.target.matches("input[type=text], textarea")) return;
      event.preventDefault();
      event.stopPropagation();
      if (event.type === "keydown" && !event.repeat) this.$emit("press");
    };
    for (const name of ["keydown", "keyup"]) window.addEventListener(name, this.onKey, true);
  },
  unmounted() {
    for (const name of ["keydown", "keyup"]) window.removeEventListener(name, this.onKey, true);
  },
};
