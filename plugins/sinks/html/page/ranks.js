// The ranks of a job side by side around one collective: who came late, and who waited.
import { keepInAddress, numbersIn, rememberView } from "./address.js";
import { button, el, fill, swatch } from "./dom.js";
import { counted, grouped, moment, shortName, time } from "./format.js";
import { causesOf, samplesWithin, unionOf } from "./gaps.js";
import { detailsOf, eachWithin, entryOf, firstAbove, isQueue, rowsOf, spanOf } from "./model.js";
import { ownerName } from "./rows.js";
import { codeLine, placeName, siteOf } from "./stacks.js";

/** @typedef {import("./types.js").Item} Item */
/** @typedef {import("./types.js").Run} Run */
/** @typedef {import("./types.js").Span} Span */
/** @typedef {import("./timeline.js").Timeline} Timeline */
/** @typedef {Item & {identity: string}} Arrival the identity is empty if the library gave none */

const MOST_RANKS = 16;
/** So many collectives are looked through for the one to open on. */
const MOST_COMPARED = 200;

/**
 * Captures without roles have only the kernel's name.
 * @type {(label: import("./types.js").Label) => boolean}
 */
const isCollective = ({ collective, name }) => collective || /^nccl\w*Kernel_/.test(name);

/** @type {(run: Run, item: Item) => string} */
function identityOf(run, item) {
  const { communicator, operation, sequence } = detailsOf(run, item);
  return sequence === undefined ? "" : JSON.stringify([communicator, operation, sequence]);
}

/**
 * For each process that has any, its collectives in the order of their ends.
 * @type {(run: Run) => Arrival[][]}
 */
function arrivalsOf(run) {
  const wanted = run.labels.map((label) => isCollective(label) || label.category === "collective");
  /** @type {Map<number, Item[]>} */
  const commands = new Map();
  /** @type {Map<string, string>} */
  const described = new Map();
  const keyOf = (/** @type {Item} */ { lane, index }) =>
    `${lane.process} ${lane.correlation[index]}`;
  for (const lane of wanted.includes(true)
    ? run.lanes.filter((one) => one.family === "spans")
    : []) {
    lane.label.forEach((label, index) => {
      if (!wanted[label]) return;
      if (!lane.card)
        entryOf(described, keyOf({ lane, index }), () => identityOf(run, { lane, index }));
      else if (lane.end[index] > lane.start[index])
        entryOf(commands, lane.process, () => /** @type {Item[]} */ ([])).push({ lane, index });
    });
  }
  return [...commands.values()]
    .map((items) =>
      items
        .map((item) => ({
          ...item,
          identity: identityOf(run, item) || described.get(keyOf(item)) || "",
        }))
        .sort((a, b) => spanOf(a).to - spanOf(b).to)
    )
    .sort(([a], [b]) => a.lane.rank - b.lane.rank);
}

/**
 * What the rank's threads did most in the span, by their samples in the user's own code.
 * @type {(timeline: Timeline, late: Item, span: Span) => import("./dom.js").Child[]}
 */
function doingOf(timeline, { lane }, span) {
  const { run } = timeline;
  const threads = new Set(
    run.lanes.filter((one) => one.process === lane.process).map((one) => one.thread)
  );
  const samples = [...threads].flatMap((thread) => samplesWithin(run, thread, span));
  for (const { state, frame, ns } of causesOf(run, samples)) {
    const site = siteOf(run.frames[frame]);
    if (site && site.kind === "own" && ns > (span.to - span.from) / 3)
      return [` Meanwhile it was ${state} at `, codeLine(run, timeline, placeName(site), site)];
  }
  return [];
}

class RanksView {
  /**
   * @param {Timeline} timeline
   * @param {Arrival[][]} members
   */
  constructor(timeline, members) {
    this.timeline = timeline;
    this.members = members.map((all) => ({
      all,
      ends: all.map((one) => spanOf(one).to),
      named: new Map(all.map((one) => [one.identity, one])),
    }));
    this.home = this.widest();
    /** Which member's which collective is shown. */
    this.place = this.home;
    this.title = el("h3", "clipped");
    this.body = el("div", "stack");
    const tools = el(
      "span",
      "joined",
      button("‹", () => this.step(-1), { "aria-label": "Previous collective" }),
      button("›", () => this.step(1), { "aria-label": "Next collective" }),
      button("Show on the timeline", () => this.pin())
    );
    this.node = el("div", "card ranks", el("div", "toolbar", this.title, tools), this.body);
    this.draw();
  }

  /**
   * The same collective on each rank, by start. Unnamed ones are matched if they overlap.
   * @type {(place: number[]) => Arrival[]}
   */
  meeting([member, index]) {
    const own = this.members[member].all[index];
    const { from, to } = spanOf(own);
    const found = this.members.flatMap(({ all, ends, named }) => {
      if (own.identity) return named.get(own.identity) || [];
      const after = firstAbove(ends, to);
      return all
        .slice(Math.max(after - 2, 0), after + 2)
        .filter((one) => one.lane.label[one.index] === own.lane.label[own.index])
        .filter((one) => spanOf(one).from < to && spanOf(one).to > from)
        .sort((a, b) => Math.abs(spanOf(a).to - to) - Math.abs(spanOf(b).to - to))
        .slice(0, 1);
    });
    return found.sort((a, b) => spanOf(a).from - spanOf(b).from);
  }

  /** Of the representative step's collectives, the one with the longest wait. */
  widest() {
    const { from, to } = this.timeline.firstView();
    const [{ ends }] = this.members;
    const first = Math.min(firstAbove(ends, from), ends.length - 1);
    const count = Math.max(Math.min(firstAbove(ends, to) - first, MOST_COMPARED), 1);
    const waits = Array.from({ length: count }, (_, i) => {
      const starts = this.meeting([0, first + i]).map((one) => spanOf(one).from);
      return starts[starts.length - 1] - starts[0];
    });
    return [0, first + waits.indexOf(Math.max(...waits))];
  }

  /** @param {number[] | null} place */
  go(place) {
    const [member, index] = place || [];
    this.place =
      member in this.members && index in this.members[member].all ? [member, index] : this.home;
    this.draw();
  }

  /** @param {number} direction */
  step(direction) {
    const [member, index] = this.place;
    const { length } = this.members[member].all;
    this.go([member, (index + direction + length) % length]);
    rememberView("ranks");
  }

  follow() {
    const { selected } = this.timeline;
    this.members.forEach(({ all }, member) => {
      const index = all.findIndex(
        (one) => selected && one.lane === selected.lane && one.index === selected.index
      );
      if (index >= 0) this.go([member, index]);
    });
  }

  /** Of many ranks, the earliest and the latest. */
  shown() {
    const all = this.meeting(this.place);
    const some = all.filter((_, i) => i < MOST_RANKS / 2 || i >= all.length - MOST_RANKS / 2);
    const [from, to] = [spanOf(all[0]).from, Math.max(...some.map((one) => spanOf(one).to))];
    return { all, some, around: { from: from - (to - from) / 4, to: to + (to - from) / 8 } };
  }

  pin() {
    const { timeline } = this;
    const { some, around } = this.shown();
    for (const home of some.map(({ lane }) => timeline.rows.homeOf(lane))) {
      if (home) timeline.rows.marked.pin.add(home.track.key);
    }
    timeline.show(around.from, around.to - around.from);
    timeline.choose(some[some.length - 1]);
  }

  /** @type {(arrival: Item, met: number, around: Span) => HTMLElement} */
  strip(arrival, met, around) {
    const { run } = this.timeline;
    const { from, to } = spanOf(arrival);
    const length = around.to - around.from;
    /** @type {Span[]} */
    const spans = [];
    for (const lane of run.lanes.filter(
      (one) => isQueue(one) && one.process === arrival.lane.process
    )) {
      eachWithin(lane, around, (i) => {
        if (!isCollective(run.labels[lane.label[i]]))
          spans.push({ from: lane.start[i], to: lane.end[i] + length / 1000 });
      });
    }
    const part = (/** @type {number} */ ns) => `${(100 * ns) / length}%`;
    /** @type {(style: string, start: number, end: number) => HTMLElement} */
    const piece = (style, start, end) =>
      el("i", {
        class: style,
        style: `left: ${part(start - around.from)}; width: ${part(end - start)}`,
      });
    const work = unionOf(spans);
    const waited = Math.min(met, to) - from;
    return el(
      "li",
      "",
      el("b", "", ownerName(arrival.lane)),
      el(
        "div",
        "strip",
        ...work.start.map((start, i) => piece("work", start, work.end[i])),
        waited && piece("waits", from, from + waited),
        piece("moves", from + waited, to)
      ),
      el("span", "note", waited ? `waits ${time(waited)}` : "comes last")
    );
  }

  draw() {
    const { run } = this.timeline;
    const { all, some, around } = this.shown();
    const [first, last] = [all[0], all[all.length - 1]];
    const late = { from: spanOf(first).from, to: spanOf(last).from };
    const [{ alignment_ns: error }] = rowsOf(run, "run");
    const name = shortName(run.labels[first.lane.label[first.index]]);
    const total = grouped(this.members[this.place[0]].all.length);
    const delay = `${time(late.to - late.from)} after ${ownerName(first.lane)}`;
    const words = `The last to come is ${ownerName(last.lane)}, ${delay}.`;
    const legend = [
      ["kernel", "Other work"],
      ["throttle", "Waiting for the last rank"],
      ["driver", "Moving data"],
    ];
    const notes = [
      all.length > some.length &&
        `${counted(all.length - some.length, "rank")} in the middle are not shown.`,
      error && `The hosts' clocks agree to about ${time(error)}.`,
    ];
    fill(
      this.title,
      `${name} at ${moment(late.from, 1e5)}, ${grouped(this.place[1] + 1)} of ${total}`
    );
    fill(
      this.body,
      all.length > 1
        ? el("p", "", words, ...doingOf(this.timeline, last, late))
        : el("p", "", "The page has this collective for one rank only."),
      el(
        "ol",
        "",
        ...[...some]
          .sort((a, b) => a.lane.rank - b.lane.rank)
          .map((one) => this.strip(one, late.to, around))
      ),
      el(
        "p",
        "legend",
        ...legend.map(([colour, what]) => el("span", "", swatch(`var(--${colour})`), what)),
        notes.filter(Boolean).join(" ")
      )
    );
  }
}

/** @type {(timeline: Timeline, prefix: string) => HTMLElement | null} */
export function ranksCard(timeline, prefix) {
  const members = arrivalsOf(timeline.run);
  if (members.length < 2) return null;
  const view = new RanksView(timeline, members);
  timeline.followers.push(() => view.follow());
  keepInAddress(
    `${prefix}collective`,
    () => (view.place.join() === view.home.join() ? "" : view.place.join()),
    (text) => view.go(numbersIn(text, 2))
  );
  return view.node;
}
