// The parts of a timeline that are kept in the address.
import { keepInAddress, numbersIn } from "./address.js";

/** @typedef {import("./types.js").Span} Span */

/** @type {(span: Span | null) => string} */
const spanText = (span) => (span ? `${Math.round(span.from)},${Math.round(span.to)}` : "");

/** @type {(text: string) => Span | null} */
function spanIn(text) {
  const ends = numbersIn(text, 2);
  return ends && ends[0] < ends[1] ? { from: ends[0], to: ends[1] } : null;
}

/** @type {(timeline: import("./timeline.js").Timeline, prefix: string) => void} */
export function keepTimeline(timeline, prefix) {
  const { finder, rows, run } = timeline;
  const home = timeline.view;
  keepInAddress(
    `${prefix}view`,
    () => (spanText(timeline.view) === spanText(home) ? "" : spanText(timeline.view)),
    (text) => timeline.setView((spanIn(text) || home).from, (spanIn(text) || home).to)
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
    (text) => timeline.choose(null, spanIn(text))
  );
}
