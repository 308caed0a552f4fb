// The user's own files, with the time beside each line.
import { el, fill } from "./dom.js";
import { counted, percent, time } from "./format.js";
import { entryOf, rowsOf } from "./model.js";
import { MEASURES } from "./profile.js";

/** @typedef {import("./types.js").Frame} Frame */
/** @typedef {import("./types.js").Measure} Measure */
/** @typedef {import("./types.js").Run} Run */
/** @typedef {Map<Measure, import("./profile.js").Cost[]>} Costs */

/**
 * @typedef {object} Line
 * @property {number} number
 * @property {string} text
 * @property {string} within the function, if the line is on a stack
 * @property {Partial<Record<Measure, number>>} own
 * @property {Partial<Record<Measure, number>>} total with that of the user's lines that it calls
 */

const MOST_SOURCE_LINES = 400;

const SOURCE_STATES = new Map([
  [
    "changed",
    "The file has changed since the run, so these are only the lines that the capture holds.",
  ],
  ["missing", "The file could not be read, so these are only the lines that the capture holds."],
]);

/** @type {(number: number, text: string) => Line} */
const freshLine = (number, text) => ({ number, text, within: "", own: {}, total: {} });

/** @type {(run: Run) => Map<string, Map<number, Line>>} */
function linesByFile(run) {
  /** @type {Map<string, Map<number, Line>>} */
  const files = new Map([...run.ownFiles].map((file) => [file, new Map()]));
  for (const { file, lines } of run.sources) {
    for (const [number, text] of lines)
      entryOf(files, file, () => new Map()).set(number, freshLine(number, text));
  }
  for (const { kind, name, file, line, text } of new Set(
    run.frames.flatMap((frame) => (frame ? frame.place : []))
  )) {
    const lines = kind === "own" && line && files.get(file);
    if (lines) entryOf(lines, line, () => freshLine(line, text)).within = name;
  }
  return files;
}

export class SourceView {
  /**
   * @param {Run} run
   * @param {() => void} changed
   */
  constructor(run, changed) {
    this.run = run;
    this.files = linesByFile(run);
    /** The line that was asked for, or 0 for the costliest. */
    this.chosen = { file: "", line: 0 };
    /** @type {Measure} */
    this.measure = "gpu";
    /** @type {Map<Measure, number>} */
    this.wholes = new Map();
    this.picker = el("select", { "aria-label": "File" });
    this.picker.addEventListener("change", () => {
      this.chosen = { file: this.picker.value, line: 0 };
      this.draw();
      changed();
    });
    this.listing = el("div", { class: "listing", tabindex: "0" });
    this.note = el("p", "note");
    this.node = el(
      "div",
      "card source",
      el("div", "toolbar", el("h3", "", "Source"), this.picker),
      this.listing,
      this.note
    );
  }

  /**
   * The user's lines on a stack, innermost first.
   * @type {(frame: Frame | null) => Line[]}
   */
  linesOn(frame) {
    const lines = new Set();
    for (let at = frame; at; at = at.caller) {
      const file = at.place.kind === "own" && this.files.get(at.place.file);
      if (file && file.has(at.place.line)) lines.add(file.get(at.place.line));
    }
    return [...lines];
  }

  /** @param {Costs} costs */
  count(costs) {
    for (const lines of this.files.values())
      lines.forEach((line) => Object.assign(line, { own: {}, total: {} }));
    this.wholes.clear();
    for (const [measure, all] of costs) {
      this.wholes.set(
        measure,
        all.reduce((sum, { ns }) => sum + ns, 0)
      );
      for (const { frame, ns } of all) {
        this.linesOn(frame).forEach(({ own, total }, depth) => {
          if (!depth) own[measure] = (own[measure] || 0) + ns;
          total[measure] = (total[measure] || 0) + ns;
        });
      }
    }
  }

  /** @type {(line: Line, measure: Measure) => HTMLElement} */
  cell({ own, total }, measure) {
    const [ns = 0, all = 0, whole = 1] = [own[measure], total[measure], this.wholes.get(measure)];
    const parts = [
      ns && `${time(ns)}, ${percent(ns, whole)}`,
      all > ns && `${time(all - ns)} in your lines that it calls`,
    ];
    const bar =
      ns &&
      el("i", {
        style: `--part: ${Math.sqrt(ns / whole)}; color: var(--${MEASURES[measure].colour})`,
      });
    const style = ["heat", measure !== this.measure && "wide", ns < whole / 100 && "minor"]
      .filter(Boolean)
      .join(" ");
    return el(
      "td",
      { class: style, title: parts.filter(Boolean).join(", and ") },
      bar,
      el("span", "", ns ? time(ns) : all && `(${time(all)})`)
    );
  }

  /** @type {(lines: Line[], file: string, marked: number) => HTMLElement[]} */
  rowsOfLines(lines, file, marked) {
    const measures = [...this.wholes.keys()];
    const workers = rowsOf(this.run, "workers").filter(
      (row) => row.file === file && row.share >= 0.05
    );
    const findings = rowsOf(this.run, "findings").filter((row) => row.file === file);
    return lines.map((line, i) => {
      const worker = workers.find((row) => row.line === line.number);
      const note = worker
        ? `other threads spend ${percent(worker.share)} here while ${worker.waiter} waits`
        : !line.text && line.within;
      const style = [
        i && lines[i - 1].number < line.number - 1 && "skip",
        line.number === marked && "marked",
      ];
      return el(
        "tr",
        style.filter(Boolean).join(" "),
        ...measures.map((measure) => this.cell(line, measure)),
        el("th", { scope: "row" }, String(line.number)),
        el(
          "td",
          "text",
          el("code", "", line.text),
          ...findings
            .filter((row) => row.line === line.number)
            .map((row) => el("span", { class: "pill", title: row.text }, row.id)),
          note && el("span", "note", note)
        )
      );
    });
  }

  /** @type {(file: string, leftOut: number) => string} */
  remarks(file, leftOut) {
    const { state = "" } = this.run.sources.find((source) => source.file === file) || {};
    const texts = [...this.files.values()].flatMap((lines) =>
      [...lines.values()].filter(({ text }) => text)
    );
    return [
      SOURCE_STATES.get(state),
      leftOut && `${counted(leftOut, "line")} with less time are not shown.`,
      "A time in brackets is that of your lines that it calls.",
      texts.length
        ? `This page holds ${counted(texts.length, "line")} of your source, ` +
          "which -s html.source=no leaves out."
        : "This page holds no source text.",
    ]
      .filter(Boolean)
      .join(" ");
  }

  draw() {
    const { measure, chosen } = this;
    const cost = (/** @type {Line} */ line) => line.own[measure] || 0;
    const files = [...this.files]
      .map(([file, lines]) => ({
        file,
        lines,
        ns: [...lines.values()].reduce((sum, line) => sum + cost(line), 0),
      }))
      .sort((a, b) => b.ns - a.ns);
    const { file, lines } = files.find((one) => one.file === chosen.file) || files[0];
    const marked = file === chosen.file ? chosen.line : 0;
    const rank = (/** @type {Line} */ line) =>
      line.number === marked
        ? Infinity
        : cost(line) + Math.max(...Object.values(line.total), 0) / 1e12;
    const ranked = [...lines.values()].sort((a, b) => rank(b) - rank(a));
    const shown = ranked.slice(0, MOST_SOURCE_LINES).sort((a, b) => a.number - b.number);
    const rows = this.rowsOfLines(shown, file, marked);
    const heads = [...this.wholes.keys()].map((one) =>
      el("th", { scope: "col", class: one === measure ? "" : "wide" }, MEASURES[one].words)
    );
    fill(
      this.picker,
      ...files.map((one) =>
        el("option", { value: one.file }, one.file + (one.ns ? ` (${time(one.ns)})` : ""))
      )
    );
    this.picker.value = file;
    fill(
      this.listing,
      el(
        "table",
        "",
        el("thead", "", el("tr", "", ...heads, el("th", { colspan: "2" }))),
        el("tbody", "", ...rows)
      )
    );
    fill(this.note, this.remarks(file, ranked.length - shown.length));
    const target = rows[shown.indexOf(ranked[0])];
    requestAnimationFrame(
      () => (this.listing.scrollTop = target.offsetTop - this.listing.clientHeight / 2)
    );
  }
}
