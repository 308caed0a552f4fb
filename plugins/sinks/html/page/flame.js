// A flame graph, with callers above their callees. A click on a frame zooms to it.
import { button, el, explain, fill, hideTooltip, sheet } from "./dom.js";
import { percent, shortName, time } from "./format.js";
import { entryOf } from "./model.js";
import { namedPlace, placeTitle } from "./stacks.js";

/** @typedef {import("./types.js").Frame} Frame */
/** @typedef {import("./types.js").Place} Place */
/** @typedef {import("./profile.js").Cost} Cost */

/**
 * @typedef {object} Flame
 * @property {Place} place
 * @property {number} ns with its callees'
 * @property {Flame | null} caller
 * @property {Map<Place | string, Flame>} callees
 */

const FLAME_ROW = 21;
/** Of the graph's width. */
const NARROWEST_FLAME = 0.003;

/** In pixels. */
const NARROWEST_LABEL = 30;

const ELSEWHERE = namedPlace("script", "(outside your code)");
const NO_STACK = namedPlace("script", "(no stack)");

/** The kinds of frame that each level of detail shows. */
export const DETAIL_KINDS = new Map([
  ["own", ["own"]],
  ["script", ["own", "script"]],
  ["all", ["own", "script", "native"]],
]);

/** @type {(caller: Flame, place: Place) => Flame} */
function calleeOf(caller, place) {
  const key = place.kind === "command" ? place.name : place;
  return entryOf(caller.callees, key, () => ({ place, ns: 0, caller, callees: new Map() }));
}

/** @type {(flame: Flame) => Flame[]} */
const calleesOf = (flame) => [...flame.callees.values()].sort((a, b) => b.ns - a.ns);

export class FlameGraph {
  /** @param {(place: Place) => void} visit is told of a frame that was clicked */
  constructor(visit) {
    this.visit = visit;
    this.node = el("div", "flame");
    this.width = 0;
    this.kinds = ["own"];
    /** @type {Flame} */
    this.root = { place: namedPlace("root", "all"), ns: 0, caller: null, callees: new Map() };
    this.focus = this.root;
    /** @type {Map<Frame, Flame>} */
    this.known = new Map();
    /** @type {Set<Flame>} */
    this.lit = new Set();
  }

  /** @param {Frame | null} innermost */
  flameOfFrame(innermost) {
    const frames = [];
    let frame = innermost;
    for (; frame && !this.known.has(frame); frame = frame.caller) frames.push(frame);
    let flame = (frame && this.known.get(frame)) || this.root;
    for (const next of frames.reverse()) {
      if (this.kinds.includes(next.place.kind)) flame = calleeOf(flame, next.place);
      this.known.set(next, flame);
    }
    return flame;
  }

  /**
   * Hidden frames give way to their operator, or else to the innermost of them.
   * @param {Omit<Cost, "ns">} cost
   */
  flameOf({ frame, command }) {
    let flame = frame ? this.flameOfFrame(frame) : calleeOf(this.root, NO_STACK);
    if (flame === this.root) flame = calleeOf(flame, ELSEWHERE);
    if (frame && frame.operator && !this.kinds.includes("native"))
      flame = calleeOf(flame, frame.operator);
    else if (frame && command === null && flame.place !== frame.place)
      flame = calleeOf(flame, frame.place);
    return command === null ? flame : calleeOf(flame, namedPlace("command", command));
  }

  /** @type {(costs: Cost[], detail: string) => void} */
  build(costs, detail) {
    this.kinds = DETAIL_KINDS.get(detail) || [];
    this.focus = this.root = { ...this.root, ns: 0, callees: new Map() };
    this.known.clear();
    for (const cost of costs) {
      for (let /** @type {Flame | null} */ flame = this.flameOf(cost); flame; flame = flame.caller)
        flame.ns += cost.ns;
    }
  }

  /** The way down to the frame that is zoomed to: each step is a callee's rank by time. */
  path() {
    const ranks = [];
    for (let flame = this.focus; flame.caller; flame = flame.caller)
      ranks.unshift(calleesOf(flame.caller).indexOf(flame));
    return ranks.join();
  }

  /** @param {string} path */
  zoomTo(path) {
    this.focus = this.root;
    for (const rank of path ? path.split(",") : []) {
      const callee = calleesOf(this.focus)[Number(rank)];
      if (callee && callee.ns) this.focus = callee;
    }
    this.draw();
  }

  /**
   * Outlines the frames of one stack.
   * @param {Omit<Cost, "ns"> | null} cost
   */
  light(cost) {
    this.lit.clear();
    for (let flame = cost && this.flameOf(cost); flame; flame = flame.caller) this.lit.add(flame);
    this.draw();
  }

  /** @type {(flame: Flame, depth: number, left: number, width: number) => HTMLElement} */
  box(flame, depth, left, width) {
    const { place, ns } = flame;
    const title =
      place.kind === "command"
        ? shortName({ name: place.name, category: "kernel" })
        : placeTitle(place);
    const zoom = () => {
      this.focus = flame;
      hideTooltip();
      this.draw();
      this.visit(place);
      /** @type {HTMLElement} */ (this.node.querySelector(".focus")).focus({ preventScroll: true });
    };
    const node = button(el("span", "", title), zoom, {
      class: [
        place.kind,
        width * this.width < NARROWEST_LABEL && "bare",
        this.lit.has(flame) && "lit",
        flame === this.focus && "focus",
      ]
        .filter(Boolean)
        .join(" "),
      style: `top: ${depth * FLAME_ROW}px; left: ${100 * left}%; width: ${100 * width}%`,
      tabindex: width < 0.02 ? "-1" : "",
    });
    node.append(el("i", "", time(ns)), place.text ? el("code", "", place.text) : "");
    /** @type {import("./dom.js").Facts} */
    const facts = [
      ["time", `${time(ns)}, ${percent(ns, this.root.ns)}`],
      ["line", place.text],
      ["file", place.file],
    ];
    explain(node, () =>
      sheet(
        "var(--line)",
        title,
        facts.filter(([, value]) => value)
      )
    );
    return node;
  }

  draw() {
    const { focus } = this;
    this.width = this.node.clientWidth || innerWidth;
    const above = [];
    for (let flame = focus.caller; flame; flame = flame.caller) above.unshift(flame);
    const boxes = above.map((flame, depth) => this.box(flame, depth, 0, 1));
    const waiting = focus.ns ? [{ flame: focus, depth: above.length, left: 0 }] : [];
    let rows = 0;
    for (const next of waiting) {
      const { flame, depth } = next;
      let { left } = next;
      rows = Math.max(rows, depth + 1);
      boxes.push(this.box(flame, depth, left, flame.ns / focus.ns));
      for (const callee of calleesOf(flame)) {
        if (callee.ns >= NARROWEST_FLAME * focus.ns)
          waiting.push({ flame: callee, depth: depth + 1, left });
        left += callee.ns / focus.ns;
      }
    }
    fill(this.node, el("div", { style: `height: ${rows * FLAME_ROW}px` }, ...boxes));
  }
}
