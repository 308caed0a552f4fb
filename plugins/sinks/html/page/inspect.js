// Says what an event is: in the tooltip, and in the panel under the timeline.
import { button, copyable, el, sheet } from "./dom.js";
import { counted, moment, percent, quantity, rate, shortName, size, time } from "./format.js";
import { causesOf, causesOfGap, samplesWithin } from "./gaps.js";
import { fullNameOf, launchFacts, namesakes } from "./kernels.js";
import { callOf, detailsOf, isRecorded, linked, rowsOf } from "./model.js";
import { categoryColour } from "./palette.js";
import { placeName, siteOf, stackList } from "./stacks.js";

/** @typedef {import("./types.js").Item} Item */
/** @typedef {import("./types.js").Run} Run */
/** @typedef {import("./types.js").Span} Span */
/** @typedef {import("./dom.js").Facts} Facts */

const MOST_BUTTONS = 8;
const MOST_CAUSES = 3;

/** @type {(causes: {words: string, ns: number}[]) => Facts} */
export function causeFacts(causes) {
  const whole = causes.reduce((sum, { ns }) => sum + ns, 0);
  return causes
    .filter(({ ns }) => ns >= whole / 50)
    .slice(0, MOST_CAUSES)
    .map(({ words, ns }) => [percent(ns, whole), words]);
}

/** @type {(run: Run, item: Item) => Facts} */
function timingFacts(run, item) {
  const { lane, index } = item;
  const { bytes, duration, uncut_ns: uncut } = detailsOf(run, item);
  const ns = lane.end[index] - lane.start[index];
  const call = lane.card && callOf(run, item);
  /** @type {Facts} */
  const facts = [["start", moment(lane.start[index], 1)]];
  if (lane.family !== "messages")
    facts.push(["duration", [ns && time(ns), duration].filter(Boolean).join(", ") || "0 ns"]);
  if (uncut) facts.push(["before the cut", time(Number(uncut))]);
  if (bytes) facts.push(["size", size(Number(bytes))]);
  if (bytes && ns) facts.push(["bandwidth", rate((Number(bytes) * 1e9) / Number(uncut || ns))]);
  if (call && ns)
    facts.push(["after its call", time(lane.start[index] - call.lane.start[call.index])]);
  return facts;
}

/** @type {(run: Run, item: Item) => Facts} */
function spanFacts(run, item) {
  const { name, category } = run.labels[item.lane.label[item.index]];
  const details = detailsOf(run, item);
  const frame = run.frames[item.lane.frame[item.index]];
  const site = siteOf(frame);
  const told = site
    ? /^(bytes|duration|uncut_ns|symbol|file|module|line|function)$/
    : /^(bytes|duration|uncut_ns|symbol)$/;
  const facts = timingFacts(run, item);
  facts.push(["kind", category]);
  if (site) facts.push(["from", placeName(site)]);
  if (frame && frame.operator) facts.push(["operator", frame.operator.name]);
  if (category === "kernel") facts.push(...launchFacts(run, name, details));
  for (const [key, value] of Object.entries(details).filter(([one]) => !told.test(one))) {
    // grid_x, grid_y and grid_z read better as one.
    const stem = key.replace(/_[xyz]$/, "");
    const last = facts[facts.length - 1];
    const text = key.endsWith("_bytes") && typeof value === "number" ? size(value) : String(value);
    if (stem !== key && last[0] === stem) last[1] += ` × ${value}`;
    else facts.push([key.endsWith("_x") ? stem : key, text]);
  }
  return facts;
}

/** @type {(item: Item) => HTMLElement} */
function describeSample({ lane, index }) {
  /** @type {Facts} */
  const facts = [["at", moment(lane.start[index], 1)]];
  const several = lane.low[index] !== lane.high[index];
  const value = `${quantity(lane.value[index], lane.unit)}${lane.estimate ? " (estimate)" : ""}`;
  facts.push([several ? "mean" : "value", value]);
  const [low, high] = [lane.low, lane.high].map((all) => quantity(all[index], lane.unit));
  if (several) facts.push(["summary", `from ${low} to ${high}`]);
  return sheet("var(--counter)", lane.name, facts);
}

/** @type {(gap: Item) => string} */
export const gapLength = ({ lane, index }) =>
  (lane.value[index] ? "at least " : "") + time(lane.end[index] - lane.start[index]);

/** @type {(run: Run, gap: Item) => HTMLElement} */
function describeGap(run, gap) {
  const ender = gap.lane.enders[gap.index];
  const facts = causeFacts(causesOfGap(run, gap));
  if (ender) facts.push(["ended by", shortName(run.labels[ender.lane.label[ender.index]])]);
  return sheet("var(--idle)", `The GPU is idle for ${gapLength(gap)}`, facts);
}

/** @type {(run: Run, item: Item) => HTMLElement} */
export function describe(run, item) {
  const { lane, index } = item;
  if (lane.family === "counter") return describeSample(item);
  if (lane.family === "idle") return describeGap(run, item);
  const { name, category } = run.labels[lane.label[index]];
  if (isRecorded(lane)) return sheet(categoryColour(category), name, spanFacts(run, item));
  const facts = timingFacts(run, item);
  const slow = rowsOf(run, "iterations_slow").find((row) => row.iteration === lane.value[index]);
  if (slow && slow.difference) facts.push(["what differed", slow.difference]);
  return sheet(categoryColour(category), `Step ${lane.value[index]}`, facts);
}

/**
 * The space between two events of a row, while the GPU is not idle or on a thread.
 * @type {(run: Run, lane: import("./types.js").Lane, span: Span) => HTMLElement}
 */
export function describeSpace(run, lane, span) {
  const length = time(span.to - span.from);
  const facts = causeFacts(causesOf(run, samplesWithin(run, lane.thread, span)));
  return sheet("var(--line)", `Nothing on this row for ${length}`, facts);
}

/** @type {(run: Run, level: import("./types.js").Level, ns: number) => HTMLElement | null} */
export function describeBin(run, { binNs, busy, count, label }, ns) {
  const bin = Math.floor(ns / binNs);
  if (!count[bin] && !busy[bin]) return null;
  return sheet(categoryColour(run.labels[label[bin]].category), `Summary of ${time(binNs)}`, [
    ["holds", counted(count[bin], "event")],
    ["busy", percent(busy[bin])],
    ["such as", shortName(run.labels[label[bin]])],
    ["its events", "drag across it for the command that gives them"],
  ]);
}

/**
 * Buttons that lead to the events linked to `item`.
 * @type {(run: Run, item: Item, choose: (item: Item) => void) => HTMLElement}
 */
function links(run, item, choose) {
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

/** @type {(run: Run, item: Item) => HTMLElement | null} */
function fullNameBox(run, item) {
  const label = item.lane.label[item.index];
  if (
    !isRecorded(item.lane) ||
    item.lane.family === "counter" ||
    run.labels[label].category !== "kernel"
  )
    return null;
  const { length } = namesakes(run, run.labels[label]);
  const words = length
    ? `Full name of this one, of ${length} kernels that share the short one`
    : "Full name";
  return el(
    "div",
    "full-name",
    el("p", "note", words),
    copyable(fullNameOf(run, label, detailsOf(run, item).symbol))
  );
}

/**
 * The two halves of the panel.
 * @type {(timeline: import("./timeline.js").Timeline, item: Item) => import("./dom.js").Child[]}
 */
export function eventPanel(timeline, item) {
  const { run } = timeline;
  const [cause] = item.lane.family === "idle" ? causesOfGap(run, item) : [];
  const frame = run.frames[cause ? cause.frame : item.lane.frame[item.index]];
  const own = [describe(run, item), links(run, item, (other) => timeline.reveal(other))];
  const more = [frame && stackList(run, timeline, frame), fullNameBox(run, item)];
  return [el("div", "half", ...own), more.some(Boolean) && el("div", "half", ...more)];
}
