const PERIOD_MS = 100;
const PATIENCE_MS = 1500;

export default {
  template: `<div v-if="lost" class="link-lost" role="alert">No link to the console. What you see is old, and the buttons do nothing.</div>`,
  data: () => ({ lost: false }),
  mounted() {
    const address = new URL(location);
    address.searchParams.delete("token");
    history.replaceState(history.state, "", address);
    this.askedMs = this.retriedMs = null;
    this.timer = setInterval(this.beat, PERIOD_MS);
  },
  unmounted() {
    clearInterval(this.timer);
  },
  methods: {
    beat() {
      const nowMs = performance.now();
      if (document.hidden) return;
      this.lost = this.askedMs !== null && nowMs - this.askedMs > PATIENCE_MS;
      if (!window.socket?.connected) {
        this.askedMs ??= nowMs;
      } else if (this.askedMs === null || nowMs - this.retriedMs > PATIENCE_MS) {
        this.askedMs ??= nowMs;
        this.retriedMs = nowMs;
        this.$emit("beat", window.zenrigTicket ?? 0);
      }
    },
    answer(ticket) {
      window.zenrigTicket = ticket;
      this.askedMs = null;
      this.lost = false;
    },
  },
};
