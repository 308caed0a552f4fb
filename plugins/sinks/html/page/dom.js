// The page is built from elements and text nodes alone, so no name can become markup.

/** @typedef {Node | string | null | undefined | false | 0} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string>} attributes or just the class
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, attributes, ...children) {
  const node = document.createElement(tag);
  const all = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(all)) {
    if (value) node.setAttribute(name, value);
  }
  fill(node, ...children);
  return node;
}

/** @type {(node: Element, ...children: Child[]) => void} */
export function fill(node, ...children) {
  node.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/** @type {(text: Child, action: () => void, attributes?: Record<string, string>) => HTMLElement} */
export function button(text, action, attributes = {}) {
  const node = el("button", { type: "button", ...attributes }, text);
  node.addEventListener("click", action);
  return node;
}

/** @type {(colour: string) => HTMLElement} */
export function swatch(colour) {
  return el("i", { class: "swatch", style: `background: ${colour}` });
}

/** @typedef {[string, string][]} Facts */

/** @type {(facts: Facts) => HTMLElement} */
export function factList(facts) {
  const pairs = facts.map(([key, value]) => el("div", "", el("dt", "", key), el("dd", "", value)));
  return el("dl", "facts", ...pairs);
}

/** @type {(colour: string, title: string, facts: Facts) => HTMLElement} */
export function sheet(colour, title, facts) {
  const heading = el("p", "sheet-title", swatch(colour), title || "(no name)");
  return el("div", "sheet", heading, factList(facts));
}

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export function card(title, ...children) {
  return el("div", "card", el("h3", "", title), ...children);
}

/**
 * Buttons of which one is pressed. Each choice is a value and its words.
 * @type {(label: string, choices: string[][], choose: (value: string) => void)
 *   => {node: HTMLElement, mark: (value: string) => void}}
 */
export function switcher(label, choices, choose) {
  const buttons = choices.map(([value, words]) => button(words, () => choose(value)));
  const node = el("div", { class: "switcher", role: "group", "aria-label": label }, ...buttons);
  /** @type {(value: string) => void} */
  const mark = (value) =>
    buttons.forEach((one, i) => one.setAttribute("aria-pressed", String(choices[i][0] === value)));
  return { node, mark };
}

/**
 * Text to be read whole and copied. If the browser refuses the clipboard, it is left selected.
 * @type {(text: string) => HTMLElement}
 */
export function copyable(text) {
  const code = el("code", "", text);
  const copy = button("Copy", async () => {
    /** @type {Selection} */ (getSelection()).selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(text);
      fill(copy, "Copied");
    } catch (_) {
      fill(copy, "Press Ctrl+C");
    }
  });
  return el("div", "copyable", code, copy);
}

/**
 * A fold whose content is made when it is first opened.
 * @type {(style: string, summary: Child[], make: () => Node) => HTMLElement}
 */
export function disclosure(style, summary, make) {
  const node = el("details", style, el("summary", "", ...summary));
  node.addEventListener("toggle", () => node.append(make()), { once: true });
  return node;
}

/**
 * Shows what `make` gives while the mouse is over the node.
 * @type {(node: HTMLElement, make: () => Child) => void}
 */
export function explain(node, make) {
  node.addEventListener("pointermove", (event) => showTooltip(event, make()));
  node.addEventListener("pointerleave", hideTooltip);
}

/**
 * Clears the canvas, and returns a context that draws in CSS pixels.
 * @type {(canvas: HTMLCanvasElement) => CanvasRenderingContext2D}
 */
export function freshContext(canvas) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  // Without ligatures, which would change how a name reads.
  Object.assign(context, { textBaseline: "middle", textRendering: "optimizeSpeed" });
  return context;
}

/**
 * Calls `draw` when the node's size or the theme changes.
 * @type {(node: Element, draw: () => void) => void}
 */
export function keepDrawn(node, draw) {
  new ResizeObserver(draw).observe(node);
  addEventListener("themechange", draw);
}

const tooltip = el("div", { class: "tooltip", role: "tooltip", hidden: "hidden" });

/** @type {(event: PointerEvent, content: Child) => void} */
export function showTooltip(event, content) {
  tooltip.hidden = !content || event.pointerType === "touch";
  if (tooltip.hidden) return;
  fill(tooltip, content);
  document.body.append(tooltip);
  const below = event.clientY + 18;
  const above = Math.max(event.clientY - tooltip.offsetHeight - 12, 0);
  const furthest = document.documentElement.clientWidth - tooltip.offsetWidth - 8;
  tooltip.style.left = `${Math.max(Math.min(event.clientX + 14, furthest), 0)}px`;
  tooltip.style.top = `${below + tooltip.offsetHeight < innerHeight ? below : above}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}
