// The mouse, touch and keys of a timeline.
import { holdAddress } from "./address.js";
import { hideTooltip, showTooltip } from "./dom.js";
import { NO_TARGET, targetAt } from "./pointing.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */

export const KEY_HELP = [
  ["Drag", "measure"],
  ["W S", "or Ctrl+wheel zoom"],
  ["A D", "or Shift+drag move"],
  ["← → ↑ ↓", "choose an event"],
  ["Enter", "call ↔ command"],
  ["F", "zoom to it"],
  ["M", "measure it"],
  ["P", "pin its row"],
  ["0", "whole run"],
  ["/", "search"],
];

/**
 * `begin` gets the press, and returns what is told of each place that the pointer is dragged to.
 * `end` is told whether it moved.
 * @param {HTMLElement} node
 * @param {(press: PointerEvent) => (x: number) => void} begin
 * @param {(event: PointerEvent, moved: boolean) => void} end
 */
function onDrag(node, begin, end) {
  /** @type {{from: number, move: (x: number) => void, moved: boolean} | null} */
  let drag = null;
  node.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    drag = { from: event.offsetX, move: begin(event), moved: false };
    node.setPointerCapture(event.pointerId);
    holdAddress(true);
  });
  node.addEventListener("pointermove", (event) => {
    if (!drag) return;
    drag.moved = drag.moved || Math.abs(event.offsetX - drag.from) > 3;
    if (drag.moved) drag.move(event.offsetX);
  });
  node.addEventListener("pointerup", (event) => drag && end(event, drag.moved));
  node.addEventListener("lostpointercapture", () => {
    drag = null;
    holdAddress(false);
  });
}

/**
 * A mouse measures on the lanes, and moves the axis. A finger does the reverse.
 * @type {(timeline: Timeline, node: HTMLElement, click: (event: PointerEvent) => void) => void}
 */
function bindDrag(timeline, node, click) {
  let measuring = false;
  /** @type {(press: PointerEvent) => (x: number) => void} */
  const begin = (press) => {
    const anchor = timeline.timeAt(Math.max(press.offsetX, timeline.gutter));
    const start = press.offsetX;
    const { from, to } = timeline.view;
    measuring = !press.shiftKey && (press.pointerType === "touch") === (node === timeline.axis);
    return (x) => {
      const shift = ((start - x) / (node.clientWidth - timeline.gutter)) * (to - from);
      const ns = Math.min(Math.max(timeline.timeAt(x), from), to);
      if (measuring) timeline.sweep({ from: Math.min(anchor, ns), to: Math.max(anchor, ns) });
      else timeline.setView(from + shift, to + shift);
    };
  };
  onDrag(node, begin, (event, moved) => {
    timeline.scroller.focus({ preventScroll: true });
    if (!moved) click(event);
    else if (measuring) timeline.choose(null, timeline.stretch);
  });
}

/** @type {(timeline: Timeline) => void} */
function bindLanes(timeline) {
  const { canvas } = timeline;
  bindDrag(timeline, timeline.axis, () => undefined);
  bindDrag(timeline, canvas, (event) =>
    timeline.choose(targetAt(timeline, event.offsetX, event.offsetY).item)
  );
  canvas.addEventListener("pointermove", (event) => {
    const target = event.buttons ? NO_TARGET : targetAt(timeline, event.offsetX, event.offsetY);
    timeline.point(target);
    showTooltip(event, target.tell());
  });
  canvas.addEventListener("pointerleave", () => {
    timeline.point(NO_TARGET);
    hideTooltip();
  });
  canvas.addEventListener("dblclick", (event) => {
    if (timeline.selected) timeline.frameChoice();
    else timeline.zoom(0.25, timeline.timeAt(event.offsetX));
  });
  // The plain wheel is left to scroll the page.
  canvas.addEventListener("wheel", (event) => {
    const unit = event.deltaMode ? 30 : 1;
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) {
      const notch = Math.max(Math.min(event.deltaY * unit, 40), -40);
      timeline.zoom(Math.exp(notch / 100), timeline.timeAt(event.offsetX));
    } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
      timeline.pan((sideways * unit) / canvas.clientWidth);
    } else {
      return;
    }
    hideTooltip();
    event.preventDefault();
  });
}

/** @type {(timeline: Timeline) => void} */
function bindOverview(timeline) {
  const { overview, run } = timeline;
  /** @type {(x: number) => number} */
  const timeAt = (x) =>
    (Math.max(x - timeline.gutter, 0) / (overview.clientWidth - timeline.gutter)) * run.end;
  /** @type {(press: PointerEvent) => (x: number) => void} */
  const begin = (press) => {
    const from = press.offsetX;
    return (to) => timeline.setView(timeAt(Math.min(from, to)), timeAt(Math.max(from, to)));
  };
  onDrag(overview, begin, (event, moved) => {
    timeline.scroller.focus({ preventScroll: true });
    if (!moved) timeline.centre(timeAt(event.offsetX), timeline.view.to - timeline.view.from);
  });
}

/**
 * The keys work wherever the focus is in the timeline's card, but for text fields.
 * @type {(timeline: Timeline) => void}
 */
function bindKeys(timeline) {
  /** @type {[string[], () => void][]} */
  const actions = [
    [["w", "+", "="], () => timeline.zoom(1 / 1.5)],
    [["s", "-"], () => timeline.zoom(1.5)],
    [["a"], () => timeline.pan(-0.15)],
    [["d"], () => timeline.pan(0.15)],
    [["0", "home"], () => timeline.setView(0, timeline.run.end)],
    [["arrowleft"], () => timeline.stepAlong(-1)],
    [["arrowright"], () => timeline.stepAlong(1)],
    [["arrowup"], () => timeline.stepAcross(-1)],
    [["arrowdown"], () => timeline.stepAcross(1)],
    [["enter"], () => timeline.followLink()],
    [["f"], () => timeline.frameChoice()],
    [["m"], () => timeline.choose(null, timeline.chosenSpan() || timeline.view)],
    [["p"], () => timeline.pinChosen()],
    [["/"], () => timeline.finder.input.focus()],
    [["escape"], () => timeline.clear()],
  ];
  timeline.node.addEventListener("keydown", (event) => {
    const found = actions.find(([keys]) => keys.includes(event.key.toLowerCase()));
    const taken =
      event.target instanceof HTMLInputElement ||
      (event.key === "Enter" && event.target !== timeline.scroller);
    if (!found || taken || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    hideTooltip();
    timeline.scroller.focus({ preventScroll: true });
    found[1]();
  });
}

/** @type {(timeline: Timeline) => void} */
export function bindControls(timeline) {
  bindLanes(timeline);
  bindOverview(timeline);
  bindKeys(timeline);
}
