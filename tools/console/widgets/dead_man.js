// For a control that moves the robot only while it is held. It has `held`, `wish()` and `letGo()`.
export const deadMan = {
  data: () => ({ held: false }),
  mounted() {
    this.listening = new AbortController();
    const options = { signal: this.listening.signal };
    for (const name of ["blur", "pagehide", "contextmenu"]) window.addEventListener(name, this.interrupt, options);
    document.addEventListener("visibilitychange", this.release, options);
    this.timer = setInterval(() => this.held && this.send(), 50);
  },
  unmounted() {
    this.release();
    this.listening.abort();
    clearInterval(this.timer);
  },
  methods: {
    hold() {
      if (this.held) return;
      this.held = true;
      this.send();
    },
    interrupt(event) {
      // A long touch on the control asks for a context menu, which is suppressed.
      if (!(event.type === "contextmenu" && event.defaultPrevented)) this.release();
    },
    release() {
      this.letGo();
      if (!this.held) return;
      this.held = false;
      this.send();
    },
    send() {
      if (window.socket?.connected) this.$emit("hold", ...this.wish(), window.zenrigTicket ?? 0);
      else this.release();
    },
  },
};
