
const report = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

/** Children that are strings become text nodes, never markup. */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

/** Unlike `replaceChildren(...nodes)`, takes any number of them. */
function fill(parent, nodes) {
  parent.replaceChildren();
  for (const node of nodes) parent.append(node);
}

function markCurrent(list, index) {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const item = list.children[index];
  if (!item) return;
  item.setAttribute("aria-current", "true");
  // `scrollIntoView` would move the whole page too.
  const box = list.parentElement;
  const hidden = item.offsetTop < box.scrollTop || item.offsetTop + item.offsetHeight > box.scrollTop + box.clientHeight;
  if (hidden) box.scrollTop = item.offsetTop - box.clientHeight / 2;
}

function buttons(parent, items, content, choose) {
  fill(parent, items.map((item, index) => {
    const button = element("button", "", ...content(item, index));
    button.onclick = () => {
      for (const other of parent.children) other.setAttribute("aria-pressed", other === button);
      choose(item);
    };
    return button;
  }));
}

/** A sign and a class for a verdict, so that colour is never the only cue. */
function tone(verdict) {
  if (verdict === "safe" || verdict === "passed") return ["✓", "good"];
  return verdict === "inconclusive" || verdict === "unknown" ? ["?", "unsure"] : ["✗", "bad"];
}

/** The finding on show, and the moment: 0 is the start, and n follows step n. */
let finding;
let now = 0;
let shownSource;

function showResult(result) {
  byId("findings").hidden = result.findings.length < 2;
  byId("remedies-panel").hidden = result.remedies.length === 0;
  fill(byId("remedies"), result.remedies.map(({ advice, answer, detail, relapses }) => {
    const [sign, className] = relapses ? ["!", "unsure"] : tone(answer);
    return element("tr", "", element("td", "", advice), element("td", `answer ${className}`, `${sign} ${answer}`), element("td", "", detail));
  }));
  buttons(byId("findings"), result.findings, (it, index) => [`${index + 1}. ${it.label}`], showFinding);

  finding = undefined;
  for (const id of ["player", "steps-panel", "state-panel", "ending"]) byId(id).hidden = result.findings.length === 0;
  byId("headline").textContent = result.meaning;
  showSource(report.sources[0]?.name);
  byId("findings").firstChild?.click();
}

function showFinding(chosen) {
  finding = chosen;
  byId("headline").textContent = finding.headline;
  drawLanes();
  fill(byId("steps"), finding.steps.map(({ thread, sentence, place }, index) => {
    const item = element("li", index === finding.lap ? "lap" : "",
      element("span", "faint", index + 1),
      element("span", "", element("b", "", thread), " ", sentence),
      element("span", "faint", place?.label ?? ""));
    item.onclick = () => goTo(index + 1);
    return item;
  }));

  for (const id of ["stuck-panel", "graph-panel"]) byId(id).hidden = finding.stuck.length === 0;
  fill(byId("stuck"), finding.stuck.map(({ who, place, sentence }) => element("tr", "",
    element("th", "", who), element("td", "faint", place ? `line ${place.label}` : ""), element("td", "", sentence))));
  fill(byId("graph"), finding.stuck.length ? [drawGraph(finding.graph)] : []);
  byId("cycle").textContent = finding.cycle && `The cycle: ${finding.cycle}`;
  byId("aside").textContent = finding.aside;
  byId("dump-panel").hidden = !finding.dump;
  byId("dump").textContent = finding.dump;
  goTo(finding.steps.length);
}

function drawLanes() {
  const { carriers, threads } = finding.timeline;
  // The last state goes on for a little, so that its labels can be read.
  const moments = finding.steps.length + 1 + Math.min(6, Math.ceil(finding.steps.length / 8));
  const lanes = [...carriers, ...threads].map((lane) => {
    const track = element("div", "track");
    lane.spans.forEach(({ from, phase, label }, index) => {
      if (!phase || phase === "new" || phase === "ended") return;
      const span = element("div", `span ${phase}`, label);
      span.title = label;
      span.style.setProperty("--from", from);
      span.style.setProperty("--length", (lane.spans[index + 1]?.from ?? moments) - from);
      track.append(span);
    });
    track.onclick = ({ clientX }) => {
      const { left, width } = track.getBoundingClientRect();
      goTo(Math.floor(((clientX - left) / width) * moments));
    };
    return element("div", lane === threads[0] ? "lane first-thread" : "lane", element("b", "", lane.name), track);
  });
  const cursor = element("div");
  cursor.id = "cursor";
  const sheet = element("div", "sheet");
  sheet.style.setProperty("--moments", moments);
  fill(sheet, [...lanes, cursor]);
  fill(byId("lanes"), [sheet]);
}

function showSource(name, line) {
  const source = report.sources.find((it) => it.name === name);
  if (source && source !== shownSource) {
    shownSource = source;
    byId("source-name").textContent = source.name;
    fill(byId("source"), source.text.trimEnd().split(/\r?\n/).map((text) => element("li", "", text)));
  }
  markCurrent(byId("source"), source ? line - 1 : -1);
}

function goTo(moment) {
  const { steps, lap, timeline } = finding;
  now = Math.max(0, Math.min(moment, steps.length));
  const step = steps[now - 1];
  const repeats = lap !== null && now > lap ? ` (steps ${lap + 1} to ${steps.length} repeat for ever)` : "";
  fill(byId("now"), step
    ? [element("span", "faint", `Step ${now} of ${steps.length}: `), element("b", "", step.thread), ` ${step.sentence}${repeats}`]
    : [element("span", "faint", "Before the first step")]);
  byId("first").disabled = byId("back").disabled = now === 0;
  byId("last").disabled = byId("forward").disabled = now === steps.length;

  fill(byId("state"), [...timeline.objects, ...timeline.threads].map((lane) => {
    const { from, label, phase } = lane.spans.findLast((span) => span.from <= now);
    const row = element("tr", "", element("th", "", lane.name), element("td", phase === "pinned" ? "bad" : "", label));
    row.classList.toggle("changed", now > 0 && from === now);
    row.classList.toggle("first-thread", lane === timeline.threads[0]);
    return row;
  }));
  const [lanes, cursor] = [byId("lanes"), byId("cursor")];
  cursor.style.setProperty("--now", now);
  lanes.scrollLeft = cursor.offsetLeft - lanes.clientWidth / 2;
  markCurrent(byId("steps"), now - 1);
  showSource(step?.place?.source, step?.place?.line);
}

const moves = { first: () => 0, back: () => now - 1, forward: () => now + 1, last: () => Infinity };
const keys = { Home: moves.first, ArrowLeft: moves.back, ArrowRight: moves.forward, End: moves.last };
for (const [id, move] of Object.entries(moves)) byId(id).onclick = () => goTo(move());
document.addEventListener("keydown", (event) => {
  if (!finding || !Object.hasOwn(keys, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  goTo(keys[event.key]());
});
byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};

document.title = `${report.title} · pinproof`;
byId("title").textContent = report.title;
buttons(byId("results"), report.results, ({ profile, jdk, size, verdict, label, notes }) => {
  const [sign, className] = tone(verdict);
  return [
    element("span", "", element("b", "", profile), element("span", "faint", ` · ${jdk} · ${size}`)),
    element("strong", className, `${sign} ${label}`),
    element("span", "faint", notes.join("; ")),
  ];
}, showResult);
byId("results").children[report.first ?? 0]?.click();
