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

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export function card(title, ...children) {
  return el("div", "card", el("h3", "", title), ...children);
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

/** @type {(event: MouseEvent, content: Child) => void} */
export function showTooltip(event, content) {
  tooltip.hidden = !content;
  if (!content) return;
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
