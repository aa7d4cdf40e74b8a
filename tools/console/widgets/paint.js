// Draws the map. Shapes are in metres, with y up; `px` is one screen pixel in metres.
const COLOUR = {
  wall: "#808fa5", text: "#aab6c8", robot: "#38bdf8", truth: "#f8fafc", scan: "#fb7185", path: "#4ade80",
  particle: "#facc15", tag: "#c084fc", place: "#5eead4", slow: "#fbbf24", stop: "#fb923c", latch: "#f43f5e",
  mover: "#f0abfc",
};

export function paint(canvas, state) {
  const ratio = Math.min(devicePixelRatio, 2);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const size = [Math.round(width * ratio), Math.round(height * ratio)];
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const [context, { x, y, scale }] = [canvas.getContext("2d"), state.view];
  context.reset();
  context.setTransform(scale * ratio, 0, 0, -scale * ratio, (width / 2 - x * scale) * ratio, (height / 2 + y * scale) * ratio);
  const pen = new Pen(context, 1 / scale);
  const shown = (layer) => !state.hidden.includes(layer);
  if (state.backdrop) backdrop(pen, state.backdrop);
  marks(pen, state, shown);
  if (state.robot) scene(pen, state, shown);
  if (state.drag) preview(pen, state.drag);
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  scaleBar(context, scale, height);
}

class Pen {
  constructor(context, px) {
    Object.assign(this, { context, px });
    context.lineJoin = context.lineCap = "round";
  }

  shape(trace, { fill, stroke, width = 1.5, dash = [] }) {
    const context = this.context;
    context.beginPath();
    trace(context);
    if (fill) Object.assign(context, { fillStyle: fill }).fill();
    context.setLineDash(dash.map((length) => length * this.px));
    if (stroke) Object.assign(context, { strokeStyle: stroke, lineWidth: width * this.px }).stroke();
  }

  line(points, style, closed = false) {
    this.shape((context) => {
      for (const [x, y] of points) context.lineTo(x, y);
      if (closed) context.closePath();
    }, style);
  }

  circle([x, y], radius, style) {
    this.shape((context) => context.arc(x, y, radius, 0, 2 * Math.PI), style);
  }

  at([x, y, yaw = 0], draw) {
    this.context.save();
    this.context.translate(x, y);
    this.context.rotate(yaw);
    draw();
    this.context.restore();
  }

  arrow(pose, length, style) {
    const head = 6 * this.px;
    this.at(pose, () => this.line([[0, 0], [length, 0], [length - head, head * 0.7], [length, 0], [length - head, -head * 0.7]], style));
  }

  text(text, [x, y], colour, { size = 12, up = 0, room = Infinity } = {}) {
    this.at([x, y], () => {
      const context = Object.assign(this.context, {
        font: `500 ${size}px Roboto, sans-serif`, textAlign: "center", textBaseline: "middle",
        fillStyle: colour, strokeStyle: "#0f172acc", lineWidth: 3,
      });
      context.scale(this.px, -this.px);
      context.setLineDash([]);
      if (context.measureText(text).width * this.px > room) return;
      context.strokeText(text, 0, -up);
      context.fillText(text, 0, -up);
    });
  }
}

function backdrop(pen, { image, origin, pixel_m }) {
  pen.at(origin, () => {
    pen.context.imageSmoothingEnabled = pixel_m < pen.px;
    pen.context.drawImage(image, 0, 0, image.width * pixel_m, image.height * pixel_m);
  });
}

function labelArea(pen, text, outline, colour, size) {
  // The centroid, by the shoelace formula.
  let [area, x, y] = [0, 0, 0];
  outline.forEach(([x0, y0], index) => {
    const [x1, y1] = outline[(index + 1) % outline.length];
    const cross = x0 * y1 - x1 * y0;
    [area, x, y] = [area + cross, x + (x0 + x1) * cross, y + (y0 + y1) * cross];
  });
  const across = outline.map((corner) => corner[0]);
  pen.text(text, [x / (3 * area), y / (3 * area)], colour, { size, room: Math.max(...across) - Math.min(...across) });
}

function marks(pen, { marks, selected, scene }, shown) {
  const each = (kind, layer, draw) => {
    if (!shown(layer)) return;
    for (const [key, entry] of Object.entries(marks[kind] ?? {})) {
      draw(entry, selected?.[0] === kind && String(selected[1]) === key && { stroke: COLOUR.robot, width: 3, dash: [] }, key);
    }
  };
  each("walls", "walls", ({ points, thickness_m = 0.1 }, chosen) => {
    pen.context.lineCap = "square";
    pen.context.lineJoin = "miter";
    pen.line(points, { stroke: chosen ? COLOUR.robot : COLOUR.wall, width: Math.max(1, thickness_m / pen.px) });
    pen.context.lineJoin = pen.context.lineCap = "round";
  });
  each("rooms", "rooms", ({ outline }, chosen, name) => {
    pen.line(outline, { stroke: "#94a3b840", width: 1, dash: [4, 5], ...chosen }, true);
    labelArea(pen, name, outline, COLOUR.text, 13);
  });
  each("speed_zones", "zones", ({ outline, max_speed_mps, max_speed_percent }, chosen) => {
    pen.line(outline, { fill: COLOUR.slow + "22", stroke: COLOUR.slow + "aa", ...chosen }, true);
    labelArea(pen, max_speed_percent ? `${max_speed_percent}%` : `${+max_speed_mps.toFixed(2)} m/s`, outline, COLOUR.slow, 11);
  });
  each("keep_out", "zones", ({ outline }, chosen) => {
    pen.line(outline, { fill: COLOUR.latch + "38", stroke: COLOUR.latch, ...chosen }, true);
    labelArea(pen, "keep out", outline, "#fda4af", 11);
  });
  each("places", "rooms", (place, chosen, name) => {
    if (place.length > 2) pen.arrow(place, 16 * pen.px, { stroke: COLOUR.place });
    pen.circle(place, 4.5 * pen.px, { fill: COLOUR.place, ...chosen });
    pen.text(name, place, COLOUR.place, { size: 11, up: Math.sin(place[2] ?? 0) > 0.5 ? -13 : 13 });
  });
  each("tags", "tags", ({ id, pose }, chosen) => {
    const [half, seen] = [Math.max(0.1, 5 * pen.px), scene.seen_tags?.includes(id)];
    pen.at(pose, () => pen.line([[0, half], [0, -half], [half, 0]], { fill: COLOUR.tag + (seen ? "" : "88"), stroke: seen && "#fff", ...chosen }, true));
    const away = half + 9 * pen.px;
    if (pen.px < 0.05) pen.text(String(id), [pose[0] + away * Math.cos(pose[2]), pose[1] + away * Math.sin(pose[2])], COLOUR.tag, { size: 10 });
  });
}

// The outline, pushed out by `margin`: an arc round each outer corner, and a point in each inner one.
function traceOutline(context, corners, margin) {
  const at = (index) => corners.at(index % corners.length);
  const area = corners.reduce((sum, [x, y], index) => sum + x * at(index + 1)[1] - y * at(index + 1)[0], 0);
  const outward = (from, to) => Math.atan2(to[1] - from[1], to[0] - from[0]) - Math.sign(area) * Math.PI / 2;
  corners.forEach(([x, y], index) => {
    const [before, after] = [outward(at(index - 1), at(index)), outward(at(index), at(index + 1))];
    if (Math.sin(after - before) * area > 1e-9) context.arc(x, y, margin, before, after, area < 0);
    else context.lineTo(x + margin * (Math.cos(before) + Math.cos(after)) / 2, y + margin * (Math.sin(before) + Math.sin(after)) / 2);
  });
  context.closePath();
}

function scene(pen, { robot, scene, path }, shown) {
  const pairs = (flat) => Array.from({ length: flat.length / 2 }, (_, index) => flat.slice(2 * index, 2 * index + 2));
  // A wide ring round a notch in the body would cross itself.
  const body = (margin, style) => pen.shape((context) => traceOutline(context, margin > 0.2 ? robot.hull : robot.corners, margin), style);
  if (shown("path") && path.length) {
    pen.line(pairs(path), { stroke: COLOUR.path, width: 2.5 });
    pen.circle(path.slice(-2), 6 * pen.px, { fill: "#0f172a", stroke: COLOUR.path, width: 2.5 });
  }
  if (shown("truth")) for (const [x, y, radius] of scene.obstacles ?? []) pen.circle([x, y], radius, { fill: "#f8fafc30", stroke: COLOUR.truth + "99" });
  // The arrow ends where the mover will be in a second.
  for (const [x, y, vx, vy, radius] of shown("movers") ? scene.movers ?? [] : []) {
    const speed = Math.hypot(vx, vy);
    pen.circle([x, y], Math.max(radius, 3 * pen.px), { fill: COLOUR.mover + "44", stroke: COLOUR.mover });
    if (speed > 6 * pen.px) pen.arrow([x, y, Math.atan2(vy, vx)], speed, { stroke: COLOUR.mover, width: 2 });
  }
  if (scene.pose) {
    pen.at(scene.pose, () => {
      for (const tier of shown("safety") ? ["slow", "stop", "latch"] : []) {
        const acting = scene.action === tier;
        body(robot[`${tier}_m`], { fill: COLOUR[tier] + (acting ? "26" : "08"), stroke: COLOUR[tier] + (acting ? "dd" : "50"), width: 1 });
      }
      const colour = scene.tracking ? COLOUR.robot : COLOUR.text;
      body(0, { fill: colour });
      const [tip, nose] = [robot.front_m * 0.7, robot.half_width_m * 0.6];
      pen.line([[tip - nose, nose], [tip, 0], [tip - nose, -nose]], { stroke: "#082f49", width: Math.max(1.5, 0.04 / pen.px) });
      if (robot.half_width_m < 5 * pen.px) pen.circle([0, 0], 9 * pen.px, { stroke: colour, width: 2 });
    });
  }
  if (shown("truth") && scene.truth) pen.at(scene.truth, () => body(0, { stroke: COLOUR.truth, width: 1.2, dash: [3, 3] }));
  const dots = (points, size, fill) => pen.shape((context) => {
    for (const [x, y] of points) context.rect(x - size / 2, y - size / 2, size, size);
  }, { fill });
  if (shown("particles")) dots(scene.particles ?? [], (scene.tracking ? 1.5 : 4) * pen.px, COLOUR.particle);
  if (shown("scan")) dots(pairs(scene.scan ?? []), 2.6 * pen.px, COLOUR.scan);
}

function preview(pen, { tool, from, to }) {
  const style = { stroke: COLOUR.robot, width: 2 };
  const length = Math.hypot(to[0] - from[0], to[1] - from[1]);
  if (["rooms", "keep_out", "speed_zones"].includes(tool)) {
    pen.line([from, [to[0], from[1]], to, [from[0], to[1]]], { ...style, fill: COLOUR.robot + "22" }, true);
  } else if (tool === "walls") {
    pen.line([from, to], style);
    pen.text(`${length.toFixed(2)} m`, to, COLOUR.robot, { up: 16 });
  } else {
    pen.circle(from, 4 * pen.px, { fill: COLOUR.robot });
    if (length > 6 * pen.px) pen.arrow([...from, Math.atan2(to[1] - from[1], to[0] - from[0])], length, style);
  }
}

function scaleBar(context, scale, height) {
  const decade = 10 ** Math.floor(Math.log10(110 / scale));
  const metres = [5, 2, 1].map((step) => step * decade).find((length) => length * scale <= 110);
  Object.assign(context, { fillStyle: COLOUR.text, font: "11px Roboto, sans-serif", textAlign: "left" });
  context.fillRect(16, height - 16, metres * scale, 2);
  context.fillText(`${Number(metres.toPrecision(1))} m`, 16, height - 22);
}
