
// The lanes. Many carriers, or many threads of one array, are folded into two lanes: one that counts
// them, and one that shows whichever of them acted last.

const MOST_UNFOLDED = 4;
const SIGNS = { running: "▶", pinned: "■", spare: "□", runnable: "○", waiting: "·" };
const WORDS = { running: "running", pinned: "pinned", spare: "kept", runnable: "ready", waiting: "waiting" };
const ruler = document.createElement("canvas").getContext("2d");

const lapInWords = (lap, last) => `${lap + 1 === last ? `step ${last} repeats` : `steps ${lap + 1} to ${last} repeat`} for ever`;

/** One lane for all `members`, which counts those in each phase. */
function tally(members) {
  const counts = {};
  const changes = members.flatMap(({ spans }) => spans.map((span, at) => ({ ...span, before: spans[at - 1]?.phase })));
  const spans = [...Map.groupBy(changes.sort((a, b) => a.from - b.from), (it) => it.from)].map(([from, together]) => {
    for (const { phase, before } of together) {
      counts[phase] = (counts[phase] ?? 0) + 1;
      counts[before] -= 1;
    }
    const phases = ["pinned", "spare", "running", "runnable", "waiting"].filter((it) => counts[it]);
    const parts = phases.map((it) => `${counts[it]} ${WORDS[it]}`);
    return { from, phase: phases[0], label: parts.join(", "), shorter: [parts[0], `${counts[phases[0]]}`] };
  });
  const changed = spans.filter((span, at) => span.label !== spans[at - 1]?.label);
  return { family: `${members.length} × ${members[0].family.trim()}`, index: "", spans: changed };
}

class Lanes {
  constructor({ steps, lap, timeline }, isFolded, goTo) {
    // The last state goes on for a little, so that its labels can be read.
    Object.assign(this, { goTo, steps, timeline, moments: steps.length + 5, rows: [] });
    this.sheet = element("div", "sheet");
    this.sheet.style.setProperty("--moments", this.moments);
    this.cursor = Object.assign(element("div"), { id: "cursor" });
    fill(byId("lanes"), [this.sheet]);

    const families = [timeline.carriers, ...Map.groupBy(timeline.threads, (it) => it.family).values()];
    this.canFold = families.some((it) => it.length > MOST_UNFOLDED);
    if (lap !== null) {
      const label = lapInWords(lap, steps.length);
      this.add([{ family: "the loop", index: "", spans: [{ from: lap + 1, phase: "lap", label, shorter: ["repeats", "↻"] }] }]);
      const band = Object.assign(element("div"), { id: "lap" });
      band.style.setProperty("--from", lap + 1);
      this.sheet.append(band);
    }
    families.forEach((members, at) => {
      const first = this.rows.length;
      if (isFolded && members.length > MOST_UNFOLDED) {
        this.add([tally(members)]);
        this.add(members);
      } else {
        for (const member of members) this.add([member]);
      }
      if (at === 1) this.rows[first].node.classList.add("first-thread");
    });
    this.sheet.append(this.cursor);
    this.pitch = (this.rows[0]?.node.lastChild.offsetWidth ?? 0) / this.moments;
  }

  /** A row that shows one of `members` at a time. */
  add(members) {
    const track = element("div", "track");
    track.onclick = ({ clientX }) => this.goTo(Math.floor((clientX - track.getBoundingClientRect().left) / this.pitch));
    const node = element("div", "lane", element("b"), track);
    this.rows.push({ members, node });
    this.sheet.append(node);
  }

  draw(row, lane) {
    row.shown = lane;
    row.node.firstChild.replaceWith(nameOf(lane));
    row.spans = lane.spans.map((span, at) => ({ ...span, to: lane.spans[at + 1]?.from ?? this.moments }))
      .filter(({ phase }) => phase && phase !== "new" && phase !== "ended");
    fill(row.node.lastChild, row.spans.map((span) => {
      span.node = element("div", `span ${span.phase}`, element("span"));
      span.node.title = span.label;
      span.node.style.setProperty("--from", span.from);
      span.node.style.setProperty("--length", span.to - span.from);
      return span.node;
    }));
  }

  /** Gives each span in view the longest of its labels that fits the part of it that shows. */
  relabel() {
    const box = byId("lanes");
    const [left, right] = [box.scrollLeft, box.scrollLeft + box.clientWidth - this.namesWidth()];
    ruler.font = `600 12px ${getComputedStyle(box).fontFamily}`;
    for (const { from, to, phase, label, shorter, node } of this.rows.flatMap((row) => row.spans ?? [])) {
      const room = Math.min(to * this.pitch, right) - Math.max(from * this.pitch, left);
      if (room <= 0) continue;
      const choices = [label, ...shorter, WORDS[phase], SIGNS[phase]];
      const text = choices.find((it) => it && ruler.measureText(it).width + 10 <= room) ?? "";
      if (node.firstChild.textContent !== text) node.firstChild.textContent = text;
    }
  }

  namesWidth() {
    return this.rows[0]?.node.firstChild.offsetWidth ?? 0;
  }

  show(now) {
    const actor = this.timeline.threads.find((it) => it.name === this.steps[now - 1]?.thread);
    const latest = (lane) => (lane === actor ? Infinity : spanAt(lane, now).from);
    for (const row of this.rows) {
      const lane = row.members.reduce((best, it) => (latest(it) > latest(best) ? it : best));
      if (lane !== row.shown) this.draw(row, lane);
      row.node.classList.toggle("acting", lane === actor);
    }
    const box = byId("lanes");
    this.cursor.style.setProperty("--now", now);
    box.scrollLeft = (now + 0.5) * this.pitch - (box.clientWidth - this.namesWidth()) / 2;
    const acting = this.sheet.querySelector(".acting");
    if (acting) reveal(box, acting);
    this.relabel();
  }
}
