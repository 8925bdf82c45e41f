
// One trace: its lanes, its steps, and the state after the step on show.

const player = { now: 0, isFolded: true };

function showSource(name, line) {
  const source = report.sources.find((it) => it.name === name);
  if (source && source !== player.source) {
    player.source = source;
    byId("source-name").textContent = source.name;
    fill(byId("source"), source.text.trimEnd().split(/\r?\n/).map((text) => element("li", "", text)));
  }
  markCurrent(byId("source"), source ? line - 1 : -1);
}

function load(trace, moment) {
  player.trace = trace;
  fill(byId("steps"), trace.steps.map(({ thread, sentence, place }, index) => {
    const item = element("li", index === trace.lap ? "lap" : "",
      element("span", "faint", index + 1),
      element("span", "", element("b", "", thread), " ", sentence),
      element("span", "faint", place?.label ?? ""));
    item.onclick = () => goTo(index + 1);
    return item;
  }));
  layOut(moment);
}

function layOut(moment = player.now) {
  if (!player.trace) return;
  player.width = byId("lanes").clientWidth;
  player.lanes = new Lanes(player.trace, player.isFolded, goTo);
  byId("fold").hidden = !player.lanes.canFold;
  byId("fold").textContent = player.isFolded ? "Show every lane" : "Fold the lanes";
  goTo(moment);
}

/** The acting thread and what its step changed come first. Of the others, those that are alike are one row. */
function stateRows({ objects, threads }, actor) {
  const rows = [...threads, ...objects].map((lane) => {
    const span = spanAt(lane, player.now);
    const rank = lane.name === actor ? 0 : player.now > 0 && span.from === player.now ? 1 : 2;
    return { lane, ...span, rank };
  });
  const alike = Map.groupBy(rows.sort((a, b) => a.rank - b.rank), (it) => JSON.stringify([it.rank, it.lane.family, it.like]));
  return [...alike.values()].flatMap((group) => (player.isFolded && group.length > 2 ? [group] : group.map((it) => [it]))).map((group) => {
    const [{ lane, label, phase, rank }] = group;
    const name = nameOf(group.length > 1 ? { family: `${group.length} × ${lane.family}`, index: "" } : lane);
    const rest = group.some((it) => it.label !== label) ? ", and so on" : "";
    return element("tr", ["acting changed", "changed", ""][rank],
      element("th", "", name), element("td", phase === "pinned" ? "bad" : "", label + rest));
  });
}

function goTo(moment) {
  const { steps, lap, timeline } = player.trace;
  const now = (player.now = Math.max(0, Math.min(moment, steps.length)));
  const step = steps[now - 1];
  const repeats = lap !== null && now > lap ? ` (${lapInWords(lap, steps.length)})` : "";
  fill(byId("now"), step
    ? [element("span", "faint", `Step ${now} of ${steps.length}: `), element("b", "", step.thread), ` ${step.sentence}${repeats}`]
    : [element("span", "faint", "Before the first step")]);
  byId("first").disabled = byId("back").disabled = now === 0;
  byId("last").disabled = byId("forward").disabled = now === steps.length;

  fill(byId("state"), stateRows(timeline, step?.thread));
  byId("state").parentElement.scrollTop = 0;
  fill(byId("carriers"), timeline.carriers.map((lane) => {
    const { phase, label, shorter } = spanAt(lane, now);
    const item = element("li", `span ${phase ?? "waiting"}`, element("span", "faint", `${lane.index} `), shorter[0] ?? label);
    item.title = `${lane.name}: ${label}`;
    return item;
  }));
  player.lanes.show(now);
  markCurrent(byId("steps"), now - 1);
  showSource(step?.place?.source, step?.place?.line);
  keepInLink();
}

const moves = { start: () => 1, first: () => 0, back: () => player.now - 1, forward: () => player.now + 1, last: () => Infinity };
const keys = { Home: moves.first, ArrowLeft: moves.back, ArrowRight: moves.forward, End: moves.last };
for (const [id, move] of Object.entries(moves)) byId(id).onclick = () => goTo(move());
byId("start").addEventListener("click", () => byId("player").scrollIntoView());
document.addEventListener("keydown", (event) => {
  if (!player.trace || !Object.hasOwn(keys, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  goTo(keys[event.key]());
});
byId("fold").onclick = () => {
  player.isFolded = !player.isFolded;
  layOut();
};
byId("lanes").onscroll = () => player.lanes.relabel();
addEventListener("resize", () => byId("lanes").clientWidth === player.width || layOut());
