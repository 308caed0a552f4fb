// The section of code: a flame graph and the source, which both follow the timeline's selection.
import { keepInAddress, rememberView } from "./address.js";
import { button, el, fill, switcher } from "./dom.js";
import { DETAIL_KINDS, FlameGraph } from "./flame.js";
import { counted, moment, time } from "./format.js";
import { isQueue, rowsOf, summarisedParts } from "./model.js";
import { MEASURES, costsOf, measuresOf } from "./profile.js";
import { SourceView } from "./source.js";

/** @typedef {import("./types.js").Measure} Measure */
/** @typedef {import("./timeline.js").Timeline} Timeline */

/**
 * The levels of detail that would differ.
 * @type {(run: import("./types.js").Run) => string[][]}
 */
function detailChoices(run) {
  const kinds = new Set(run.frames.map((frame) => frame && frame.place.file && frame.place.kind));
  return [
    ...(kinds.has("own") ? [["own", "Your code"]] : []),
    ...(kinds.has("script") && kinds.has("native") ? [["script", "Python"]] : []),
    ["all", "Every frame"],
  ];
}

class CodeView {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    const { run } = timeline;
    this.timeline = timeline;
    this.choices = detailChoices(run);
    this.detail = this.choices[0][0];
    /** @type {Measure} */
    this.measure = "gpu";
    /** @type {import("./types.js").Span | null} */
    this.span = null;
    /** @type {import("./source.js").Costs} */
    this.costs = new Map();
    this.flame = new FlameGraph(({ kind, file, line }) =>
      kind === "own" ? this.mark(file, line) : rememberView("code")
    );
    this.source = run.ownFiles.size ? new SourceView(run, () => rememberView("code")) : null;
    this.measures = el("div", "");
    this.details = switcher("Frames", this.choices, (detail) => this.set(this.measure, detail));
    this.scope = el("p", "note links scope");
    this.card = el(
      "div",
      "card",
      el("div", "toolbar", this.measures, this.choices.length > 1 && this.details.node),
      this.scope,
      this.flame.node
    );
    this.count();
  }

  count() {
    const { run } = this.timeline;
    const { span } = this;
    this.costs = new Map(measuresOf(run, span).map((one) => [one, costsOf(run, one, span)]));
    if (this.source) this.source.count(this.costs);
    this.draw();
  }

  /** @type {(measure: string, detail: string) => void} */
  set(measure, detail) {
    this.measure = Object.keys(MEASURES).includes(measure)
      ? /** @type {Measure} */ (measure)
      : "gpu";
    this.detail = DETAIL_KINDS.has(detail) ? detail : this.choices[0][0];
    this.draw();
    rememberView("code");
  }

  /** @type {(file: string, line: number) => void} */
  mark(file, line) {
    if (!this.source) return;
    this.source.chosen = { file, line };
    this.source.draw();
    rememberView("code");
  }

  /** @type {(measure: Measure) => string} */
  scopeWords(measure) {
    const { run } = this.timeline;
    const { span } = this;
    const length = span ? span.to - span.from : 0;
    const where = span
      ? `in the ${time(length)} selected from ${moment(span.from, length / 100)}`
      : measure === "idle"
        ? "after start-up"
        : rowsOf(run, "unrecorded").length
          ? "in all that was recorded"
          : "in the whole run";
    const estimate = (span && measure !== "gpu") || measure === "idle" || run.sampled;
    return [
      `${time(this.flame.root.ns)} ${MEASURES[measure].meaning}, ${where}.`,
      estimate && "The split is an estimate.",
      span && summarisedParts(run, span).length && "The part of it that is a summary is left out.",
      span && measure === "idle" && run.samplesLeftOut && "The page lacks some samples of threads.",
      run.framesLeftOut &&
        `${counted(run.framesLeftOut, "small frame")} count towards their callers.`,
      !span && "Drag across the timeline to narrow it.",
    ]
      .filter(Boolean)
      .join(" ");
  }

  draw() {
    const known = [...this.costs.keys()];
    const measure =
      [this.measure, this.measure === "startup" && "idle"]
        .map((one) => known.find((other) => other === one))
        .find(Boolean) || "gpu";
    const measures = switcher(
      "Measure",
      known.map((one) => [one, MEASURES[one].words]),
      (one) => {
        this.set(one, this.detail);
        /** @type {HTMLElement} */ (this.measures.querySelector("[aria-pressed=true]")).focus();
      }
    );
    fill(this.measures, measures.node);
    measures.mark(measure);
    this.details.mark(this.detail);
    this.flame.build(this.costs.get(measure) || [], this.detail);
    this.flame.node.dataset.measure = measure;
    this.light();
    const all =
      this.span &&
      button("Show the whole run", () => this.timeline.choose(null), { class: "link" });
    fill(this.scope, this.scopeWords(measure), all);
    if (!this.source) return;
    this.source.measure = measure;
    this.source.draw();
  }

  light() {
    const { selected, run } = this.timeline;
    const frame = selected && run.frames[selected.lane.frame[selected.index]];
    const command =
      selected && isQueue(selected.lane)
        ? run.labels[selected.lane.label[selected.index]].name
        : null;
    this.flame.light(frame ? { frame, command } : null);
  }

  follow() {
    const span = this.timeline.focusSpan();
    if (JSON.stringify(span) === JSON.stringify(this.span)) return this.light();
    const { selected } = this.timeline;
    // A gap has no GPU time to show.
    if (selected && selected.lane.family === "idle" && this.measure === "gpu")
      this.measure = "idle";
    this.span = span;
    return this.count();
  }

  /** @param {string} prefix */
  keep(prefix) {
    const { source, choices } = this;
    keepInAddress(
      `${prefix}flame`,
      () => (this.measure === "gpu" ? "" : this.measure),
      (text) => this.set(text, this.detail)
    );
    keepInAddress(
      `${prefix}frames`,
      () => (this.detail === choices[0][0] ? "" : this.detail),
      (text) => this.set(this.measure, text)
    );
    keepInAddress(
      `${prefix}frame`,
      () => this.flame.path(),
      (text) => this.flame.zoomTo(text)
    );
    keepInAddress(
      `${prefix}line`,
      () => (source && source.chosen.file ? `${source.chosen.file}:${source.chosen.line}` : ""),
      (text) => this.mark(text.replace(/:\d*$/, ""), Number(text.replace(/^[^]*:/, "")) || 0)
    );
  }
}

/** @type {(timeline: Timeline, prefix: string) => import("./dom.js").Child[]} */
export function codeSection(timeline, prefix) {
  if (timeline.run.frames.length < 2) return [];
  const view = new CodeView(timeline);
  view.keep(prefix);
  timeline.followers.push(() => view.follow());
  timeline.showLine = (file, line) => {
    if (file) view.mark(file, line);
    (file && view.source ? view.source.node : view.card).scrollIntoView({ block: "center" });
  };
  return [view.card, view.source && view.source.node];
}
