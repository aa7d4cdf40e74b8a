// Draws capsules and prisms from far to near on a plain 2D canvas, so it needs no WebGL.
const COLOUR = { table: "#1e293b", shadow: "#161f30", grid: "#94a3b81f", edge: "#3b4a63", text: "#e2e8f0", accent: "#38bdf8", camera: "#c084fc" };
const NEAR_M = 0.03;
const SHADES = 12;

const along = (a, b, share) => a.map((value, i) => value + share * b[i]);
const minus = (a, b) => along(a, b, -1);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const shade = (colour, light, alpha = 1) => `rgb(${colour.map((value) => value * light).join(" ")} / ${alpha})`;
const circle = ([x, y, z], radius) => Array.from({ length: 24 }, (_, i) => [x + radius * Math.cos((i * Math.PI) / 12), y + radius * Math.sin((i * Math.PI) / 12), z]);

export class Eye {
  constructor({ target, distance, yaw, pitch }, width, height) {
    const back = [Math.cos(yaw) * Math.cos(pitch), Math.sin(yaw) * Math.cos(pitch), Math.sin(pitch)];
    const right = [-Math.sin(yaw), Math.cos(yaw), 0];
    Object.assign(this, { width, height, back, right, up: cross(back, right), at: along(target, back, distance) });
    this.focal = 2 * Math.min(0.85 * width, height);
  }

  depth(point) {
    return dot(minus(this.at, point), this.back);
  }

  scale(point) {
    return this.focal / Math.max(this.depth(point), NEAR_M);
  }

  pixel(point) {
    const [offset, scale] = [minus(point, this.at), this.scale(point)];
    return [this.width / 2 + dot(offset, this.right) * scale, this.height / 2 - dot(offset, this.up) * scale];
  }

  onPlane([x, y], z) {
    const ray = along(along(along([0, 0, 0], this.back, -this.focal), this.right, x - this.width / 2), this.up, this.height / 2 - y);
    const share = (z - this.at[2]) / ray[2];
    return share > 0 ? along(this.at, ray, share).slice(0, 2) : null;
  }

  // A closed outline, less what lies behind the eye.
  path(points) {
    const path = new Path2D();
    points.forEach((point, i) => {
      const next = points[(i + 1) % points.length];
      const [here, there] = [this.depth(point) - NEAR_M, this.depth(next) - NEAR_M];
      if (here >= 0) path.lineTo(...this.pixel(point));
      if (here * there < 0) path.lineTo(...this.pixel(along(point, minus(next, point), here / (here - there))));
    });
    if (points.length > 2) path.closePath();
    return path;
  }
}

// Returns the outlines of the things, from far to near.
export function paint(canvas, eye, state) {
  const ratio = Math.min(devicePixelRatio, 2);
  const size = [Math.round(eye.width * ratio), Math.round(eye.height * ratio)];
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(ratio, ratio);
  context.lineJoin = "round";
  const pen = new Pen(context, eye);
  const shown = (layer) => !state.hidden.includes(layer);
  const { room } = state;
  const solids = [...state.arm, ...state.things, ...(shown("zones") ? room.keep_out : [])];
  table(pen, room, solids);
  if (shown("workspace")) pen.wires(room.workspace, { stroke: "#38bdf830", dash: [5, 5] });
  if (state.spot) for (const radius of [0.003, 0.018]) pen.shape(circle([...state.spot, room.table_z_m], radius), { stroke: COLOUR.accent, width: 2 });
  const outlines = farToNear(eye, solids).flatMap((solid) => (solid.ends ? pen.capsule(solid) : pen.prism(solid, solid.thing === state.chosen)));
  if (shown("truth")) for (const solid of state.truth) pen.wires(solid, { stroke: "#f8fafc", dash: [3, 3] });
  if (shown("cameras")) for (const camera of state.cameras) pen.camera(camera);
  if (shown("labels")) pen.labels(state.labels, state.chosen);
  return outlines.filter(({ thing }) => thing !== undefined);
}

function table(pen, room, solids) {
  const z = room.table_z_m;
  pen.shape(room.table, { fill: COLOUR.table, stroke: COLOUR.edge });
  for (const solid of solids.filter(({ look }) => look === "solid")) {
    const outlines = solid.ends ? stadium(solid) : faces(solid);
    for (const outline of outlines) pen.shape(outline.map(([x, y]) => [x, y, z]), { fill: COLOUR.shadow, stroke: COLOUR.shadow });
  }
  for (const line of room.grid) pen.shape(line, { stroke: COLOUR.grid });
  for (const [name, way, colour] of [["x", [1, 0, 0], "#fb718599"], ["y", [0, 1, 0], "#4ade8099"]]) {
    pen.shape([[0, 0, z], along([0, 0, z], way, 0.1)], { stroke: colour, width: 1.5 });
    pen.text(name, pen.eye.pixel(along([0, 0, z], way, 0.11)), colour);
  }
}

function stadium({ ends: [a, b], radius }) {
  const length = Math.hypot(a[0] - b[0], a[1] - b[1]) || 1;
  const side = [(a[1] - b[1]) / length, (b[0] - a[0]) / length, 0];
  return [circle(a, radius), circle(b, radius), [along(a, side, radius), along(b, side, radius), along(b, side, -radius), along(a, side, -radius)]];
}

// Each runs anticlockwise, seen from outside.
function faces({ ring, rise }) {
  const top = ring.map((point) => along(point, rise, 1));
  const sides = ring.map((point, i) => [point, ring[(i + 1) % ring.length], top[(i + 1) % ring.length], top[i]]);
  return [[...ring].reverse(), ...sides, top];
}

// The nearest point of a solid's core. Solids that touch have cores that don't.
function nearest({ ends, centre, halves }, point) {
  const [middle, spans] = ends ? [along(ends[0], minus(ends[1], ends[0]), 0.5), [minus(ends[1], ends[0]).map((value) => value / 2)]] : [centre, halves];
  const share = (span) => clamp(dot(minus(point, middle), span) / (dot(span, span) || 1), -0.8, 0.8);
  return spans.reduce((sum, span) => along(sum, span, share(span)), middle);
}

// A plane lies between two convex solids, square to their shortest link. The one on the eye's side hides the other.
function farToNear(eye, solids) {
  const boxes = solids.map((solid) => {
    const points = solid.ends ?? [...solid.ring, ...faces(solid).at(-1)];
    const [pixels, margin] = [points.map((point) => eye.pixel(point)), (solid.radius ?? 0) * eye.scale(points[0])];
    return [0, 1].map((i) => [Math.min(...pixels.map((pixel) => pixel[i])) - margin, Math.max(...pixels.map((pixel) => pixel[i])) + margin]);
  });
  const hides = (i, j) => {
    if (boxes[i].some(([low, high], axis) => low > boxes[j][axis][1] || high < boxes[j][axis][0])) return false;
    const [first, second] = [solids[Math.min(i, j)], solids[Math.max(i, j)]];
    let [a, b] = [null, second.centre ?? second.ends[0]];
    for (let round = 0; round < 6; round++) b = nearest(second, (a = nearest(first, b)));
    return dot(minus(eye.at, a), minus(a, b)) > 0 === i < j;
  };
  const [order, met] = [[], new Set()];
  const place = (i) => {
    if (met.has(i)) return;
    met.add(i);
    solids.forEach((_, j) => met.has(j) || (hides(i, j) && place(j)));
    order.push(solids[i]);
  };
  const depth = (i) => eye.depth(nearest(solids[i], eye.at));
  [...solids.keys()].sort((i, j) => depth(j) - depth(i)).forEach(place);
  return order;
}

class Pen {
  constructor(context, eye) {
    Object.assign(this, { context, eye });
  }

  shape(points, { fill, stroke, width = 1, dash = [] }) {
    const [context, path] = [this.context, this.eye.path(points)];
    if (fill) Object.assign(context, { fillStyle: fill }).fill(path);
    context.setLineDash(dash);
    if (stroke) Object.assign(context, { strokeStyle: stroke, lineWidth: width }).stroke(path);
    return path;
  }

  wires(solid, style) {
    const [bottom, ...sides] = faces(solid);
    for (const outline of [bottom, sides.pop()]) this.shape(outline, style);
    sides.forEach(([low, , , high], i) => i % (sides.length / 4) || this.shape([low, high], style));
  }

  // Ever thinner and brighter copies, each nearer the light, make it look round.
  capsule({ ends, radius, colour }) {
    const { context, eye } = this;
    if (ends.some((end) => eye.depth(end) < radius + NEAR_M)) return [];
    for (let step = 0; step < SHADES; step++) {
      const share = step / SHADES;
      const [a, b] = ends.map((end) => {
        const [[x, y], size] = [eye.pixel(end), radius * eye.scale(end)];
        return [x - 0.25 * share * size, y - 0.4 * share * size, size * (1 - share)];
      });
      const way = Math.atan2(b[1] - a[1], b[0] - a[0]);
      const spread = Math.acos(clamp((a[2] - b[2]) / (Math.hypot(b[0] - a[0], b[1] - a[1]) || 1e-9), -1, 1));
      context.beginPath();
      context.arc(...a, way + spread, way - spread + 2 * Math.PI);
      context.arc(...b, way - spread, way + spread);
      Object.assign(context, { fillStyle: shade(colour, 0.5 + 0.55 * Math.sqrt(1 - (1 - share) ** 2)) }).fill();
    }
    return [];
  }

  prism(solid, chosen) {
    const { eye } = this;
    const [alpha, dash] = { solid: [1, []], hidden: [0.4, []], missing: [0, [4, 3]], zone: [0.14, []] }[solid.look];
    const lamp = along(along([0, 0, 0.85], eye.right, -0.35), eye.back, 0.3);
    const outlines = faces(solid).flatMap((face) => {
      const normal = cross(minus(face[1], face[0]), minus(face[2], face[1]));
      if (dot(normal, minus(eye.at, face[0])) <= 0) return [];
      const light = 0.68 + (0.34 * dot(normal, lamp)) / Math.hypot(...normal);
      const stroke = shade(solid.colour, alpha < 1 ? 1 : light * (solid.ring.length > 4 ? 1 : 1.15), alpha < 1 ? 0.7 : 1);
      return [{ thing: solid.thing, path: this.shape(face, { fill: shade(solid.colour, light, alpha), stroke, dash }) }];
    });
    const rims = solid.ring.length > 4 ? outlines.slice(-1) : outlines;
    if (chosen) for (const { path } of rims) Object.assign(this.context, { strokeStyle: "#fff", lineWidth: 2 }).stroke(path);
    return outlines;
  }

  camera({ name, at, corners }) {
    corners.forEach((corner, i) => this.shape([at, corner, corners[(i + 1) % 4]], { fill: `${COLOUR.camera}14`, stroke: `${COLOUR.camera}aa` }));
    const [x, y] = this.eye.pixel(at);
    if (this.eye.depth(at) > NEAR_M) this.text(name, [x, y - 12], COLOUR.camera);
  }

  // A label that would cover another moves up.
  labels(labels, chosen) {
    const taken = [];
    for (const { text, at, reach_m, beside, thing, dim } of labels.filter(({ at }) => this.eye.depth(at) > NEAR_M)) {
      const [half, reach] = [3.2 * text.length, reach_m * this.eye.scale(at)];
      let [x, y] = along(this.eye.pixel(at), beside ? [reach + half + 6, reach / 2] : [0, -10 - reach * this.eye.back[2]], 1);
      while (taken.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 14)) y -= 5;
      taken.push({ x, y, half });
      this.text(text, [x, y], thing === chosen ? COLOUR.accent : dim ? "#94a3b8" : COLOUR.text);
    }
  }

  text(text, [x, y], colour) {
    const context = Object.assign(this.context, { font: "500 12px Roboto, sans-serif", textAlign: "center", textBaseline: "middle" });
    context.setLineDash([]);
    Object.assign(context, { strokeStyle: "#0d1524cc", lineWidth: 3 }).strokeText(text, x, y);
    Object.assign(context, { fillStyle: colour }).fillText(text, x, y);
  }
}
