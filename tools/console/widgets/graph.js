const ROW = 25;
const [NODE_WIDTH, TOPIC_X, TOPIC_WIDTH, READER_X, READER_WIDTH] = [240, 350, 350, 830, 120];

export default {
  template: `
    <div class="graph"><svg :viewBox="'0 0 952 ' + height" :style="{ minHeight: 0.8 * height + 'px' }" @pointerleave="focus = null">
      <text class="heading" x="0" y="12">NODES</text>
      <text class="heading" x="${TOPIC_X}" y="12">PUBLISH</text>
      <text class="heading" x="${READER_X}" y="12">READ BY</text>
      <path v-for="edge in edges" :d="edge.shape" :class="{ lit: edge.ends.includes(focus) }" />
      <g v-for="(node, index) in nodes" :class="['node', node.tone]" :transform="'translate(0,' + nodeY(index) + ')'"
         @pointerenter="focus = node.name">
        <rect y="-22" width="${NODE_WIDTH}" height="44" rx="7" /><circle cx="13" cy="-6" r="3.5" />
        <text x="23" y="-2" class="name">{{ node.name }}</text><text x="10" y="15" class="facts">{{ node.facts }}</text>
        <rect x="${READER_X}" y="-12" width="${READER_WIDTH}" height="24" rx="7" />
        <text x="${READER_X + 10}" y="4">{{ node.name }}</text>
      </g>
      <g v-for="(topic, index) in topics" :class="['topic', topic.tone]" :transform="'translate(${TOPIC_X},' + topicY(index) + ')'"
         @pointerenter="focus = topic.name" @click="$emit('pick', topic.name)">
        <rect y="-11" width="${TOPIC_WIDTH}" height="22" rx="11" />
        <text x="11" y="4">{{ topic.name }}</text>
        <text x="${TOPIC_WIDTH - 11}" y="4" class="facts" text-anchor="end">{{ topic.facts }}</text>
      </g>
    </svg>
    <div class="graph-list">
      <div v-for="node in nodes"><b :class="node.tone">{{ node.name }}</b><span class="muted">{{ node.facts }}</span></div>
      <div v-for="topic in topics" @click="$emit('pick', topic.name)">{{ topic.name }}<span :class="topic.tone || 'muted'">{{ topic.facts }}</span></div>
    </div></div>`,
  data: () => ({ nodes: [], topics: [], focus: null }),
  computed: {
    height() {
      return 24 + Math.max(this.topics.length * ROW, this.nodes.length * 50);
    },
    edges() {
      const curve = (x0, y0, x1, y1) => `M${x0},${y0} C${(x0 + x1) / 2},${y0} ${(x0 + x1) / 2},${y1} ${x1},${y1}`;
      return this.nodes.flatMap((node, n) =>
        this.topics.flatMap((topic, t) => {
          const [ends, y, topicY] = [[node.name, topic.name], this.nodeY(n), this.topicY(t)];
          return [
            node.outputs.includes(topic.name) && { ends, shape: curve(NODE_WIDTH, y, TOPIC_X, topicY) },
            node.inputs.includes(topic.name) && { ends, shape: curve(TOPIC_X + TOPIC_WIDTH, topicY, READER_X, y) },
          ].filter(Boolean);
        }),
      );
    },
  },
  methods: {
    nodeY(index) {
      return 24 + ((index + 0.5) * (this.height - 24)) / this.nodes.length;
    },
    topicY(index) {
      return 24 + ((index + 0.5) * (this.height - 24)) / this.topics.length;
    },
    show(nodes, topics) {
      Object.assign(this, { nodes, topics });
    },
  },
};
