// Says what an event is: in the tooltip, and in the panel under the timeline.
import { button, el, swatch } from "./dom.js";
import { counted, moment, percent, quantity, rate, shortName, size, time } from "./format.js";
import { detailsOf, linked, rowsOf } from "./model.js";
import { categoryColour } from "./palette.js";

/** @typedef {import("./types.js").Item} Item */
/** @typedef {import("./types.js").Run} Run */
/** @typedef {[string, string][]} Facts */

const MOST_BUTTONS = 8;

/** @type {(colour: string, title: string, facts: Facts) => HTMLElement} */
function sheet(colour, title, facts) {
  const pairs = facts.map(([key, value]) => el("div", "", el("dt", "", key), el("dd", "", value)));
  const heading = el("p", "sheet-title", swatch(colour), title || "(no name)");
  return el("div", "sheet", heading, el("dl", "", ...pairs));
}

/** @type {(run: Run, item: Item) => Facts} */
function spanFacts(run, item) {
  const { lane, index } = item;
  const { bytes, duration, uncut_ns: uncut, ...rest } = detailsOf(run, item);
  const ns = lane.end[index] - lane.start[index];
  const call =
    lane.device &&
    linked(run, item).find((other) => other.lane.family === "spans" && !other.lane.device);
  /** @type {Facts} */
  const facts = [["start", moment(lane.start[index], 1)]];
  if (lane.family !== "messages")
    facts.push(["duration", [ns && time(ns), duration].filter(Boolean).join(", ") || "0 ns"]);
  if (uncut) facts.push(["before the cut", time(Number(uncut))]);
  if (bytes) facts.push(["size", size(Number(bytes))]);
  if (bytes && ns) facts.push(["bandwidth", rate((Number(bytes) * 1e9) / Number(uncut || ns))]);
  if (call && ns)
    facts.push(["after its call", time(lane.start[index] - call.lane.start[call.index])]);
  facts.push(["kind", run.labels[lane.label[index]].category]);
  for (const [key, value] of Object.entries(rest)) {
    // grid_x, grid_y and grid_z read better as one.
    const stem = key.replace(/_[xyz]$/, "");
    const last = facts[facts.length - 1];
    if (stem !== key && last[0] === stem) last[1] += ` × ${value}`;
    else facts.push([key.endsWith("_x") ? stem : key, String(value)]);
  }
  return facts;
}

/** @type {(run: Run, item: Item) => HTMLElement} */
export function describe(run, item) {
  const { lane, index } = item;
  if (lane.family === "counter") {
    /** @type {Facts} */
    const facts = [["at", moment(lane.start[index], 1)]];
    const several = lane.low[index] !== lane.high[index];
    const value = `${quantity(lane.value[index], lane.unit)}${lane.estimate ? " (estimate)" : ""}`;
    facts.push([several ? "mean" : "value", value]);
    const [low, high] = [lane.low, lane.high].map((all) => quantity(all[index], lane.unit));
    if (several) facts.push(["summary", `from ${low} to ${high}`]);
    return sheet("var(--counter)", lane.name, facts);
  }
  const { name, category } = run.labels[lane.label[index]];
  const facts = spanFacts(run, item);
  if (lane.family !== "iterations") return sheet(categoryColour(category), name, facts);
  const slow = rowsOf(run, "iterations_slow").find((row) => row.iteration === lane.value[index]);
  if (slow && slow.difference) facts.push(["what differed", slow.difference]);
  return sheet(categoryColour(category), `Iteration ${lane.value[index]}`, facts);
}

/** @type {(run: Run, level: import("./types.js").Level, ns: number) => HTMLElement | null} */
export function describeBin(run, { binNs, busy, count, label }, ns) {
  const bin = Math.floor(ns / binNs);
  if (!count[bin] && !busy[bin]) return null;
  return sheet(categoryColour(run.labels[label[bin]].category), `Summary of ${time(binNs)}`, [
    ["holds", counted(count[bin], "event")],
    ["busy", percent(busy[bin])],
    ["such as", shortName(run.labels[label[bin]])],
  ]);
}

/**
 * Buttons that lead to the events linked to `item`.
 * @type {(run: Run, item: Item, choose: (item: Item) => void) => HTMLElement}
 */
export function links(run, item, choose) {
  const all = linked(run, item);
  const buttons = all.slice(0, MOST_BUTTONS).map((other) => {
    const { lane, index } = other;
    const role = lane.family === "messages" ? "Message" : lane.device ? "Command" : "Call";
    const name = detailsOf(run, other).text || shortName(run.labels[lane.label[index]]);
    return button(`${role}: ${name}`, () => choose(other), { class: "link" });
  });
  return el(
    "p",
    "links",
    ...buttons,
    all.length > MOST_BUTTONS && `and ${all.length - MOST_BUTTONS} more`
  );
}
