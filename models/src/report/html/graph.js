"use strict";

/** Draws a wait graph: its nodes round an ellipse, with those of the cycle first and in order. */
function drawGraph({ nodes, edges, cycle }) {
  const NODE_HEIGHT = 28;
  const shape = (tag, attributes, ...children) => {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
  };

  const order = [...new Set([...cycle.map((at) => edges[at].from), ...nodes.keys()])];
  const radius = { x: Math.max(210, nodes.length * 30), y: Math.max(nodes.length > 2 ? 110 : 0, (nodes.length - 2) * 24) };
  const boxes = nodes.map(({ kind, name }, index) => {
    const label = name ?? { carriers: "the carriers", poller: "the socket poller" }[kind];
    const angle = Math.PI * (1 + (2 * order.indexOf(index)) / nodes.length);
    const [x, y] = [radius.x * Math.cos(angle), radius.y * Math.sin(angle)];
    return { kind, label, x, y, width: label.length * 7.5 + 24 };
  });

  /** Where the line from the middle of `box` towards `point` leaves it. */
  const rim = (box, point) => {
    const [dx, dy] = [point.x - box.x, point.y - box.y];
    const part = Math.min((box.width / 2 + 4) / Math.abs(dx), (NODE_HEIGHT / 2 + 4) / Math.abs(dy));
    return { x: box.x + dx * part, y: box.y + dy * part };
  };
  const arrows = edges.map(({ from, to, label }, index) => {
    const [a, b] = [boxes[from], boxes[to]];
    // Two arrows between the same nodes bend apart, and one to its own node goes round above it.
    const bend = edges.some((other) => other.from === to && other.to === from) ? 0.2 : 0;
    const via = from === to
      ? { x: a.x, y: a.y - 70 }
      : { x: (a.x + b.x) / 2 + (b.y - a.y) * bend, y: (a.y + b.y) / 2 - (b.x - a.x) * bend };
    const spread = from === to ? 70 : 0;
    const [start, end] = [rim(a, { ...via, x: via.x - spread }), rim(b, { ...via, x: via.x + spread })];
    const middle = (axis) => (start[axis] + 2 * via[axis] + end[axis]) / 4;
    const d = `M${start.x} ${start.y} Q${via.x} ${via.y} ${end.x} ${end.y}`;
    return shape("g", { class: cycle.includes(index) ? "edge cycle" : "edge" },
      shape("path", { d, "marker-end": "url(#arrow)" }),
      shape("text", { x: middle("x"), y: middle("y") }, label));
  });
  const labels = boxes.map(({ kind, label, x, y, width }) => shape("g", { class: kind },
    shape("rect", { x: x - width / 2, y: y - NODE_HEIGHT / 2, width, height: NODE_HEIGHT, rx: kind === "thread" ? 14 : 2 }),
    shape("text", { x, y }, label)));

  const arrowhead = shape("marker",
    { id: "arrow", viewBox: "0 0 10 10", refX: 8, refY: 5, markerUnits: "userSpaceOnUse", markerWidth: 11, markerHeight: 11, orient: "auto" },
    shape("path", { d: "M0 0L10 5L0 10z" }));
  const reach = { x: radius.x + Math.max(...boxes.map((box) => box.width)) / 2 + 8, y: Math.max(radius.y + 24, 64) };
  const viewBox = `${-reach.x} ${-reach.y} ${2 * reach.x} ${2 * reach.y}`;
  const svg = shape("svg", { viewBox, role: "img", "aria-label": "The wait graph" }, arrowhead, ...arrows, ...labels);
  svg.style.maxWidth = `${2.2 * reach.x}px`;
  return svg;
}
