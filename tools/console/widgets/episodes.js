// The filters last as long as the tab, so they hold on the way back from an episode.
const PAGE = 50;
const CHOICES = ["outcome", "demonstrator", "split", "findings"];
const COLUMNS = { name: "Episode", instruction: "Instruction", demonstrator: "Demonstrator", outcome: "Outcome", seconds: "Seconds", split: "Split", findings: "Findings" };
const TONES = { success: "good", failure: "bad", damaged: "warn" };

export default {
  props: { rows: { type: Array, default: () => [] }, address: String },
  template: `
    <section class="card">
      <div class="form filters">
        <input type="text" v-model="view.words" @input="view.page = 0" placeholder="Search the instructions" aria-label="Search" />
        <select v-for="key in CHOICES" v-model="view[key]" @change="view.page = 0" :aria-label="COLUMNS[key]">
          <option value="">{{ COLUMNS[key] }}: all</option>
          <option v-for="value in choices[key]" :value="value">{{ value }}</option>
        </select>
      </div>
      <div class="episode muted">
        <button v-for="(title, key) in COLUMNS" @click="sortBy(key)">{{ title }}{{ view.key === key ? (view.sign > 0 ? " ↑" : " ↓") : "" }}</button>
      </div>
      <a v-for="row in chosen.slice(first, first + PAGE)" :key="row.name" class="episode" :href="address + '&episode=' + encodeURIComponent(row.name)">
        <span class="numbers">{{ row.name }}</span><span>{{ row.instruction }}</span><span>{{ row.demonstrator }}</span>
        <span :class="TONES[row.outcome]">{{ row.outcome }}</span><span class="numbers">{{ row.seconds?.toFixed(1) }}</span>
        <span>{{ row.split }}</span><span class="warn">{{ row.findings.join(", ") }}</span>
      </a>
      <div class="spread">
        <span class="muted tally">{{ tally }}</span>
        <div class="spread" v-if="chosen.length > PAGE">
          <q-btn flat dense icon="chevron_left" aria-label="Earlier" :disable="!first" @click="view.page = first / PAGE - 1" />
          <span class="muted">{{ first + 1 }}–{{ Math.min(first + PAGE, chosen.length) }}</span>
          <q-btn flat dense icon="chevron_right" aria-label="Later" :disable="first + PAGE >= chosen.length" @click="view.page = first / PAGE + 1" />
        </div>
      </div>
    </section>`,
  data() {
    const usual = { words: "", key: "name", sign: 1, page: 0, ...Object.fromEntries(CHOICES.map((key) => [key, ""])) };
    return { PAGE, CHOICES, COLUMNS, TONES, view: { ...usual, ...JSON.parse(sessionStorage.getItem(this.address)) } };
  },
  watch: {
    view: {
      deep: true,
      handler(view) {
        sessionStorage.setItem(this.address, JSON.stringify(view));
      },
    },
  },
  computed: {
    choices() {
      const held = (key) => [...new Set([...this.rows.flatMap((row) => this.valuesOf(row, key)), this.view[key]])];
      return Object.fromEntries(CHOICES.map((key) => [key, held(key).filter(Boolean).sort()]));
    },
    chosen() {
      const { words, key, sign } = this.view;
      const passes = (row) =>
        `${row.name} ${row.instruction}`.toLowerCase().includes(words.trim().toLowerCase()) &&
        CHOICES.every((choice) => !this.view[choice] || this.valuesOf(row, choice).includes(this.view[choice]));
      return this.rows.filter(passes).sort((a, b) => sign * ((a[key] > b[key]) - (a[key] < b[key])));
    },
    first() {
      return PAGE * Math.max(Math.min(this.view.page, Math.ceil(this.chosen.length / PAGE) - 1), 0);
    },
    tally() {
      const successes = this.chosen.filter((row) => row.outcome === "success").length;
      const minutes = this.chosen.reduce((sum, row) => sum + (row.seconds ?? 0), 0) / 60;
      return `${this.chosen.length} of ${this.rows.length} episodes, ${successes} successful, ${minutes.toFixed(1)} minutes`;
    },
  },
  methods: {
    valuesOf: (row, key) => (key === "findings" ? [row.findings.length ? "any" : "none", ...row.findings] : [row[key]]),
    sortBy(key) {
      Object.assign(this.view, { key, sign: this.view.key === key ? -this.view.sign : 1, page: 0 });
    },
  },
};
