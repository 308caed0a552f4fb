// The titles of a timeline's rows, with the buttons that fold and pin them. Only those on screen.
import { button, el, fill } from "./dom.js";

/** @typedef {import("./types.js").Band} Band */
/** @typedef {(set: "fold" | "pin" | "empty", key: string) => void} Toggle */

/** @type {(band: Band, toggle: Toggle) => import("./dom.js").Child[]} */
function gutterParts({ kind, title, fold, pin }, toggle) {
  if (kind === "empty") return [button(title, () => toggle("empty", fold), { class: "link" })];
  // On a narrow screen a title takes two lines.
  const pieces = title.split(/(?=_)/).flatMap((piece) => [piece, el("wbr", "")]);
  const words = el("span", { class: "clipped", title }, ...pieces);
  return [
    fold ? button(words, () => toggle("fold", fold), { class: "fold" }) : words,
    el("span", "peak"),
    pin &&
      button("", () => toggle("pin", pin), {
        class: "pin",
        "aria-label": `Pin ${title}`,
        title: "Pin to the top",
      }),
  ];
}

export class Gutter {
  /**
   * @param {import("./rows.js").Rows} rows
   * @param {Toggle} toggle
   */
  constructor(rows, toggle) {
    this.rows = rows;
    this.toggle = toggle;
    this.node = el("div", "gutter");
    /** @type {Map<string, HTMLElement>} */
    this.known = new Map();
  }

  /**
   * A title that stays keeps its element, and so the focus.
   * @type {(bands: Band[], width: number, peaks: Map<string, string>) => void}
   */
  update(bands, width, peaks) {
    const old = this.known;
    this.known = new Map();
    for (const band of bands) {
      const key = JSON.stringify([band.key, band.title, band.fold, band.pin]);
      const node = old.get(key) || el("div", `row ${band.kind}`, ...gutterParts(band, this.toggle));
      const { fold, pin } = this.rows.marked;
      this.known.set(key, node);
      node.style.cssText = `top: ${band.top}px; height: ${band.height}px`;
      if (band.lane) node.style.width = `${width}px`;
      node.classList.toggle("fixed", band.fixed);
      for (const one of node.querySelectorAll(".fold"))
        one.setAttribute("aria-expanded", String(!fold.has(band.fold)));
      for (const one of node.querySelectorAll(".pin"))
        one.setAttribute("aria-pressed", String(pin.has(band.pin)));
      for (const one of node.querySelectorAll(".peak")) fill(one, peaks.get(band.key));
    }
    const nodes = [...this.known.values()];
    const focused = /** @type {HTMLElement} */ (document.activeElement);
    const had = this.node.contains(focused);
    if (nodes.length === old.size && nodes.every((node, i) => this.node.children[i] === node))
      return;
    fill(this.node, ...nodes);
    const next = this.node.contains(focused) ? focused : this.node.closest("[tabindex]");
    if (had && next instanceof HTMLElement) next.focus({ preventScroll: true });
  }
}
