// A run's timeline: what is in view and what is chosen.
import { bindControls } from "./controls.js";
import { button, el, fill, keepDrawn, swatch } from "./dom.js";
import { grouped, moment, time } from "./format.js";
import { describe, describeBin, links } from "./inspect.js";
import { linked, nearest, rowsOf, summarisedParts } from "./model.js";
import { Painter, layOut } from "./paint.js";
import { CATEGORIES, categoryColour } from "./palette.js";
import { activity, drawAxis, drawOverview, stretchName, ticks } from "./ruler.js";
import { Search } from "./search.js";

/** @typedef {import("./types.js").Item} Item */
/** @typedef {import("./types.js").Lane} Lane */

const NARROWEST_VIEW = 20;
/** Of the length of what is shown, on each side. The page holds a little more in full. */
const MARGIN = 1 / 16;
const REACH_PIXELS = 3;
const SAMPLED = `To keep to a budget, only a sample of the commands was timed. The others are faint
  marks at the time of their calls, and figures with ≈ are estimates.`;

/** @type {(run: import("./types.js").Run) => HTMLElement} */
function legend(run) {
  const present = new Set(
    run.labels.map(({ category }) => (CATEGORIES.has(category) ? category : "other"))
  );
  if (run.lanes.some((lane) => lane.family === "counter")) present.add("counter");
  const entries = [...CATEGORIES, ["other", "Other"]].filter(
    ([name, words]) => words && present.has(name)
  );
  return el(
    "p",
    "legend",
    ...entries.map(([name, words]) => el("span", "", swatch(categoryColour(name)), words))
  );
}

export class Timeline {
  /** @param {import("./types.js").Run} run */
  constructor(run) {
    this.run = run;
    this.view = { from: 0, to: run.end };
    this.bands = layOut(run.lanes);
    this.gutter = 0;
    /** @type {Item | null} */
    this.selected = null;
    /** @type {Item | null} */
    this.hovered = null;
    /** @type {number[]} */
    this.shares = [];
    this.pending = false;
    this.finder = new Search(
      run,
      () => this.redraw(),
      (item) => this.reveal(item),
      () => this.view.from
    );
    this.overview = el("canvas", {
      class: "overview",
      title: "Drag to choose a stretch of the run",
    });
    this.axis = el("canvas", run.summarised ? "axis tall" : "axis");
    this.canvas = el("canvas", "lanes");
    this.status = el("output", { class: "status", "aria-live": "off" });
    this.panel = el("div", { class: "chosen", "aria-live": "polite" });
    this.scroller = this.makeScroller();
    const frame = el("div", "frame", this.overview, this.axis, this.scroller);
    this.node = el(
      "div",
      "card timeline",
      this.makeToolbar(),
      frame,
      this.panel,
      legend(run),
      rowsOf(run, "tally").some((row) => row.estimate) && el("p", "note links", SAMPLED),
      this.makeNote()
    );
    bindControls(this);
    keepDrawn(this.scroller, () => this.draw());
  }

  makeScroller() {
    const height = this.bands.reduce((_, band) => band.top + band.height + 6, 40);
    const scroller = el(
      "div",
      {
        class: "scroller",
        tabindex: "0",
        role: "application",
        "aria-label": "Timeline",
        "aria-describedby": "keys",
      },
      el("div", { style: `height: ${height}px` }, this.canvas)
    );
    scroller.addEventListener("scroll", () => this.redraw());
    return scroller;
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

  makeNote() {
    const { summarised, records, held, windows } = this.run;
    if (held === records) return null;
    const places = windows.map((stretch) => {
      const whole = stretch.to >= stretch.end || stretch.reason === "start";
      const action = () =>
        this.show(stretch.start, Math.min(stretch.end, stretch.to) - stretch.start);
      return button((whole ? "" : "part of ") + stretchName(stretch), action, { class: "link" });
    });
    const words = summarised
      ? `Of ${grouped(records)} events this page holds ${grouped(held)} one by one, and a summary of
        the rest, whose bars show the share of time in use. Every event is there in:`
      : "Counters are summarised by their least, mean and greatest values, except in:";
    return el("p", "note links", words, ...places);
  }

  redraw() {
    if (!this.pending) requestAnimationFrame(() => this.draw());
    this.pending = true;
  }

  draw() {
    const { run, view, canvas, scroller } = this;
    this.pending = false;
    this.gutter = Math.round(Math.min(scroller.clientWidth / 4, 210));
    canvas.style.height = `${scroller.clientHeight}px`;
    this.overview.style.width = this.axis.style.width = `${scroller.clientWidth}px`;
    const whole = new Painter(this.overview, run, { from: 0, to: run.end }, this.gutter);
    if (this.shares.length !== whole.width - this.gutter) this.shares = activity(whole);
    drawOverview(whole, this.shares, view);
    drawAxis(new Painter(this.axis, run, view, this.gutter));
    this.drawLanes(new Painter(canvas, run, view, this.gutter));
  }

  /** @param {Painter} painter */
  drawLanes(painter) {
    const { scrollTop } = this.scroller;
    for (const tick of ticks(painter)) {
      painter.rectangle(
        painter.palette.get("line"),
        0.5,
        Math.round(painter.x(tick)),
        0,
        1,
        painter.height
      );
    }
    if (!this.bands.length)
      painter.text("No event was recorded here.", "muted", 10, 20, painter.width);
    painter.filter = this.finder.filter;
    painter.context.translate(0, -scrollTop);
    for (const band of this.bands) {
      if (band.top + band.height > scrollTop && band.top < scrollTop + painter.height)
        painter.band(band);
    }
    for (const item of [this.selected, this.hovered]) {
      if (item && item.lane.family !== "counter") painter.mark(item, (lane) => this.bandOf(lane));
    }
  }

  /** @param {Lane} lane */
  bandOf(lane) {
    return this.bands[this.bands.findIndex((band) => band.lane === lane)];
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
    this.redraw();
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
    const chosen = this.selected ? this.selected.lane.start[this.selected.index] : -1;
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

  /** @param {number} y */
  bandAt(y) {
    const depth = y + this.scroller.scrollTop;
    return y < 0
      ? undefined
      : this.bands.find(({ top, height }) => depth >= top && depth < top + height + 3);
  }

  /** @type {(x: number, y: number) => Item | null} */
  itemAt(x, y) {
    const band = this.bandAt(y);
    const ns = this.timeAt(x);
    const item = band && band.lane && x >= this.gutter ? nearest(band.lane, ns) : null;
    if (!item) return null;
    const { lane, index } = item;
    if (lane.family === "counter")
      return { lane, index: Math.max(index - Number(lane.start[index] > ns), 0) };
    const reach = this.timeAt(x + REACH_PIXELS) - ns;
    return ns > lane.start[index] - reach && ns < lane.end[index] + reach ? item : null;
  }

  /**
   * Returns what to say about the place.
   * @type {(x: number, y: number) => HTMLElement | string | null}
   */
  hover(x, y) {
    const band = this.bandAt(y);
    const ns = this.timeAt(x);
    this.hovered = this.itemAt(x, y);
    this.redraw();
    if (this.hovered) return describe(this.run, this.hovered);
    if (!band || !band.lane || x < this.gutter) return band ? band.title : null;
    const level = band.lane.levels.find(({ binNs }) => binNs >= this.timeAt(x + 1) - ns);
    const summarised = summarisedParts(this.run, { from: ns, to: ns + 1 }).length;
    return level && summarised ? describeBin(this.run, level, ns) : null;
  }

  /** @param {Item | null} item */
  select(item) {
    this.selected = item;
    /** @type {(other: Item) => void} */
    const follow = (other) => {
      this.reveal(other);
      this.scroller.focus({ preventScroll: true });
    };
    fill(this.panel, item && describe(this.run, item), item && links(this.run, item, follow));
    this.redraw();
  }

  clear() {
    this.select(null);
    this.finder.set("");
  }

  /**
   * Chooses the event, and moves as little as will let it be seen.
   * @param {Item} item
   */
  reveal(item) {
    const { from, to } = this.view;
    const [start, end] = [item.lane.start[item.index], item.lane.end[item.index]];
    const { top, height } = this.bandOf(item.lane);
    const { scrollTop, clientHeight } = this.scroller;
    const length = end > start ? Math.min(to - from, 500 * (end - start)) : to - from;
    if (length < to - from || end < from || start > to) this.centre(start, length);
    this.scroller.scrollTop = Math.max(
      Math.min(scrollTop, top - 4),
      top + height + 4 - clientHeight
    );
    this.select(item);
  }

  /** @param {Item} item */
  frame({ lane, index }) {
    const length = lane.end[index] - lane.start[index] || (this.view.to - this.view.from) / 8;
    this.setView(lane.start[index] - length * MARGIN, lane.start[index] + length * (1 + MARGIN));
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

  /** @param {number} direction */
  stepAcross(direction) {
    const { selected, view } = this;
    const lanes = this.run.lanes.filter((lane) => lane.start.length);
    const lane = lanes[selected ? lanes.indexOf(selected.lane) + direction : 0];
    const ns = selected
      ? Math.max(selected.lane.start[selected.index], view.from)
      : (view.from + view.to) / 2;
    const item = lane && nearest(lane, ns);
    if (item) this.reveal(item);
  }

  followLink() {
    const [other] = this.selected ? linked(this.run, this.selected) : [];
    if (other) this.reveal(other);
  }

  bringIntoSight() {
    this.node.scrollIntoView({ block: "nearest" });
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
    this.setView(start - length * MARGIN, start + length * (1 + MARGIN));
    this.bringIntoSight();
  }

  /** @param {string} text */
  search(text) {
    this.finder.set(text);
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
