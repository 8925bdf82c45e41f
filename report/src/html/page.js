
// The choice of a result and a finding, and all that does not change with the step.

const report = JSON.parse(byId("data").textContent);
const chosen = { result: 0, finding: 0 };
const resultButtons = [];

/** A sign and a class for a level, so that colour is never the only cue. */
function toned(tag, level, text) {
  const [sign, className] = { clean: ["✓", "good"], warning: ["!", "unsure"], inconclusive: ["?", "unsure"], failure: ["✗", "bad"] }[level];
  return element(tag, `answer ${className}`, `${sign} ${text}`);
}

function press(buttons, index) {
  buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === index));
}

function resultButton(index, ...content) {
  return (resultButtons[index] = Object.assign(element("button", "", ...content), { onclick: () => showResult(index) }));
}

function card({ profile, jdk, size, level, label, notes }) {
  return [
    element("span", "", element("b", "", profile), element("span", "faint", ` · ${jdk} · ${size}`)),
    toned("strong", level, label),
    element("span", "faint", notes.join("; ")),
  ];
}

/** For each profile, a grid of its sizes with the smallest failure marked. */
function sweepGrids({ names, conclusions }) {
  const [down, across] = names.length > 1 ? names : [undefined, names[0]];
  return conclusions.map(({ profile, text, smallest }) => {
    const indices = [...report.results.keys()].filter((at) => report.results[at].profile === profile);
    const rows = [...Map.groupBy(indices, (at) => down && report.results[at].at[0])];
    const cell = (at) => {
      const { level, verdict, size } = report.results[at];
      const button = Object.assign(resultButton(at, toned("span", level, verdict)), { title: size });
      return element("td", at === smallest ? "smallest" : "", button);
    };
    const titles = rows[0][1].map((at) => element("th", "", `${across} = ${report.results[at].at.at(-1)}`));
    const table = element("table", "", element("tr", "", element("th", "", down ?? ""), ...titles),
      ...rows.map(([value, cells]) => element("tr", "", element("th", "", value ?? ""), ...cells.map(cell))));
    return element("section", "panel", element("p", "", element("b", "", profile), ` · ${text}`), element("div", "wide", table));
  });
}

function showResult(index, finding = 0, step = Infinity) {
  const result = report.results[(chosen.result = index)];
  press(resultButtons, index);
  if (report.sweep) fill(byId("results"), [element("div", "panel card", ...card(result))]);
  byId("lesson").textContent = result.lesson;
  byId("remedies-panel").hidden = result.remedies.length === 0;
  fill(byId("remedies"), result.remedies.map(({ advice, answer, detail, level }) =>
    element("tr", "", element("td", "", advice), toned("td", level, answer), element("td", "", detail))));
  byId("findings").hidden = result.findings.length < 2;
  fill(byId("findings"), result.findings.map(({ label, apart }, at) => {
    const button = element("button", "", element("b", "", `${at + 1}. ${label}`), ...apart.map((it) => element("span", "", it)));
    return Object.assign(button, { onclick: () => showFinding(at) });
  }));
  showFinding(result.findings[finding] ? finding : 0, step);
}

function showFinding(index, step = Infinity) {
  const result = report.results[chosen.result];
  const finding = result.findings[(chosen.finding = index)];
  press([...byId("findings").children], index);
  byId("headline").textContent = finding?.headline ?? result.meaning ?? "";
  for (const id of ["start", "player", "steps-panel"]) byId(id).hidden = !finding?.steps;
  byId("source-panel").hidden = report.sources.length === 0;
  byId("ending").hidden = !finding?.stuck?.length;
  fill(byId("paths"), finding?.paths ? pathPanels(finding) : []);
  showSource(report.sources[0]?.name);
  player.trace = undefined;
  if (finding?.stuck?.length) showEnding(finding);
  if (finding?.steps) load(finding, step);
  keepInLink();
}

function showEnding({ stuck, graph, cycle, aside, dump }) {
  fill(byId("stuck"), stuck.map(({ who, place, sentence }) => element("tr", "",
    element("th", "", who), element("td", "faint", place ? `line ${place.label}` : ""), element("td", "", sentence))));
  fill(byId("graph"), [drawGraph(graph)]);
  byId("cycle").textContent = cycle && `The cycle: ${cycle}`;
  byId("aside").textContent = aside;
  byId("dump-panel").hidden = !dump;
  byId("dump").textContent = dump;
}

function pathPanels({ sites, paths, advice }) {
  const place = ({ name, file, line }) => element("li", "", name, " ", element("span", "faint", [file, line].filter(Boolean).join(":")));
  const panel = (title, items) => {
    const list = element("ol");
    fill(list, items);
    return items.length ? [element("section", "panel", element("h2", "", title), list)] : [];
  };
  return [
    ...panel("Where", sites.map(place)),
    ...paths.flatMap(({ title, frames }) => panel(title, frames.map(place))),
    ...panel("What to do", advice.map((it) => element("li", "prose", it))),
  ];
}

/** A browser allows only so many changes of address, and a key that is held down makes more. */
function keepInLink() {
  clearTimeout(keepInLink.timer);
  const step = player.trace ? `&step=${player.now}` : "";
  const link = `#result=${chosen.result + 1}&finding=${chosen.finding + 1}${step}`;
  keepInLink.timer = setTimeout(() => history.replaceState(null, "", link), 100);
}

function followLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  const number = (name) => Number.parseInt(link.get(name), 10);
  const result = report.results[number("result") - 1] ? number("result") - 1 : report.first ?? 0;
  if (report.results.length) showResult(result, number("finding") - 1, number("step") >= 0 ? number("step") : Infinity);
  else byId("main").hidden = true;
}

byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
document.title = `${report.title} · pinproof`;
byId("title").textContent = report.title;
fill(byId("errors"), (report.errors ?? []).map(({ message }) => element("pre", "panel wide bad", message)));
if (report.sweep) fill(byId("sweep"), sweepGrids(report.sweep));
else fill(byId("results"), report.results.map((result, at) => resultButton(at, ...card(result))));
addEventListener("hashchange", followLink);
followLink();
