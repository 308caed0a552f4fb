// The card of the loop: how long each step took, and the ones worth a look.
import { button, card, el, freshContext, hideTooltip, keepDrawn, showTooltip } from "./dom.js";
import { grouped, percent, time } from "./format.js";
import { rowsOf } from "./model.js";
import { Palette } from "./palette.js";

/** @typedef {import("./types.js").Row} Row */
/** @typedef {import("./types.js").Navigator} Navigator */

const MOST_SLOW = 3;
/** Taller bars are cut off, so that one stall does not flatten the rest. */
const TALLEST_IN_MEDIANS = 3;

/** @type {(row: Row) => string} */
const kindOf = (row) => (row.representative ? "representative" : row.slow ? "slow" : "iteration");

/**
 * The rows that get a bar: of each few, the representative or else the slowest.
 * @type {(rows: Row[], width: number) => Row[]}
 */
function thin(rows, width) {
  const each = Math.ceil(rows.length / Math.max(width / 3, 1));
  return Array.from({ length: Math.ceil(rows.length / each) }, (_, i) =>
    rows
      .slice(i * each, (i + 1) * each)
      .reduce((a, b) =>
        b.representative || (!a.representative && b.duration_ns > a.duration_ns) ? b : a
      )
  );
}

/** @type {(canvas: HTMLCanvasElement, bars: Row[], median: number) => void} */
function drawBars(canvas, bars, median) {
  const context = freshContext(canvas);
  const palette = new Palette([]);
  const { clientWidth: width, clientHeight: height } = canvas;
  const top = Math.min(
    Math.max(...bars.map((row) => row.duration_ns), 1.3 * median),
    TALLEST_IN_MEDIANS * median
  );
  const step = width / bars.length;
  bars.forEach((row, i) => {
    const tall = Math.min(row.duration_ns / top, 1) * height;
    const [left, right] = [Math.round(i * step), Math.round((i + 1) * step)];
    context.fillStyle = palette.get(kindOf(row));
    context.fillRect(left, height - tall, right - left - (step > 12 ? 3 : 1), tall);
  });
  context.fillStyle = palette.get("muted");
  for (let x = 0; x < width; x += 6)
    context.fillRect(x, Math.round(height * (1 - median / top)), 3, 1);
}

/** @type {(rows: Row[], median: number, timeline: Navigator) => HTMLElement} */
function chart(rows, median, timeline) {
  const canvas = el("canvas", {
    class: "iterations",
    role: "img",
    "aria-label": "The duration of each step",
  });
  let bars = rows;
  /** @type {(event: MouseEvent) => Row} */
  const rowAt = ({ offsetX }) =>
    bars[
      Math.max(
        Math.min(Math.floor((offsetX / canvas.clientWidth) * bars.length), bars.length - 1),
        0
      )
    ];
  keepDrawn(canvas, () => drawBars(canvas, (bars = thin(rows, canvas.clientWidth)), median));
  canvas.addEventListener("pointermove", (event) => {
    const { iteration, duration_ns: duration } = rowAt(event);
    showTooltip(
      event,
      `#${iteration}: ${time(duration)}${bars.length < rows.length ? ", among others" : ""}`
    );
  });
  canvas.addEventListener("pointerleave", hideTooltip);
  canvas.addEventListener("click", (event) =>
    timeline.show(rowAt(event).start_ns, rowAt(event).duration_ns)
  );
  return canvas;
}

/** @type {(run: import("./types.js").Run, timeline: Navigator) => HTMLElement | null} */
export function iterationCard(run, timeline) {
  const [loop] = rowsOf(run, "iterations");
  if (!loop) return null;
  const rows = rowsOf(run, "iterations_list").filter((row) => row.duration_ns !== null);
  const median = loop.p50_ns || loop.period_ns;
  /** @type {(kind: string, n: number, start: number, ns: number, words: string) => Node} */
  const entry = (kind, number, start, duration, words) => {
    const link = button(`#${number}`, () => timeline.show(start, duration), {
      class: `pill ${kind}`,
    });
    return el("li", "", link, el("b", "", time(duration)), el("span", "", words));
  };
  const typical = run.windows
    .filter(({ reason }) => reason === "representative" || reason === "slowest")
    .map(({ reason, iteration, start, end }) =>
      entry(reason, iteration, start, end - start, reason)
    );
  const slow = rowsOf(run, "iterations_slow")
    .slice(0, MOST_SLOW)
    .map((row) =>
      entry(
        "slow",
        row.iteration,
        row.start_ns,
        row.duration_ns,
        `slow: ${row.difference || "n/a"}`
      )
    );
  const words = [
    `median ${time(median)}`,
    typeof loop.spread === "number" && `spread ${percent(loop.spread)}`,
    loop.slow_count && `${grouped(loop.slow_count)} slow`,
    typeof loop.confidence === "number" && `confidence ${percent(loop.confidence)}`,
    loop.traced_count && `${grouped(loop.traced_count)} were traced`,
    rows.length < (loop.traced_count || loop.count) &&
      `the first ${grouped(rows.length)} are drawn`,
  ];
  return card(
    "Steps",
    rows.length && chart(rows, median, timeline),
    el("p", "note", words.filter(Boolean).join(" · ")),
    el("ul", "notable", ...typical, ...slow)
  );
}
