// Measures a stretch of the timeline: its length, how busy the GPU was, and its tally.
import { button, copyable, el, sheet } from "./dom.js";
import { TYPE, moment, percent, time } from "./format.js";
import { causesOf, chargesWithin, unionOf, unrecorded } from "./gaps.js";
import { causeFacts } from "./inspect.js";
import { eachWithin, entryOf, isQueue, isRecorded, rowsOf, summarisedParts } from "./model.js";
import { KIND_COLUMN, SortedTable, nameColumn, plainColumn } from "./tables.js";

/** @typedef {import("./types.js").Row} Row */
/** @typedef {import("./types.js").Run} Run */
/** @typedef {import("./types.js").Span} Span */

/** @type {(word: string) => string} */
const shellWord = (word) =>
  /^[\w./=:,+@-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`;

/**
 * The command that writes a page of that stretch alone, with the same cuts.
 * @type {(run: Run, span: Span) => HTMLElement}
 */
export function commandFor(run, { from, to }) {
  const [facts] = rowsOf(run, "run");
  const [first, last] = [Math.floor(from), Math.ceil(to)].map(
    (ns) => `${ns + (facts.from_ns || 0)}ns`
  );
  const ranks = facts.first_rank === null ? null : `${facts.first_rank}-${facts.last_rank}`;
  const cuts = Object.entries({
    from: first,
    to: last,
    range: facts.range,
    match: facts.match,
    rank: ranks,
    process: facts.process,
  })
    .filter(([, value]) => value !== null)
    .flatMap(([name, value]) => [`--${name}`, String(value)]);
  /** @type {string[]} */
  const captures = facts.captures || [];
  const paths = captures.map((path) => (path.startsWith("-") ? `./${path}` : path));
  return copyable(
    ["gpuprof", "report", ...cuts, "-f", "part.html", ...paths].map(shellWord).join(" ")
  );
}

/**
 * The GPU's commands come first. Times are those inside the span.
 * @type {(run: Run, span: Span) => import("./types.js").Table}
 */
function tallyWithin(run, span) {
  /** @type {Map<number, Row>} */
  const sums = new Map();
  for (const lane of run.lanes) {
    if (!isRecorded(lane) || lane.family === "counter" || lane.family === "messages") continue;
    eachWithin(lane, span, (i, ns) => {
      const { name, category } = run.labels[lane.label[i]];
      const row = entryOf(sums, lane.label[i], () => ({
        name,
        category,
        total_ns: 0,
        count: 0,
        command: isQueue(lane),
      }));
      row.total_ns += ns;
      row.count++;
    });
  }
  const rows = [...sums.values()].sort((a, b) => b.command - a.command || b.total_ns - a.total_ns);
  const types = new Map([
    ["total_ns", TYPE.NS],
    ["count", TYPE.COUNT],
  ]);
  return { name: "tally", title: "", types, rows, leftOut: 0 };
}

/** @type {(series: {start: number[], end: number[]}, span: Span) => number} */
function timeWithin(series, span) {
  let sum = 0;
  eachWithin(series, span, (_, ns) => (sum += ns));
  return sum;
}

/** @type {(run: Run, span: Span) => import("./dom.js").Facts} */
function stretchFacts(run, span) {
  const length = span.to - span.from;
  const lanes = run.lanes.filter((lane) => lane.family === "idle");
  const missing = timeWithin(unionOf(unrecorded(run)), span);
  const idle = lanes.reduce((sum, lane) => sum + timeWithin(lane, span), 0) / lanes.length;
  /** @type {import("./dom.js").Facts} */
  const facts = [
    ["from", moment(span.from, length / 1000)],
    ["to", moment(span.to, length / 1000)],
  ];
  if (missing) facts.push(["not recorded", `${time(missing)}, ${percent(missing, length)}`]);
  if (!lanes.length || summarisedParts(run, span).length) return facts;
  facts.push([
    lanes.length > 1 ? "mean GPU idle" : "GPU idle",
    `${time(idle)}, ${percent(idle, length)}`,
  ]);
  return facts;
}

/**
 * The two halves of the panel. `head` replaces the stretch's own description.
 * @type {(timeline: import("./timeline.js").Timeline, span: Span, head?: HTMLElement)
 *   => import("./dom.js").Child[]}
 */
export function stretchPanel(timeline, span, head = undefined) {
  const { run } = timeline;
  const table = tallyWithin(run, span);
  const partial = summarisedParts(run, span).length;
  const lanes = run.lanes.filter((lane) => lane.family === "idle");
  const causes = partial ? [] : causeFacts(causesOf(run, chargesWithin(run, lanes, span)));
  const columns = [
    nameColumn(timeline),
    KIND_COLUMN,
    plainColumn(table, "total_ns", "Time"),
    plainColumn(table, "count", "Count"),
  ];
  const about = el(
    "div",
    "half",
    head ||
      sheet("var(--accent)", `${time(span.to - span.from)} selected`, stretchFacts(run, span)),
    causes.length && el("div", "causes", sheet("var(--idle)", "While the GPU was idle", causes)),
    partial &&
      el("p", "note", "Part of this is a summary, and the tally leaves that out. For all of it:"),
    partial && commandFor(run, span),
    run.sampled && el("p", "note", "Commands that the budget left untimed count with no time."),
    el(
      "p",
      "links",
      button("Zoom to it", () => timeline.frameSpan(span), { class: "link" }),
      run.frames.length > 1 &&
        button("Flame graph", () => timeline.showLine("", 0), { class: "link" })
    )
  );
  return [
    about,
    table.rows.length && el("div", "half", new SortedTable(table, columns, { first: 5 }).node),
  ];
}
