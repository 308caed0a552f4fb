// Finds events by a part of their name or of a message's text, or else by their exact label.
import { button, el } from "./dom.js";
import { counted, grouped, shortName } from "./format.js";
import { firstAbove, spanOf } from "./model.js";

/** @typedef {import("./types.js").Item} Item */
/** @typedef {import("./types.js").Filter} Filter */
/** @typedef {{text: string, category: string, symbol: string}} Query exact if it has a category */

/** @type {(run: import("./types.js").Run, query: Query) => Filter} */
function exactFilter(run, { text, category, symbol }) {
  const labels = run.labels.map((label) => label.name === text && label.category === category);
  const symbols = run.details.map((details) => details.symbol === symbol);
  return {
    label: (number) => labels[number],
    item: (lane, i) => labels[lane.label[i]] && (!symbol || symbols[lane.value[i]]),
  };
}

/** @type {(run: import("./types.js").Run, wanted: string) => Filter} */
function textFilter(run, wanted) {
  /** @type {(text: unknown) => boolean} */
  const has = (text) => typeof text === "string" && text.toLowerCase().includes(wanted);
  const labels = run.labels.map(
    (label) => label.category !== "idle" && (has(label.name) || has(shortName(label)))
  );
  const texts = run.details.map((details) => has(details.text));
  return {
    label: (number) => labels[number],
    item: (lane, i) =>
      labels[lane.label[i]] || (lane.family === "messages" && texts[lane.value[i]]),
  };
}

export class Search {
  /** @param {import("./timeline.js").Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    /** @type {Query} */
    this.query = { text: "", category: "", symbol: "" };
    /** @type {Filter | null} */
    this.filter = null;
    /** @type {Item[]} */
    this.matches = [];
    this.input = el("input", {
      type: "search",
      placeholder: "Search names and messages",
      "aria-label": "Search the timeline",
    });
    this.count = el("output", "matches");
    this.steps = el(
      "span",
      { class: "joined", hidden: "hidden" },
      button("‹", () => this.step(-1), { "aria-label": "Previous match" }),
      button("›", () => this.step(1), { "aria-label": "Next match" })
    );
    this.node = el("div", { class: "search", role: "search" }, this.input, this.steps, this.count);
    this.input.addEventListener("input", () => this.set(this.input.value));
    this.input.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.step(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") timeline.scroller.focus({ preventScroll: true });
    });
  }

  /** @type {(text: string, category?: string, symbol?: string) => void} */
  set(text, category = "", symbol = "") {
    const { run } = this.timeline;
    const wanted = text.trim().toLowerCase();
    // An input drops line breaks, so the text is not read back from it.
    if (this.input.value !== text) this.input.value = text;
    this.query = { text, category, symbol };
    const filter = category
      ? exactFilter(run, this.query)
      : wanted
        ? textFilter(run, wanted)
        : null;
    this.filter = filter;
    this.matches = [];
    for (const lane of run.lanes) {
      if (!filter || lane.family === "counter") continue;
      lane.start.forEach(
        (_, index) => filter.item(lane, index) && this.matches.push({ lane, index })
      );
    }
    this.matches.sort((a, b) => a.lane.start[a.index] - b.lane.start[b.index]);
    this.tell();
    this.timeline.changed();
  }

  /** Of the chosen event among the matches, or -1. */
  place() {
    const { selected } = this.timeline;
    return selected
      ? this.matches.findIndex(
          ({ lane, index }) => lane === selected.lane && index === selected.index
        )
      : -1;
  }

  /**
   * Goes on from the chosen event if that is in view, and otherwise from the view's edge.
   * @param {number} direction
   */
  step(direction) {
    const { matches } = this;
    const { selected, view } = this.timeline;
    if (!matches.length) return;
    const seen = selected && spanOf(selected).to >= view.from && spanOf(selected).from <= view.to;
    const edge = direction > 0 ? view.from : view.to;
    const origin = selected && seen ? Math.max(spanOf(selected).from, view.from) : edge;
    const ahead = firstAbove(
      matches.map((match) => spanOf(match).from),
      origin - 0.5
    );
    const next =
      seen && this.place() >= 0 ? this.place() + direction : ahead - Number(direction < 0);
    this.timeline.reveal(matches[(next + matches.length) % matches.length]);
  }

  tell() {
    const { run } = this.timeline;
    const { length } = this.matches;
    const { category, symbol } = this.query;
    const total = `${grouped(length)} match${length === 1 ? "" : "es"}`;
    const exactly = category
      ? ` of ${symbol ? "this one kernel" : `this name in ${category}`}`
      : "";
    const where = run.summarised ? " outside the summary" : "";
    const { leftOut = 0 } = run.tables.get("messages") || {};
    const unread =
      leftOut && !category ? `; the page lacks the text of ${counted(leftOut, "message")}` : "";
    const place = this.place() < 0 ? "" : `${grouped(this.place() + 1)} of `;
    this.count.textContent = this.filter ? place + total + exactly + where + unread : "";
    this.steps.hidden = !length;
  }
}
