"use strict";

const NODE_HEIGHT = 28;
const ROW_HEIGHT = 88;

/**
 * Gives each box an `x` and a `row`. The cycle runs clockwise round rows 0 and 1, and every other
 * box stands one row further out than the neighbour through which it is reached.
 */
function arrange(boxes, edges, cycle) {
  const pitch = Math.max(...boxes.map((box) => box.width)) + 120;
  const placed = [];
  const put = (box, column, row) => {
    while (placed.some((other) => other.row === row && other.x === column * pitch)) column += 1;
    placed.push(Object.assign(box, { x: column * pitch, y: row * ROW_HEIGHT, row }));
  };
  const ring = cycle.map((at) => boxes[edges[at].from]);
  const top = ring.length === 2 ? 2 : Math.ceil(ring.length / 2);
  ring.forEach((box, at) => (at < top ? put(box, at, 0) : put(box, ring.length - 1 - at, 1)));

  for (let next = 0; placed.length < boxes.length; next += 1) {
    if (next === placed.length) {
      const lowest = Math.max(0, ...placed.map((box) => box.row));
      put(boxes.find((box) => !placed.includes(box)), 0, lowest + 1);
    }
    const anchor = placed[next];
    for (const { from, to } of edges) {
      const other = boxes[from] === anchor ? boxes[to] : boxes[to] === anchor && boxes[from];
      if (other && !placed.includes(other)) put(other, anchor.x / pitch, anchor.row + (anchor.row > 0 ? 1 : -1));
    }
  }
}

function drawGraph({ nodes, edges, cycle }) {
  const shape = (tag, attributes, ...children) => {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
  };
  const boxes = nodes.map(({ kind, label }) => ({ kind, label, width: label.length * 7.5 + 24 }));
  arrange(boxes, edges, cycle);

  /** Where the line from the middle of `box` towards `point` leaves it. */
  const rim = (box, point) => {
    const [dx, dy] = [point.x - box.x, point.y - box.y];
    const part = Math.min((box.width / 2 + 4) / Math.abs(dx), (NODE_HEIGHT / 2 + 4) / Math.abs(dy));
    return { x: box.x + dx * part, y: box.y + dy * part };
  };
  const midpoints = [];
  const arrows = edges.map(({ from, to, label }, index) => {
    const [a, b] = [boxes[from], boxes[to]];
    // An arrow bends round a box in its way, and away from one that comes back.
    const length = Math.hypot(b.x - a.x, b.y - a.y);
    const detour = (box) => Math.hypot(box.x - a.x, box.y - a.y) + Math.hypot(box.x - b.x, box.y - b.y) - length;
    const isAwkward = boxes.some((box) => box !== a && box !== b && detour(box) < 4)
      || edges.some((other) => other.from === to && other.to === from);
    const bend = isAwkward ? (a.row === b.row ? 70 : 2 * Math.max(a.width, b.width) + 40) / length : 0;
    const via = from === to
      ? { x: a.x, y: a.y - 60 }
      : { x: (a.x + b.x) / 2 + (b.y - a.y) * bend, y: (a.y + b.y) / 2 - (b.x - a.x) * bend };
    const spread = from === to ? 90 : 0;
    const [start, end] = [rim(a, { ...via, x: via.x - spread }), rim(b, { ...via, x: via.x + spread })];
    const middle = (axis) => (start[axis] + 2 * via[axis] + end[axis]) / 4;
    midpoints.push({ x: middle("x"), y: middle("y"), width: label.length * 7 });
    const d = `M${start.x} ${start.y} Q${via.x} ${via.y} ${end.x} ${end.y}`;
    return shape("g", { class: cycle.includes(index) ? "edge cycle" : "edge" },
      shape("path", { d, "marker-end": "url(#arrow)" }),
      shape("text", { x: middle("x"), y: middle("y") - (a.row === b.row ? 11 : 0) }, label));
  });
  const labels = boxes.map(({ kind, label, x, y, width }) => shape("g", { class: kind },
    shape("rect", { x: x - width / 2, y: y - NODE_HEIGHT / 2, width, height: NODE_HEIGHT, rx: kind === "thread" ? 14 : 2 }),
    shape("text", { x, y }, label)));

  const arrowhead = shape("marker",
    { id: "arrow", viewBox: "0 0 10 10", refX: 8, refY: 5, markerUnits: "userSpaceOnUse", markerWidth: 11, markerHeight: 11, orient: "auto" },
    shape("path", { d: "M0 0L10 5L0 10z" }));
  const extent = (axis, margin) => {
    const [least, most] = [-1, 1].map((side) => [...boxes, ...midpoints].map((it) => it[axis] + side * margin(it)));
    return [Math.min(...least), Math.max(...most) - Math.min(...least)];
  };
  const [left, width] = extent("x", (it) => it.width / 2 + 10);
  const [top, height] = extent("y", () => NODE_HEIGHT);
  return shape("svg", { viewBox: `${left} ${top} ${width} ${height}`, width, role: "img", "aria-label": "The wait graph" },
    arrowhead, ...arrows, ...labels);
}
