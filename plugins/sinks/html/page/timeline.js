// A run's timeline: what is in view and what is chosen.
import { rememberView } from "./address.js";
import { bindControls } from "./controls.js";
import { button, el, fill, keepDrawn } from "./dom.js";
import { moment, time } from "./format.js";
import { Gutter } from "./gutter.js";
import { describe, eventPanel } from "./inspect.js";
import { commandFor, stretchPanel } from "./measure.js";
import { eachWithin, isRecorded, linked, rowsOf, spanOf, summarisedParts } from "./model.js";
import { timelineNotes } from "./notes.js";
import { drawBracket, drawMark, drawStretch } from "./overlay.js";
import { Painter } from "./paint.js";
import { NO_TARGET, eventAcross } from "./pointing.js";
import { BAND_GAP, Rows, hasEvents } from "./rows.js";
import { activity, drawAxis, drawOverview, ticks } from "./ruler.js";
import { Search } from "./search.js";

/** @typedef {import("./types.js").Band} Band */
/** @typedef {import("./types.js").Item} Item */
/** @typedef {import("./types.js").Lane} Lane */
/** @typedef {import("./types.js").Span} Span */

const NARROWEST_VIEW = 20;
/** Of the length of what is shown, on each side. The page holds a little more in full. */
const MARGIN = 1 / 16;
/** Pinned rows scroll with the rest if they would take more of the height than this. */
const MOST_FIXED = 0.7;

export class Timeline {
  /** @param {import("./types.js").Run} run */
  constructor(run) {
    this.run = run;
    this.view = { from: 0, to: run.end };
    this.rows = new Rows(run.lanes);
    /** @type {Band[]} with their places on the canvas */
    this.onScreen = [];
    this.gutter = 0;
    /** @type {Item | null} */
    this.selected = null;
    /** @type {Span | null} */
    this.stretch = null;
    /** @type {Set<Lane>} those of the chosen event and its links, which always have a row */
    this.chosenLanes = new Set();
    /** The moment that Up and Down keep to. */
    this.anchor = 0;
    this.target = NO_TARGET;
    /** @type {(() => void)[]} told of each choice */
    this.followers = [];
    /** @type {(file: string, line: number) => void} the section of code sets it */
    this.showLine = () => undefined;
    /** @type {number[]} */
    this.shares = [];
    this.pending = false;
    this.seeking = false;
    this.finder = new Search(this);
    this.titles = new Gutter(this.rows, (set, key) => this.toggle(set, key));
    this.overview = el("canvas", { class: "overview", title: "Drag to zoom to a part of the run" });
    this.axis = el("canvas", run.summarised ? "axis tall" : "axis");
    this.canvas = el("canvas", "lanes");
    this.status = el("output", { class: "status", "aria-live": "off" });
    this.panel = el("div", { class: "chosen", "aria-live": "polite" });
    this.way = el("div", "way");
    this.screen = el("div", "screen", this.canvas, this.titles.node);
    this.sheet = el("div", "", this.screen);
    const access = { role: "application", "aria-label": "Timeline", "aria-describedby": "keys" };
    this.scroller = el("div", { class: "scroller", tabindex: "0", ...access }, this.sheet);
    this.scroller.addEventListener("scroll", () => this.redraw());
    const frame = el("div", "frame", this.overview, this.axis, this.scroller);
    this.desk = el("div", "desk", this.makeToolbar(), frame, this.way, this.panel);
    this.node = el("div", "card timeline", this.desk, ...timelineNotes(run, this));
    bindControls(this);
    keepDrawn(this.scroller, () => this.draw());
  }

  makeToolbar() {
    const zoom = el(
      "span",
      "joined",
      button("−", () => this.zoom(2), { "aria-label": "Zoom out" }),
      button("+", () => this.zoom(0.5), { "aria-label": "Zoom in" }),
      button("Whole run", () => this.setView(0, this.run.end))
    );
    return el("div", "toolbar", this.finder.node, this.status, zoom);
  }

  /** A row counts as empty only if it is for a step or so, lest rows come and go at every move. */
  layOut() {
    const [{ period_ns: reach = this.run.end / 8 } = {}] = rowsOf(this.run, "iterations");
    const { from, to } = this.view;
    const near = { from: Math.min(from, to - reach), to: Math.max(to, from + reach) };
    this.rows.layOut((lane) => this.chosenLanes.has(lane) || hasEvents(lane, near));
    this.sheet.style.height = `${Math.max(this.rows.height + BAND_GAP, 40)}px`;
  }

  changed() {
    const asks = !this.selected && !this.stretch && summarisedParts(this.run, this.view).length;
    const words = "This view has parts that are a summary. For a page with its events:";
    fill(this.way, asks && el("p", "note", words), asks && commandFor(this.run, this.view));
    this.layOut();
    this.redraw();
    rememberView("timeline");
  }

  redraw() {
    if (!this.pending) requestAnimationFrame(() => this.draw());
    this.pending = true;
  }

  draw() {
    const { run, view, canvas, scroller } = this;
    this.pending = false;
    if (this.seeking) this.scrollToChosen();
    this.gutter = Math.round(Math.min(scroller.clientWidth * 0.3, 220));
    this.screen.style.height = `${scroller.clientHeight}px`;
    this.overview.style.width = this.axis.style.width = `${scroller.clientWidth}px`;
    const whole = new Painter(this.overview, run, { from: 0, to: run.end }, this.gutter);
    if (this.shares.length !== whole.width - this.gutter) this.shares = activity(whole);
    drawOverview(whole, this.shares, view);
    const axis = new Painter(this.axis, run, view, this.gutter);
    drawAxis(axis);
    if (this.stretch) drawStretch(axis, this.stretch, true);
    const painter = new Painter(canvas, run, view, this.gutter);
    this.drawLanes(painter);
    this.drawChoice(painter);
  }

  /** The height of the rows that stay in place. */
  fixedHeight() {
    const { top = 0, height = 0 } = this.rows.bands.filter((band) => band.fixed).pop() || {};
    return top + height < MOST_FIXED * this.scroller.clientHeight ? top + height : 0;
  }

  /** @type {(band: Band, fixedHeight: number) => Band} */
  placed(band, fixedHeight) {
    return band.fixed && fixedHeight
      ? band
      : { ...band, fixed: false, top: band.top - this.scroller.scrollTop };
  }

  /** @param {Painter} painter */
  drawLanes(painter) {
    const fixedHeight = this.fixedHeight();
    const { palette, width, height } = painter;
    /** @type {Map<string, string>} */
    const peaks = new Map();
    this.onScreen = this.rows.bands
      .map((band) => this.placed(band, fixedHeight))
      .filter((band) => band.fixed || (band.top + band.height > fixedHeight && band.top < height));
    painter.filter = this.finder.filter;
    for (const tick of ticks(painter))
      painter.rectangle(palette.get("line"), 0.5, Math.round(painter.x(tick)), 0, 1, height);
    for (const fixed of [false, true]) {
      if (fixed && fixedHeight)
        painter.rectangle(palette.get("card"), 1, 0, 0, width, fixedHeight + 2);
      for (const band of this.onScreen.filter((one) => one.fixed === fixed))
        peaks.set(band.key, painter.band(band));
    }
    if (!this.rows.bands.length)
      painter.text("No event was recorded here.", "muted", 10, 20, width);
    this.titles.update(this.onScreen, this.gutter, peaks);
  }

  /** @param {Painter} painter */
  drawChoice(painter) {
    const fixedHeight = this.fixedHeight();
    /** @type {(item: {lane: Lane}) => Band | undefined} */
    const bandOf = ({ lane }) => {
      const band = this.rows.bands.find((one) => one.lane === lane);
      return band && this.placed(band, fixedHeight);
    };
    const { item: pointed, space } = this.target;
    const spaced = space && bandOf(space);
    if (this.stretch) drawStretch(painter, this.stretch, false);
    if (space && spaced) drawBracket(painter, spaced, space.span);
    for (const item of [this.selected, pointed]) {
      if (item && item.lane.family !== "counter") drawMark(painter, item, bandOf);
    }
  }

  /** @type {(from: number, to: number) => void} */
  setView(from, to) {
    const length = Math.min(Math.max(to - from, NARROWEST_VIEW), this.run.end);
    const start = Math.max(Math.min(from, this.run.end - length), 0);
    this.view = { from: start, to: start + length };
    const summary = summarisedParts(this.run, this.view).reduce(
      (sum, part) => sum + part.to - part.from,
      0
    );
    const full = this.run.summarised || this.run.held === this.run.records ? "event" : "span";
    const how = !summary
      ? `every ${full}`
      : summary > 0.99 * length
        ? "summary"
        : "partly a summary";
    this.status.textContent = `${time(length)} from ${moment(start, length / 100)} · ${how}`;
    Object.assign(this.status.dataset, this.view);
    this.changed();
  }

  /** @type {(ns: number, length: number) => void} */
  centre(ns, length) {
    this.setView(ns - length / 2, ns + length / 2);
  }

  /**
   * @param {number} factor
   * @param {number} [around]
   */
  zoom(factor, around) {
    const { from, to } = this.view;
    const chosen = this.selected ? spanOf(this.selected).from : -1;
    const middle = chosen > from && chosen < to ? chosen : (from + to) / 2;
    const fixed = around === undefined ? middle : around;
    const scale = Math.max(factor, NARROWEST_VIEW / (to - from));
    this.setView(fixed - (fixed - from) * scale, fixed + (to - fixed) * scale);
  }

  /** @param {number} share of the view's length */
  pan(share) {
    const { from, to } = this.view;
    this.setView(from + share * (to - from), to + share * (to - from));
  }

  /** @param {number} x */
  timeAt(x) {
    const { from, to } = this.view;
    return from + ((x - this.gutter) / (this.canvas.clientWidth - this.gutter)) * (to - from);
  }

  /** @param {import("./pointing.js").Target} target */
  point(target) {
    this.target = target;
    this.redraw();
  }

  /** @type {import("./gutter.js").Toggle} */
  toggle(set, key) {
    if (!this.rows.marked[set].delete(key)) this.rows.marked[set].add(key);
    this.changed();
  }

  pinChosen() {
    const home = this.selected && this.rows.homeOf(this.selected.lane);
    if (home) this.toggle("pin", home.track.key);
  }

  /**
   * Shows a stretch while it is still being dragged out.
   * @param {Span} span
   */
  sweep({ from, to }) {
    this.stretch = { from: Math.round(from), to: Math.round(to) };
    this.redraw();
  }

  /**
   * Chooses an event, a stretch, or nothing.
   * @type {(item: Item | null, stretch?: Span | null) => void}
   */
  choose(item, stretch = null) {
    const { from, to } = this.view;
    const focused = this.panel.contains(document.activeElement);
    this.selected = item;
    this.stretch = stretch && stretch.to > stretch.from ? stretch : null;
    this.chosenLanes = new Set(
      (item ? [item, ...linked(this.run, item)] : []).map(({ lane }) => lane)
    );
    if (item) this.anchor = (Math.max(spanOf(item).from, from) + Math.min(spanOf(item).to, to)) / 2;
    fill(this.panel, ...this.describeChoice());
    if (focused) this.scroller.focus({ preventScroll: true });
    this.seeking = true;
    this.finder.tell();
    this.changed();
    for (const follow of this.followers) follow();
  }

  /** @returns {import("./dom.js").Child[]} */
  describeChoice() {
    const { selected: item, stretch } = this;
    const close = button("×", () => this.choose(null), {
      class: "close",
      "aria-label": "Clear the selection",
    });
    if (!item) return stretch ? [...stretchPanel(this, stretch), close] : [];
    if (item.lane.family !== "iterations") return [...eventPanel(this, item), close];
    return [...stretchPanel(this, spanOf(item), describe(this.run, item)), close];
  }

  /** The chosen event or stretch. */
  chosenSpan() {
    return this.selected ? spanOf(this.selected) : this.stretch;
  }

  /** The stretch that other sections keep to: a measured one, a step or a gap. */
  focusSpan() {
    return this.selected && isRecorded(this.selected.lane) ? null : this.chosenSpan();
  }

  /** The panel takes room from the lanes, and may lie over them at the window's lower edge. */
  scrollToChosen() {
    const { scroller, selected } = this;
    const band = selected && this.rows.bands.find(({ lane }) => lane === selected.lane);
    this.seeking = false;
    if (!band) return;
    const lowest = band.top + band.height + BAND_GAP - scroller.clientHeight;
    const highest = band.top - this.fixedHeight() - BAND_GAP;
    if (this.placed(band, this.fixedHeight()) !== band)
      scroller.scrollTop = Math.max(Math.min(scroller.scrollTop, highest), lowest);
    const bottom =
      scroller.getBoundingClientRect().top +
      this.placed(band, this.fixedHeight()).top +
      band.height;
    if (
      this.node.contains(document.activeElement) &&
      bottom > this.panel.getBoundingClientRect().top
    )
      this.desk.scrollIntoView({ block: "nearest" });
  }

  clear() {
    this.choose(null);
    this.finder.set("");
  }

  /**
   * Chooses the event, and moves as little as will let it be seen.
   * @param {Item} item
   */
  reveal(item) {
    const { from, to } = this.view;
    const { from: start, to: end } = spanOf(item);
    const length = end > start ? Math.min(to - from, 500 * (end - start)) : to - from;
    if (length < to - from || end < from || start > to) this.centre(start, length);
    this.rows.unfold(item.lane);
    this.choose(item);
  }

  /** @param {Span} span */
  frameSpan({ from, to }) {
    const length = to - from || (this.view.to - this.view.from) / 8;
    this.setView(from - length * MARGIN, from + length * (1 + MARGIN));
  }

  frameChoice() {
    const span = this.chosenSpan();
    if (span) this.frameSpan(span);
  }

  /** @param {number} direction */
  stepAlong(direction) {
    if (!this.selected) return this.stepAcross(1);
    const { lane, index } = this.selected;
    return this.reveal({
      lane,
      index: Math.min(Math.max(index + direction, 0), lane.start.length - 1),
    });
  }

  /**
   * Keeps to one moment, and leaves the view alone.
   * @param {number} direction
   */
  stepAcross(direction) {
    const { selected, view, anchor } = this;
    const ns =
      selected && anchor >= view.from && anchor <= view.to ? anchor : (view.from + view.to) / 2;
    const item = eventAcross(this, direction, ns);
    if (item) this.choose(item);
    this.anchor = ns;
  }

  followLink() {
    const [other] = this.selected ? linked(this.run, this.selected) : [];
    if (other) this.reveal(other);
  }

  bringIntoSight() {
    this.desk.scrollIntoView({ block: "nearest" });
    this.scroller.focus({ preventScroll: true });
  }

  /**
   * Goes to a place, and chooses the first event there that has the name.
   * @param {number} start
   * @param {number} duration
   * @param {string} [name]
   */
  show(start, duration, name) {
    const length = duration || this.view.to - this.view.from;
    const named = this.run.lanes.flatMap((lane) => {
      const index = lane.label.findIndex(
        (label, i) =>
          lane.start[i] >= start &&
          lane.family !== "counter" &&
          this.run.labels[label].name === name
      );
      return lane.start[index] <= start + length ? [{ lane, index }] : [];
    });
    this.clear();
    if (named.length)
      this.reveal(named.reduce((a, b) => (b.lane.start[b.index] < a.lane.start[a.index] ? b : a)));
    this.frameSpan({ from: start, to: start + length });
    this.bringIntoSight();
  }

  /** Chooses the gap that fills over half of the view, if there is one. */
  chooseGap() {
    const { view } = this;
    for (const lane of this.run.lanes.filter(({ family }) => family === "idle")) {
      eachWithin(lane, view, (index, ns) => {
        if (2 * ns <= view.to - view.from) return;
        this.rows.unfold(lane);
        this.choose({ lane, index });
      });
    }
  }

  /** @type {(name: string, category: string, symbol?: string) => void} */
  find(name, category, symbol = "") {
    this.choose(null);
    this.finder.set(name, category, symbol);
    this.finder.step(1);
    this.bringIntoSight();
  }

  /** What it opens on: the representative iteration, or else all. */
  firstView() {
    const stretch = this.run.windows.find(({ reason }) => reason === "representative");
    if (!stretch) return { from: 0, to: this.run.end };
    const margin = (stretch.end - stretch.start) * MARGIN;
    return { from: stretch.start - margin, to: stretch.end + margin };
  }
}
