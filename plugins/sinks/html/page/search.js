// Finds events by a part of their name, or of a message's text.
import { button, el } from "./dom.js";
import { counted, grouped, shortName } from "./format.js";

/** @typedef {import("./types.js").Item} Item */

export class Search {
  /**
   * @param {import("./types.js").Run} run
   * @param {() => void} changed
   * @param {(item: Item) => void} choose
   * @param {() => number} origin the time from which to look for the first match
   */
  constructor(run, changed, choose, origin) {
    this.run = run;
    this.changed = changed;
    this.choose = choose;
    this.origin = origin;
    /** @type {import("./types.js").Filter | null} */
    this.filter = null;
    /** @type {Item[]} */
    this.matches = [];
    this.place = -1;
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
    });
  }

  /** @type {(wanted: string) => import("./types.js").Filter} */
  makeFilter(wanted) {
    /** @type {(text: unknown) => boolean} */
    const has = (text) => typeof text === "string" && text.toLowerCase().includes(wanted);
    const labels = this.run.labels.map((label) => has(label.name) || has(shortName(label)));
    const texts = this.run.details.map((details) => has(details.text));
    return {
      label: (number) => labels[number],
      item: (lane, i) =>
        labels[lane.label[i]] || (lane.family === "messages" && texts[lane.value[i]]),
    };
  }

  /** @param {string} text */
  set(text) {
    // An input drops line breaks, so the text is not read back from it.
    if (this.input.value !== text) this.input.value = text;
    const filter = text.trim() ? this.makeFilter(text.trim().toLowerCase()) : null;
    this.filter = filter;
    this.matches = [];
    this.place = -1;
    for (const lane of this.run.lanes) {
      if (!filter || lane.family === "counter") continue;
      lane.start.forEach(
        (_, index) => filter.item(lane, index) && this.matches.push({ lane, index })
      );
    }
    this.matches.sort((a, b) => a.lane.start[a.index] - b.lane.start[b.index]);
    this.tell();
    this.changed();
  }

  /** @param {number} direction */
  step(direction) {
    const { matches } = this;
    if (!matches.length) return;
    if (this.place < 0) {
      const origin = this.origin();
      const ahead = matches.findIndex(({ lane, index }) => lane.start[index] >= origin);
      this.place = Math.max(ahead, 0) - Number(direction > 0);
    }
    this.place = (this.place + direction + matches.length) % matches.length;
    this.tell();
    this.choose(matches[this.place]);
  }

  tell() {
    const { length } = this.matches;
    const total = `${grouped(length)} match${length === 1 ? "" : "es"}`;
    const where = this.run.summarised ? " outside the summary" : "";
    const { leftOut = 0 } = this.run.tables.get("messages") || {};
    const unread = leftOut ? `; the page lacks the text of ${counted(leftOut, "message")}` : "";
    const place = this.place < 0 ? "" : `${grouped(this.place + 1)} of `;
    this.count.textContent = this.filter ? place + total + where + unread : "";
    this.steps.hidden = !length;
  }
}
