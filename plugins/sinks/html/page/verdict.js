// The answer, before the evidence: the findings, where the time went, and the loop.
import { criticalCard, stackedBar } from "./critical.js";
import { button, card, el, swatch } from "./dom.js";
import { change, counted, percent, time } from "./format.js";
import {
  PARTS,
  busiestFirst,
  gainsByItself,
  headline,
  meanStep,
  splits,
  wholeOf,
} from "./headline.js";
import { iterationCard } from "./iterations.js";
import { rowsOf } from "./model.js";
import { codeLine } from "./stacks.js";

/** @typedef {import("./types.js").Row} Row */
/** @typedef {import("./types.js").Run} Run */
/** @typedef {import("./timeline.js").Timeline} Timeline */

const MOST_DEVICES = 8;
const MOST_ERRORS = 3;
/** Two steps' busy shares that are this far apart each get a bar. */
const UNLIKE = 0.05;
/** The example of these is a gap, and their name is only that of the call that ends it. */
const OF_GAPS = /^(starved-input|host-bound)$/;

/** @type {(title: string, row: Row) => HTMLElement} */
function splitBar(title, row) {
  const parts = PARTS.map(([key, words, colour]) => ({ ns: row[key], words, colour }));
  return stackedBar(
    title,
    parts.filter(({ ns }) => ns)
  );
}

/**
 * The headline speaks of the mean step, which the representative one may not resemble.
 * @type {(run: Run, usual?: Row) => HTMLElement | null}
 */
function meanBar(run, usual) {
  const [loop] = rowsOf(run, "iterations");
  if (!loop || !usual) return null;
  const mean = meanStep(loop, usual);
  if (Math.abs(mean.busy_ns / wholeOf(mean) - usual.busy_ns / wholeOf(usual)) < UNLIKE) return null;
  return stackedBar("The mean step, idle for any cause", [
    { ns: mean.busy_ns, words: "GPU busy", colour: "kernel" },
    { ns: wholeOf(mean) - mean.busy_ns, words: "Idle", colour: "idle" },
  ]);
}

/** @type {(run: Run) => HTMLElement | null} */
function timeCard(run) {
  const whole = splits(run);
  const typical = busiestFirst(rowsOf(run, "iterations_idle"));
  if (!whole.length) return null;
  const device = (/** @type {Row} */ row) =>
    `${row.device || row.name}${row.estimate ? " (estimate)" : ""}`;
  const used = PARTS.filter(([key]) => [...whole, ...typical].some((row) => row[key]));
  return card(
    "Where the time went",
    ...whole
      .slice(0, MOST_DEVICES)
      .map((row) =>
        splitBar(
          (rowsOf(run, "unrecorded").length ? "What was recorded" : "The run") +
            `, on ${device(row)}`,
          row
        )
      ),
    whole.length > MOST_DEVICES &&
      el("p", "note", `and ${counted(whole.length - MOST_DEVICES, "less busy device")}`),
    meanBar(run, typical[0]),
    ...typical
      .slice(0, 1)
      .map((row) =>
        splitBar(`The representative step${whole.length > 1 ? `, on ${device(row)}` : ""}`, row)
      ),
    el(
      "p",
      "legend",
      ...used.map(([, words, colour]) => el("span", "", swatch(`var(--${colour})`), words))
    )
  );
}

/**
 * What a step would take once the finding is mended.
 * @type {(run: Run, row: Row) => HTMLElement | null}
 */
function prediction(run, { predicted_period_ns: after }) {
  const [{ steady_ns: before = 0 } = {}] = rowsOf(run, "iterations");
  if (!after || !before) return null;
  if (!gainsByItself(run, after)) return el("p", "gain note", "No gain by itself");
  return el(
    "p",
    "gain",
    el("span", "note", "Mended, a step takes about"),
    el("b", "", time(after)),
    el("span", "note", `${change(after / before - 1)} from a mean of ${time(before)}`)
  );
}

/** @type {(run: Run, timeline: Timeline, row: Row) => HTMLElement} */
function findingItem(run, timeline, row) {
  const [{ window_ns: whole }] = rowsOf(run, "run");
  const cost = row.step_cost_ns
    ? `${time(row.step_cost_ns)} a step`
    : row.cost_ns !== null &&
      `${time(row.cost_ns)} in all, ${percent(row.cost_ns, whole)} of the run`;
  const show = () => {
    timeline.show(row.start_ns, row.duration_ns, row.name);
    if (OF_GAPS.test(row.id)) timeline.chooseGap();
  };
  const example =
    typeof row.start_ns === "number" &&
    button("Show on the timeline", show, {
      class: "link",
      "aria-label": `Show ${row.id} on the timeline`,
    });
  const line =
    row.place &&
    codeLine(run, timeline, row.place, { file: row.file, line: row.line, text: row.source });
  const body = el(
    "div",
    "finding",
    el("p", "links", el("b", "", row.id), el("span", "note", cost), example),
    el("p", "", row.text),
    line && el("p", "quoted", line),
    row.advice && el("p", "advice", row.advice)
  );
  return el("li", "", body, prediction(run, row));
}

/** @type {(run: Run, timeline: Timeline) => HTMLElement | null} */
function findingsCard(run, timeline) {
  if (!run.tables.has("findings") || !run.records) return null;
  const [{ match, range, window_ns: recorded }] = rowsOf(run, "run");
  const items = rowsOf(run, "findings").map((row) => findingItem(run, timeline, row));
  if (items.length)
    return el("div", "card", el("h3", "unseen", "Findings"), el("ol", "findings", ...items));
  if (!recorded) return null;
  const why =
    match || range
      ? "They are not looked for under --match or --range."
      : run.sampled
        ? "Most are not looked for under --budget."
        : "None of the known problems was seen.";
  return el("p", "card note", el("b", "", "No findings. "), why);
}

/** @type {(run: Run) => HTMLElement | null} */
function notices(run) {
  const [{ signal, exit_code: status, complete }] = rowsOf(run, "run");
  const errors = rowsOf(run, "errors").map(
    (row) => `${row.call} (${row.error}, ${counted(row.count, "time")})`
  );
  const more = errors.length > MOST_ERRORS ? `, and ${errors.length - MOST_ERRORS} more` : "";
  const texts = [
    signal && `The program was killed by signal ${signal}.`,
    status && `The program exited with status ${status}.`,
    !complete && "The capture is incomplete.",
    errors.length && `Failed: ${errors.slice(0, MOST_ERRORS).join(", ")}${more}.`,
    ...rowsOf(run, "warnings").map((row) => row.text),
  ];
  const lines = texts.filter(Boolean).map((text) => el("p", "", text));
  return lines.length ? el("div", "notice", ...lines) : null;
}

/** @type {(run: Run, timeline: Timeline) => HTMLElement} */
export function verdict(run, timeline) {
  const cards = el("div", "cards", timeCard(run), iterationCard(run, timeline));
  const evidence = [findingsCard(run, timeline), cards, criticalCard(run, timeline)];
  return el("div", "stack", headline(run, timeline), notices(run), ...evidence);
}
