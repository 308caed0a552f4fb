// Draws the lanes of a timeline. The work of a frame depends on its pixels, not on the events.
import { freshContext } from "./dom.js";
import { quantity, shortName } from "./format.js";
import { causesOfGap, unrecorded } from "./gaps.js";
import { gapLength } from "./inspect.js";
import { detailsOf, firstAbove, summarisedParts } from "./model.js";
import { Palette } from "./palette.js";

/** @typedef {import("./types.js").Band} Band */
/** @typedef {import("./types.js").Lane} Lane */
/** @typedef {import("./types.js").Item} Item */
/** @typedef {import("./types.js").Span} Span */

/** Narrower events are drawn together, as one column of pixels. */
const NARROWEST_BOX = 2;
const NARROWEST_CAUSE = 50;
const DIMMED = 0.16;
const MOST_BEHIND = 32;

export class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {import("./types.js").Run} run
   * @param {Span} view
   * @param {number} gutter the width left for titles
   */
  constructor(canvas, run, view, gutter) {
    this.context = freshContext(canvas);
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    this.run = run;
    this.view = view;
    this.gutter = gutter;
    this.nsPerPixel = (view.to - view.from) / Math.max(this.width - gutter, 1);
    this.palette = new Palette(run.labels);
    this.summarised = summarisedParts(run, view);
    /** @type {import("./types.js").Filter | null} */
    this.filter = null;
    /** A box keeps clear of the narrow events before it. */
    this.crowdedUntil = 0;
  }

  /** @param {number} ns */
  x(ns) {
    return Math.min(
      Math.max(this.gutter + (ns - this.view.from) / this.nsPerPixel, this.gutter),
      this.width
    );
  }

  /** @type {(colour: string, alpha: number, x: number, y: number, w: number, h: number) => void} */
  rectangle(colour, alpha, x, y, w, h) {
    this.context.fillStyle = colour;
    this.context.globalAlpha = alpha;
    this.context.fillRect(x, y, w, h);
    this.context.globalAlpha = 1;
  }

  /**
   * Cuts the text short to fit `room`.
   * @type {(text: string, colour: string, x: number, y: number, room: number) => void}
   */
  text(text, colour, x, y, room) {
    if (room < 22) return;
    let shown = text.slice(0, room / 3);
    for (let width; (width = this.context.measureText(shown).width) > room;) {
      shown = `${shown.slice(0, Math.min((shown.length * room) / width - 1, shown.length - 2))}…`;
    }
    this.context.fillStyle = this.palette.get(colour);
    this.context.fillText(shown, x, y + 0.5);
  }

  /**
   * Something happened in all of it, and the solid part is the share of time that it took.
   * @type {(band: Band, x: number, w: number, label: number, share: number, lit: boolean) => void}
   */
  column({ top, height }, x, w, label, share, lit) {
    const colour = this.palette.ofCategory(label);
    const solid = Math.max(Math.min(share, 1) * height, 1.5);
    const trace = this.run.labels[label].category === "idle" ? 0 : 0.38;
    this.rectangle(colour, lit ? trace : DIMMED / 2, x, top, w, height - solid);
    this.rectangle(colour, lit ? 1 : DIMMED, x, top + height - solid, w, solid);
  }

  /** @type {(band: Band, lane: Lane, index: number) => void} */
  box({ top, height }, lane, index) {
    const left = Math.max(
      this.x(lane.start[index]),
      this.x(lane.end[index - 1] || 0),
      this.crowdedUntil
    );
    const width = Math.max(this.x(lane.end[index]) - left, 0);
    const lit = !this.filter || this.filter.item(lane, index);
    const failed = detailsOf(this.run, { lane, index }).status;
    const colour = failed ? this.palette.get("slow") : this.palette.ofLabel(lane.label[index]);
    this.rectangle(colour, lit ? 1 : DIMMED, left, top, width - (width > 4 ? 1 : 0), height);
    if (width >= 30 && height > 10)
      this.text(
        this.caption(lane, index, width - 8),
        lit ? "on-span" : "faint",
        left + 4,
        top + height / 2,
        width - 8
      );
  }

  /**
   * A gap's length is written whole or not at all.
   * @type {(gap: Item, room: number) => string}
   */
  gapCaption(gap, room) {
    const length = gapLength(gap);
    const spare = room - this.context.measureText(length).width;
    if (spare < NARROWEST_CAUSE) return spare < 0 ? "" : length;
    return `${length} · ${causesOfGap(this.run, gap)[0].words}`;
  }

  /** @type {(lane: Lane, index: number, room: number) => string} */
  caption(lane, index, room) {
    const label = this.run.labels[lane.label[index]];
    if (lane.family === "idle") return this.gapCaption({ lane, index }, room);
    if (lane.family !== "iterations") return shortName(label);
    return `#${lane.value[index]}${label.category === "iteration" ? "" : `, ${label.category}`}`;
  }

  /**
   * Draws the narrow events that start in the same pixel as `first`. Returns the next event.
   * @type {(band: Band, lane: Lane, first: number) => number}
   */
  crowd(band, lane, first) {
    const left = Math.floor(this.x(lane.start[first]));
    const limit = this.view.from + (left + 1 - this.gutter) * this.nsPerPixel;
    let next = Math.max(firstAbove(lane.start, limit), first + 1);
    if (next > first + 1 && this.isWide(lane, next - 1)) next--;
    const busy = lane.busyBefore[next] - lane.busyBefore[first];
    let main = Math.min(firstAbove(lane.busyBefore, lane.busyBefore[first] + busy / 2), next) - 1;
    let lit = !this.filter;
    for (let i = first; this.filter && !lit && i < next; i++) {
      lit = this.filter.item(lane, i);
      main = lit ? i : main;
    }
    // A message, a timed event alone, or one that was searched for should be easy to see.
    const plain =
      lane.family === "messages" ||
      (busy && next === first + 1 && lane.family !== "idle") ||
      (this.filter && lit);
    const width = Math.max(Math.round(this.x(lane.end[next - 1])) - left, busy ? 1 : 2);
    const share = plain ? 1 : busy / this.nsPerPixel / width;
    this.column(band, left, width, lane.label[main], share, lit);
    this.crowdedUntil = left + width + 0.5;
    return next;
  }

  /** @type {(lane: Lane, index: number) => boolean} */
  isWide(lane, index) {
    return lane.end[index] - lane.start[index] >= NARROWEST_BOX * this.nsPerPixel;
  }

  /** @type {(band: Band, lane: Lane) => void} */
  spans(band, lane) {
    const level =
      lane.levels.find(({ binNs }) => binNs >= this.nsPerPixel) || lane.levels.slice(-1)[0];
    this.crowdedUntil = 0;
    for (const part of level ? this.summarised : []) {
      this.bins(band, level, part);
      if (level.binNs > 3 * this.nsPerPixel) this.hatch(band, part, "card");
    }
    for (let i = firstAbove(lane.end, this.view.from - 0.5); lane.start[i] <= this.view.to;) {
      if (this.isWide(lane, i)) this.box(band, lane, i++);
      else i = this.crowd(band, lane, i);
    }
  }

  /** @type {(band: Band, level: import("./types.js").Level, part: Span) => void} */
  bins(band, { binNs, busy, count, label }, { from, to }) {
    for (let bin = Math.floor(from / binNs); bin * binNs < to && bin < busy.length; bin++) {
      if (!count[bin] && !busy[bin]) continue;
      const left = Math.round(this.x(Math.max(bin * binNs, from)));
      const right = Math.round(this.x(Math.min((bin + 1) * binNs, to)));
      this.column(
        band,
        left,
        right - left,
        label[bin],
        busy[bin],
        !this.filter || this.filter.label(label[bin])
      );
    }
  }

  /**
   * Its scale is the whole run's. Returns its peak in view.
   * @type {(band: Band, lane: Lane) => number}
   */
  counter({ top, height }, lane) {
    let peak = -Infinity;
    const least = lane.low.reduce((a, b) => Math.min(a, b), 0);
    const most = lane.high.reduce((a, b) => Math.max(a, b), least);
    const bottom = top + height;
    /** @type {(value: number) => number} */
    const y = (value) =>
      bottom - 1 - ((value / 2 - least / 2) / (most / 2 - least / 2 || 1)) * (height - 2);
    const colour = this.palette.get("counter");
    for (
      let i = Math.max(firstAbove(lane.start, this.view.from) - 1, 0);
      lane.start[i] <= this.view.to;
    ) {
      const left = Math.floor(this.x(lane.start[i]));
      let [low, high] = [lane.low[i], lane.high[i]];
      while (lane.start[++i] <= this.view.to && this.x(lane.start[i]) < left + 1) {
        [low, high] = [Math.min(low, lane.low[i]), Math.max(high, lane.high[i])];
      }
      // A sample without an interval holds until the next.
      const until =
        lane.end[i - 1] > lane.start[i - 1] ? lane.end[i - 1] : lane.start[i] || this.run.end;
      if (until < this.view.from) continue;
      const width = Math.max(Math.floor(this.x(until)) - left, 1);
      peak = Math.max(peak, high);
      this.rectangle(colour, 0.11, left, y(low), width, bottom - y(low));
      this.rectangle(colour, 0.8, left, Math.round(y(high)), width, y(low) - y(high) + 1);
    }
    return peak;
  }

  /**
   * Returns the figure that stands beside its title.
   * @type {(band: Band) => string}
   */
  band(band) {
    const { top, height, lane } = band;
    if (band.kind === "heading")
      this.rectangle(this.palette.get("well"), 1, 0, top, this.width, height);
    // Work on other lanes shows as a strip, so that a fold or a hole does not look idle.
    for (const other of band.behind.slice(0, MOST_BEHIND))
      this.spans({ ...band, top: top + height - 4, height: 4 }, other);
    if (!lane) return "";
    if (lane.family === "counter") {
      const peak = this.counter(band, lane);
      return peak > -Infinity ? (lane.estimate ? "≈ " : "") + quantity(peak, lane.unit) : "";
    }
    for (const part of lane.family === "iterations" ? [] : unrecorded(this.run, lane))
      this.blank(band, part);
    this.spans(band, lane);
    return "";
  }

  /**
   * A stretch that was not recorded.
   * @type {(band: {top: number, height: number}, part: Span) => void}
   */
  blank(band, part) {
    const [left, right] = [this.x(part.from), this.x(part.to)];
    if (right - left < 1) return;
    this.hatch(band, part, "line");
    if (right - left > 84)
      this.text("not recorded", "muted", left + 5, band.top + band.height / 2, right - left - 8);
  }

  /**
   * Stripes, as over a summary once it is near enough to pass for events.
   * @type {(band: {top: number, height: number}, part: Span, colour: string) => void}
   */
  hatch({ top, height }, { from, to }, colour) {
    const region = new Path2D();
    const stripes = new Path2D();
    region.rect(this.x(from), top, this.x(to) - this.x(from), height);
    for (let x = this.x(from); x < this.x(to) + height; x += 7) {
      stripes.moveTo(x, top);
      stripes.lineTo(x - height, top + height);
    }
    this.context.save();
    this.context.clip(region);
    this.context.strokeStyle = this.palette.get(colour);
    this.context.lineWidth = 2.5;
    this.context.stroke(stripes);
    this.context.restore();
  }
}
