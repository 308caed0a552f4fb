// Above the lanes: the whole run with the view's place in it, and the time axis.
import { moment } from "./format.js";
import { unrecorded } from "./gaps.js";
import { firstAbove, rowsOf } from "./model.js";

/** @typedef {import("./paint.js").Painter} Painter */

const PHASES = new Map([
  ["setup", "set-up"],
  ["teardown", "tear-down"],
]);

/** @type {(stretch: import("./types.js").Stretch) => string} */
export function stretchName({ reason, iteration }) {
  if (iteration) return `${reason} step #${iteration}`;
  return reason === "start" ? "the start of the run" : "a finding's example";
}

/** @type {(painter: Painter) => number[]} */
export function ticks({ view, nsPerPixel, width }) {
  const least = Math.max((width > 600 ? 130 : 80) * nsPerPixel, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) || 10);
  const first = Math.ceil(view.from / step);
  return Array.from({ length: (view.to - view.from) / step + 2 }, (_, i) => (first + i) * step);
}

/** @type {(painter: Painter) => void} */
export function drawAxis(painter) {
  const { run, view, palette, height } = painter;
  const all = ticks(painter);
  for (const tick of all.filter((ns) => ns < view.to)) {
    const x = Math.round(painter.x(tick));
    painter.rectangle(palette.get("line"), 1, x, 4, 1, height);
    if (x + 60 < painter.width)
      painter.text(moment(tick, all[1] - all[0]), "muted", x + 5, 12, 125);
  }
  if (!run.summarised) return;
  painter.text("Shown as", "muted", 10, height - 9, painter.gutter);
  painter.rectangle(palette.get("held"), 1, painter.gutter, height - 17, painter.width, 16);
  for (const { from, to } of painter.summarised) {
    const [left, right] = [Math.ceil(painter.x(from)), Math.floor(painter.x(to))];
    painter.rectangle(palette.get("well"), 1, left, height - 17, Math.max(right - left, 0), 16);
    painter.text("summary", "muted", left + 5, height - 9, right - left - 8);
  }
  let free = 0;
  for (const held of [...run.windows].sort((a, b) => a.from - b.from)) {
    const [left, right] = [Math.max(painter.x(held.from), free), painter.x(held.to)];
    painter.text(
      `every event: ${stretchName(held)}`,
      "text",
      left + 5,
      height - 9,
      right - left - 8
    );
    free = Math.max(free, right);
  }
}

/** @type {(lane: import("./types.js").Lane, ns: number) => number} */
function busyUntil(lane, ns) {
  const begun = firstAbove(lane.start, ns);
  return lane.busyBefore[begun] - (begun ? Math.max(lane.end[begun - 1] - ns, 0) : 0);
}

/**
 * For each pixel, how busy the busiest queue was, or thread if there is no device. The peak is 1.
 * @type {(painter: Painter) => number[]}
 */
export function activity({ run, width, gutter, nsPerPixel }) {
  const working = run.lanes.filter((lane) => lane.family === "spans" && !lane.depth);
  const queues = working.filter((lane) => lane.device);
  const shares = Array.from({ length: width - gutter }, () => 0);
  for (const lane of queues.length ? queues : working) {
    const level = lane.levels.find(({ binNs }) => binNs >= nsPerPixel);
    shares.forEach((share, x) => {
      const exact =
        (busyUntil(lane, (x + 1) * nsPerPixel) - busyUntil(lane, x * nsPerPixel)) / nsPerPixel;
      const binned = level && level.busy[Math.floor(((x + 0.5) * nsPerPixel) / level.binNs)];
      shares[x] = Math.max(share, exact, binned || 0);
    });
  }
  const most = Math.max(...shares);
  return shares.map((share) => share && share / most);
}

/**
 * The painter's view is the whole run.
 * @type {(painter: Painter, shares: number[], view: import("./types.js").Span) => void}
 */
export function drawOverview(painter, shares, view) {
  const { run, palette, gutter, width, height } = painter;
  painter.text("Whole run", "muted", 10, height / 2, gutter);
  shares.forEach((share, x) => {
    const tall = share ? Math.max(share * (height - 18), 1) : 0;
    painter.rectangle(palette.get("kernel"), 1, gutter + x, height - tall, 1, tall);
  });
  for (const { phase, start_ns: start, duration_ns: duration } of rowsOf(run, "phases")) {
    const left = painter.x(start);
    painter.rectangle(palette.get("line"), 1, Math.round(left), 0, 1, height);
    painter.text(
      PHASES.get(phase) || phase,
      "muted",
      left + 5,
      9,
      painter.x(start + duration) - left - 8
    );
  }
  for (const part of unrecorded(run)) painter.blank({ top: 16, height: height - 16 }, part);
  const left = Math.min(painter.x(view.from), width - 3);
  const wide = Math.max(painter.x(view.to) - left, 3);
  painter.rectangle(palette.get("accent"), 0.1, left, 0, wide, height);
  painter.rectangle(palette.get("accent"), 1, left, 0, 1.5, height);
  painter.rectangle(palette.get("accent"), 1, left + wide - 1.5, 0, 1.5, height);
}
