
// The wait-for graph as one column, so that it keeps the size of its text on any screen. An edge to
// the next box goes straight down. Any other goes round by the right, on a track of its own.

const [LETTER, PORT, GAP, TRACK] = [7.6, 22, 34, 10];

/** The cycle first. Then each chain of waits from its start, so that most edges go straight down. */
function columnOrder(count, edges, cycle) {
  const order = new Set(cycle.map((at) => edges[at].from));
  const from = Map.groupBy(edges, (edge) => edge.from);
  const awaited = new Set(edges.map((edge) => edge.to));
  const starts = [...Array(count).keys()].sort((a, b) => awaited.has(a) - awaited.has(b));
  for (let node of starts) {
    while (node !== undefined && !order.has(node)) {
      order.add(node);
      node = from.get(node)?.find((edge) => !order.has(edge.to))?.to;
    }
  }
  return [...order];
}

function drawGraph({ nodes, edges, cycle }) {
  const shape = (tag, attributes, ...children) => {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
  };
  const widest = (items) => items.reduce((most, it) => Math.max(most, it.label.length * LETTER), 0);
  const boxes = nodes.map((node) => ({ ...node, ports: 0 }));
  const column = columnOrder(boxes.length, edges, cycle).map((at, row) => Object.assign(boxes[at], { row }));
  const arrows = edges.map(({ from, to, label }, at) => ({ a: boxes[from], b: boxes[to], label, inCycle: cycle.includes(at) }));

  // The shorter a way round, the further inside it runs.
  const length = ({ a, b }) => Math.abs(a.row - b.row);
  const round = arrows.filter(({ a, b }) => b.row !== a.row + 1).sort((one, other) => length(one) - length(other));
  const tracks = [];
  for (const arrow of round) {
    const rows = [Math.min(arrow.a.row, arrow.b.row), Math.max(arrow.a.row, arrow.b.row)];
    let track = tracks.findIndex((taken) => taken.every(([top, bottom]) => bottom < rows[0] || top > rows[1]));
    if (track < 0) track = tracks.push([]) - 1;
    tracks[track].push(rows);
    arrow.track = track;
  }
  // On a box, those that go up come first, nested so that no two of them cross.
  const ends = round.flatMap((arrow) => [[arrow, "out", arrow.a, arrow.b], [arrow, "into", arrow.b, arrow.a]]);
  const rank = ([, , box, other]) => (box.row - other.row + boxes.length) % boxes.length;
  for (const [arrow, end, box] of ends.sort((one, other) => rank(one) - rank(other))) arrow[end] = box.ports++;
  let bottom = 2 - GAP;
  for (const box of column) {
    box.y = bottom + GAP;
    box.height = Math.max(1, box.ports) * PORT + 10;
    bottom = box.y + box.height;
  }
  const width = Math.max(widest(boxes), widest(arrows) - 4) + 24;
  const firstTrack = width + widest(round) + 12;
  const port = (box, number) => box.y + 5 + (number + 0.5) * PORT;

  const drawn = arrows.map(({ a, b, label, inCycle, track, out, into }) => {
    const [d, x, y] = track === undefined
      ? [`M16 ${a.y + a.height}V${b.y - 2}`, 26, b.y - GAP / 2]
      : [`M${width} ${port(a, out)}H${firstTrack + track * TRACK}V${port(b, into)}H${width + 3}`, width + 6, port(a, out) - 8];
    return shape("g", { class: inCycle ? "edge cycle" : "edge" },
      shape("path", { d, "marker-end": "url(#arrow)" }), shape("text", { x, y }, label));
  });
  const labels = column.map(({ kind, label, y, height }) => shape("g", { class: `node ${kind}` },
    shape("rect", { x: 1, y, width: width - 1, height, rx: kind === "thread" ? 14 : 2 }),
    shape("text", { x: width / 2, y: y + height / 2 }, label)));
  const arrowhead = shape("marker",
    { id: "arrow", viewBox: "0 0 10 10", refX: 8, refY: 5, markerUnits: "userSpaceOnUse", markerWidth: 11, markerHeight: 11, orient: "auto" },
    shape("path", { d: "M0 0L10 5L0 10z" }));
  const size = { width: firstTrack + tracks.length * TRACK, height: bottom + 2 };
  return shape("svg", { ...size, role: "img", "aria-label": "The wait-for graph" }, arrowhead, ...drawn, ...labels);
}
