export default {
  template: `
    <svg class="bed" :viewBox="window.join(' ')" role="img" aria-label="The bed from above">
      <g transform="scale(1 -1)">
        <polygon v-for="[kind, corners] in outlines" :class="kind" :points="corners.join(' ')" />
        <circle v-for="[kind, x, y, radius] in discs" :class="kind" :cx="x" :cy="y" :r="radius" />
      </g>
    </svg>`,
  data: () => ({ window: [0, 0, 1, 1], outlines: [], discs: [] }),
  methods: {
    show(window, outlines, discs) {
      Object.assign(this, { window, outlines: Object.freeze(outlines), discs: Object.freeze(discs) });
    },
  },
};
