// What stands under a timeline: its legend, and where a summarised run has every event.
import { button, el, swatch } from "./dom.js";
import { grouped, time } from "./format.js";
import { rowsOf } from "./model.js";
import { CATEGORIES, categoryColour } from "./palette.js";
import { stretchName } from "./ruler.js";

/** @typedef {import("./types.js").Run} Run */

const SAMPLED = `To keep to a budget, only a sample of the commands was timed. The others are faint
  marks at the time of their calls, and figures with ≈ are estimates.`;
const STRETCHED = `Figures with ≈ are estimates for the whole run. CUDA's other totals, the step,
  the findings and the lines of code are those of the traced part.`;

/** @type {(run: Run) => HTMLElement} */
function legend(run) {
  const present = new Set(
    run.labels.map(({ category }) => (CATEGORIES.has(category) ? category : "other"))
  );
  if (run.lanes.some((lane) => lane.family === "counter")) present.add("counter");
  const entries = [...CATEGORIES, ["other", "Other"]].filter(
    ([name, words]) => words && present.has(name)
  );
  return el(
    "p",
    "legend",
    ...entries.map(([name, words]) => el("span", "", swatch(categoryColour(name)), words)),
    rowsOf(run, "unrecorded").length && el("span", "", el("i", "swatch striped"), "Not recorded")
  );
}

/** @type {(run: Run, timeline: import("./types.js").Navigator) => HTMLElement | null} */
function summaryNote({ summarised, records, held, windows }, timeline) {
  if (held === records) return null;
  const places = windows.map((stretch) => {
    const whole = stretch.to >= stretch.end || stretch.reason === "start";
    const action = () =>
      timeline.show(stretch.start, Math.min(stretch.end, stretch.to) - stretch.start);
    return button((whole ? "" : "part of ") + stretchName(stretch), action, { class: "link" });
  });
  const words = summarised
    ? `Of ${grouped(records)} events this page holds ${grouped(held)} one by one, and a summary of
      the rest, whose bars show the share of time in use. Every event is there in:`
    : "Counters are summarised by their least, mean and greatest values, except in:";
  return el("p", "note links", words, ...places);
}

/** @type {(run: Run, timeline: import("./types.js").Navigator) => import("./dom.js").Child[]} */
export function timelineNotes(run, timeline) {
  const [{ traced_ns: traced }] = rowsOf(run, "run");
  const words = traced
    ? `To keep to a budget, ${time(traced)} were traced. ${STRETCHED}`
    : run.sampled && SAMPLED;
  return [legend(run), words && el("p", "note", words), summaryNote(run, timeline)];
}
