// The mouse, touch and keys of a timeline.
import { hideTooltip, showTooltip } from "./dom.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */

export const KEY_HELP = [
  ["W S", "or Ctrl+wheel zoom"],
  ["A D", "or drag to move"],
  ["← → ↑ ↓", "choose an event"],
  ["Enter", "call ↔ command"],
  ["F", "zoom to it"],
  ["0", "whole run"],
  ["/", "search"],
];

/**
 * `move` gets the places of the press and of the pointer. `end` is told whether it moved.
 * @param {HTMLElement} node
 * @param {(from: number, to: number) => void} move
 * @param {(event: PointerEvent, moved: boolean) => void} end
 */
function onDrag(node, move, end) {
  /** @type {number | null} */
  let from = null;
  let moved = false;
  node.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    [from, moved] = [event.offsetX, false];
    node.setPointerCapture(event.pointerId);
  });
  node.addEventListener("pointermove", (event) => {
    if (from === null) return;
    moved = moved || Math.abs(event.offsetX - from) > 3;
    if (moved) move(from, event.offsetX);
  });
  node.addEventListener("pointerup", (event) => from !== null && end(event, moved));
  node.addEventListener("lostpointercapture", () => (from = null));
}

/** @type {(timeline: Timeline) => void} */
function bindLanes(timeline) {
  const { canvas } = timeline;
  /** @type {number | null} */
  let last = null;
  onDrag(
    canvas,
    (from, to) => {
      timeline.pan(((last === null ? from : last) - to) / (canvas.clientWidth - timeline.gutter));
      last = to;
    },
    (event, moved) => moved || timeline.select(timeline.itemAt(event.offsetX, event.offsetY))
  );
  canvas.addEventListener("pointerdown", () => (last = null));
  canvas.addEventListener("pointermove", (event) => {
    showTooltip(event, event.buttons ? null : timeline.hover(event.offsetX, event.offsetY));
  });
  canvas.addEventListener("pointerleave", () => {
    timeline.hover(-1, -1);
    hideTooltip();
  });
  canvas.addEventListener("dblclick", (event) => {
    if (timeline.selected) timeline.frame(timeline.selected);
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
  onDrag(
    overview,
    (from, to) => timeline.setView(timeAt(Math.min(from, to)), timeAt(Math.max(from, to))),
    (event, moved) =>
      moved || timeline.centre(timeAt(event.offsetX), timeline.view.to - timeline.view.from)
  );
}

/** @type {(timeline: Timeline) => void} */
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
    [["f"], () => timeline.selected && timeline.frame(timeline.selected)],
    [["/"], () => timeline.finder.input.focus()],
    [["escape"], () => timeline.clear()],
  ];
  timeline.scroller.addEventListener("keydown", (event) => {
    const found = actions.find(([keys]) => keys.includes(event.key.toLowerCase()));
    if (!found || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    hideTooltip();
    found[1]();
  });
}

/** @type {(timeline: Timeline) => void} */
export function bindControls(timeline) {
  bindLanes(timeline);
  bindOverview(timeline);
  bindKeys(timeline);
}
