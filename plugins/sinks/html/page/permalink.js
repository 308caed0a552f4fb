// The parts of a timeline that are kept in the address.
import { keepInAddress, numbersIn } from "./address.js";

/** @typedef {import("./types.js").Span} Span */

/** @type {(span: Span | null) => string} */
const spanText = (span) => (span ? `${Math.round(span.from)},${Math.round(span.to)}` : "");

/** @type {(text: string, end: number) => Span | null} */
function spanIn(text, end) {
  const [from = 0, to = 0] = (numbersIn(text, 2) || []).map((ns) => Math.min(Math.max(ns, 0), end));
  return from < to ? { from, to } : null;
}

/** @type {(timeline: import("./timeline.js").Timeline, prefix: string) => void} */
export function keepTimeline(timeline, prefix) {
  const { finder, rows, run } = timeline;
  const home = timeline.view;
  keepInAddress(
    `${prefix}view`,
    () => (spanText(timeline.view) === spanText(home) ? "" : spanText(timeline.view)),
    (text) => {
      const { from, to } = spanIn(text, run.end) || home;
      timeline.setView(from, to);
    }
  );
  for (const [name, keys] of Object.entries(rows.marked)) {
    /** @type {(text: string) => void} */
    const write = (text) => {
      keys.clear();
      for (const key of text ? text.split(",") : []) keys.add(key);
      timeline.changed();
    };
    keepInAddress(prefix + name, () => [...keys].join(), write);
  }
  for (const [name, part] of /** @type {const} */ ([
    ["search", "text"],
    ["exact", "category"],
    ["symbol", "symbol"],
  ])) {
    /** @type {(value: string) => void} */
    const write = (value) => {
      const query = { ...finder.query, [part]: value };
      finder.set(query.text, query.category, query.symbol);
    };
    keepInAddress(prefix + name, () => finder.query[part], write);
  }
  keepInAddress(
    `${prefix}event`,
    () => (timeline.selected ? `${timeline.selected.lane.number},${timeline.selected.index}` : ""),
    (text) => {
      const [number, index] = numbersIn(text, 2) || [];
      const lane = run.lanes.find((one) => one.number === number);
      timeline.choose(lane && index in lane.start ? { lane, index } : null);
    }
  );
  keepInAddress(
    `${prefix}stretch`,
    () => spanText(timeline.stretch),
    (text) => timeline.choose(null, spanIn(text, run.end))
  );
}
