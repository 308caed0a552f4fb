// What is drawn over the lanes: the chosen event and its links, and measured stretches.
import { time } from "./format.js";
import { linked, spanOf } from "./model.js";

/** @typedef {import("./types.js").Band} Band */
/** @typedef {import("./types.js").Item} Item */
/** @typedef {import("./types.js").Span} Span */
/** @typedef {import("./paint.js").Painter} Painter */

const MOST_LINKS = 200;

/**
 * A label around `x`, kept inside the lanes.
 * @type {(painter: Painter, words: string, x: number, y: number, colour: string) => void}
 */
function drawTag(painter, words, x, y, colour) {
  const width = painter.context.measureText(words).width + 12;
  const left = Math.max(Math.min(x - width / 2, painter.width - width), painter.gutter);
  painter.rectangle(painter.palette.get(colour), 1, left, y - 8, width, 16);
  painter.text(words, "card", left + 6, y, width + 12);
}

/**
 * What is out of view gets a dashed line to the edge and its distance, and no curve that would
 * seem to end on another event.
 * @type {(painter: Painter, item: Item, band: Band, other: Item) => void}
 */
function pointOffScreen(painter, item, band, other) {
  const { context } = painter;
  const distance = spanOf(other).from - spanOf(item).from;
  const noun = other.lane.family === "messages" ? "message" : other.lane.card ? "command" : "call";
  const words =
    distance < 0 ? `← ${noun} ${time(-distance)} earlier` : `${noun} ${time(distance)} later →`;
  const [edge, y] = [distance < 0 ? painter.gutter : painter.width, band.top - 1.5];
  context.setLineDash([3, 3]);
  context.beginPath();
  context.moveTo(painter.x(spanOf(item).from), y);
  context.lineTo(edge, y);
  context.stroke();
  context.setLineDash([]);
  drawTag(painter, words, edge, Math.max(y - 8, 8), "text");
}

/**
 * Outlines an event and those linked to it, with a line to each.
 * @type {(painter: Painter, item: Item, bandOf: (item: Item) => Band | undefined) => void}
 */
export function drawMark(painter, item, bandOf) {
  const { context, view } = painter;
  /** @type {(one: Item) => boolean} */
  const inView = (one) => spanOf(one).to >= view.from && spanOf(one).from <= view.to;
  /** @type {(one: Item, band: Band) => number} */
  const outline = (one, { top, height }) => {
    const left = painter.x(spanOf(one).from);
    context.strokeRect(left, top, Math.max(painter.x(spanOf(one).to) - left, 1), height);
    return left;
  };
  const own = bandOf(item);
  if (!own || !inView(item)) return;
  context.strokeStyle = painter.palette.get("text");
  context.lineWidth = 1.5;
  const x = outline(item, own);
  const others = linked(painter.run, item).slice(0, MOST_LINKS);
  context.lineWidth = 1;
  for (const other of others.filter(inView)) {
    const band = bandOf(other);
    if (!band) continue;
    const toX = outline(other, band);
    const [start, end] =
      band.top > own.top ? [own.top + own.height, band.top] : [own.top, band.top + band.height];
    context.beginPath();
    context.moveTo(x, start);
    context.bezierCurveTo(x, (start + end) / 2, toX, (start + end) / 2, toX, end);
    context.stroke();
  }
  const hidden = others.find((other) => !inView(other));
  if (hidden) pointOffScreen(painter, item, own, hidden);
}

/**
 * Shades a stretch over the canvas's whole height, and with `labelled` gives its length.
 * @type {(painter: Painter, span: Span, labelled: boolean) => void}
 */
export function drawStretch(painter, { from, to }, labelled) {
  const [left, right] = [painter.x(from), painter.x(to)];
  const colour = painter.palette.get("accent");
  if (to < painter.view.from || from > painter.view.to) return;
  painter.rectangle(colour, 0.13, left, 0, right - left, painter.height);
  for (const x of [left, right]) painter.rectangle(colour, 1, x - 0.5, 0, 1, painter.height);
  if (labelled) drawTag(painter, time(to - from), (left + right) / 2, 11, "accent");
}

/**
 * A bracket across the gap that is pointed at.
 * @type {(painter: Painter, band: Band, span: Span) => void}
 */
export function drawBracket(painter, { top, height }, { from, to }) {
  const [left, right] = [painter.x(from), painter.x(to)];
  const colour = painter.palette.get("muted");
  painter.rectangle(colour, 1, left, top + height / 2, right - left, 1);
  for (const x of [left, right - 1]) painter.rectangle(colour, 1, x, top + 4, 1, height - 7);
}
