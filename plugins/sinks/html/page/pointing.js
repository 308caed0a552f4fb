// What lies under the pointer on a timeline, and what the arrow keys lead to.
import { sheet } from "./dom.js";
import { time } from "./format.js";
import { unrecorded } from "./gaps.js";
import { describe, describeBin, describeSpace } from "./inspect.js";
import { firstAbove, isQueue, nearest, spanOf, summarisedParts } from "./model.js";
import { BAND_GAP } from "./rows.js";

/** @typedef {import("./types.js").Item} Item */
/** @typedef {import("./types.js").Lane} Lane */
/** @typedef {import("./types.js").Span} Span */
/** @typedef {import("./timeline.js").Timeline} Timeline */

/**
 * @typedef {object} Target
 * @property {Item | null} item an event, or a gap of the GPU
 * @property {{lane: Lane, span: Span} | null} space between two events of a lane
 * @property {() => HTMLElement | null} tell
 */

const REACH_PIXELS = 3;

/** @type {Target} */
export const NO_TARGET = { item: null, space: null, tell: () => null };

/**
 * The event that is nearest to a moment. A counter's sample holds until the next.
 * @type {(lane: Lane, ns: number) => Item | null}
 */
function eventNear(lane, ns) {
  if (lane.family !== "counter" || !lane.start.length) return nearest(lane, ns);
  return { lane, index: Math.max(firstAbove(lane.start, ns) - 1, 0) };
}

/** @type {(item: Item, ns: number) => number} */
const distanceTo = (item, ns) => Math.max(spanOf(item).from - ns, ns - spanOf(item).to, 0);

/** @type {(run: import("./types.js").Run, lane: Lane, ns: number) => Target} */
function spaceAt(run, lane, ns) {
  const idle =
    isQueue(lane) && run.lanes.find((one) => one.family === "idle" && one.card === lane.card);
  const gap = idle && nearest(idle, ns);
  if (gap && !distanceTo(gap, ns))
    return { item: gap, space: { lane, span: spanOf(gap) }, tell: () => describe(run, gap) };
  const after = firstAbove(lane.start, ns);
  const span = {
    from: after ? lane.end[after - 1] : 0,
    to: after < lane.start.length ? lane.start[after] : run.end,
  };
  if (lane.family !== "spans" || (lane.binNs && summarisedParts(run, span).length))
    return NO_TARGET;
  return { item: null, space: { lane, span }, tell: () => describeSpace(run, lane, span) };
}

/** @type {(timeline: Timeline, x: number, y: number) => Target} */
export function targetAt(timeline, x, y) {
  const { run, onScreen } = timeline;
  const under = onScreen.filter(({ top, height }) => y >= top && y < top + height + BAND_GAP);
  const { lane = null } = under.find((band) => band.fixed) || under[0] || {};
  if (!lane || x < timeline.gutter) return NO_TARGET;
  const ns = timeline.timeAt(x);
  const pixel = timeline.timeAt(x + 1) - ns;
  const item = eventNear(lane, ns);
  if (item && (lane.family === "counter" || distanceTo(item, ns) < REACH_PIXELS * pixel))
    return { item, space: null, tell: () => describe(run, item) };
  const blank = unrecorded(run, lane).find(({ from, to }) => ns >= from && ns < to);
  if (blank) {
    const title = `Not recorded for ${time(blank.to - blank.from)}`;
    return {
      item: null,
      space: { lane, span: blank },
      tell: () => sheet("var(--line)", title, [["cause", blank.cause]]),
    };
  }
  const level = lane.levels.find(({ binNs }) => binNs >= pixel);
  if (level && summarisedParts(run, { from: ns, to: ns + 1 }).length)
    return { ...NO_TARGET, tell: () => describeBin(run, level, ns) };
  return spaceAt(run, lane, ns);
}

/**
 * The event at the same moment on the next row that has one in view. Gaps are skipped unless the
 * moment is in one.
 * @type {(timeline: Timeline, direction: number, ns: number) => Item | undefined}
 */
export function eventAcross({ rows, selected, view }, direction, ns) {
  const lanes = rows.bands.flatMap(({ lane }) => (lane ? [lane] : []));
  if (direction < 0) lanes.reverse();
  for (const lane of lanes.slice(selected ? lanes.indexOf(selected.lane) + 1 : 0)) {
    const item = eventNear(lane, ns);
    if (!item || (lane.family === "idle" && distanceTo(item, ns))) continue;
    const { from, to } = spanOf(item);
    if (lane.family === "counter" ? from <= ns : to >= view.from && from <= view.to) return item;
  }
  return undefined;
}
