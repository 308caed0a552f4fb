// Call stacks and the samples of threads: loading them, and naming their places.
import { button, disclosure, el } from "./dom.js";
import { counted } from "./format.js";
import { FRAME_FIELDS, SAMPLE_FIELDS } from "./types.js";

/** @typedef {import("./types.js").Frame} Frame */
/** @typedef {import("./types.js").Place} Place */
/** @typedef {import("./types.js").Navigator} Navigator */

/** @type {(kind: string, name: string) => Place} */
export const namedPlace = (kind, name) => ({ kind, name, file: "", line: 0, text: "" });

/** @type {(raw: import("./types.js").RawStacks) => (Frame | null)[]} */
export function loadFrames(raw) {
  const places = raw.places.map(([kind, name, file, line, text]) => ({
    kind,
    name,
    file,
    line,
    text,
  }));
  const operators = [null, ...raw.operators.map((name) => namedPlace("operator", name))];
  /** @type {(Frame | null)[]} */
  const frames = [null];
  for (let i = 0; i < raw.frames.length; i += FRAME_FIELDS) {
    const [caller, place, operator, gpu, wait, idle, startup, called] = raw.frames.slice(
      i,
      i + FRAME_FIELDS
    );
    frames.push({
      caller: frames[caller],
      place: places[place],
      operator: operators[operator],
      costs: { gpu, wait, idle, startup },
      called,
    });
  }
  return frames;
}

/** @type {(raw: import("./types.js").RawSamples) => Map<number, import("./types.js").Samples>} */
export function loadSamples({ all, states }) {
  const threads = new Map();
  for (let i = 0, start = 0; i < all.length; i += SAMPLE_FIELDS) {
    if (!threads.has(all[i]))
      threads.set(all[i], { start: [], end: [], weight: [], state: [], frame: [] });
    const samples = threads.get(all[i]);
    start += all[i + 1];
    samples.start.push(start);
    samples.end.push(start + Math.max(all[i + 2], 1));
    samples.weight.push(all[i + 3]);
    samples.state.push(states[all[i + 4]]);
    samples.frame.push(all[i + 5]);
  }
  return threads;
}

/**
 * Innermost first.
 * @type {(frame: Frame | null) => Place[]}
 */
export function placesOf(frame) {
  const places = [];
  for (let at = frame; at; at = at.caller) places.push(at.place);
  return places;
}

/**
 * Where a stack's time goes: its innermost frame of the user's, or else the best of a library's.
 * @type {(frame: Frame | null) => Place | undefined}
 */
export function siteOf(frame) {
  const places = placesOf(frame);
  const first = (/** @type {string} */ kind) => places.find((place) => place.kind === kind);
  return first("own") || first("script") || places[0];
}

/** @type {(path: string) => string} */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/**
 * "train.py:35", or else "solve (libfoo.so)".
 * @type {(place: Place) => string}
 */
export function placeName({ name, file, line }) {
  if (line) return `${baseName(file)}:${line}`;
  return file && !name.startsWith(baseName(file)) ? `${name} (${baseName(file)})` : name;
}

/** @type {(place: Place) => string} */
export const placeTitle = (place) =>
  place.line && place.name !== placeName(place)
    ? `${place.name} (${placeName(place)})`
    : placeName(place);

/**
 * A place and its text. It leads to the source view, if that has the file.
 * @type {(run: import("./types.js").Run, timeline: Navigator, words: string,
 *   at: {file?: string, line?: number, text?: string}) => HTMLElement}
 */
export function codeLine(run, timeline, words, { file = "", line = 0, text = "" }) {
  const shown = line > 0 && run.ownFiles.has(file);
  const place = shown
    ? button(words, () => timeline.showLine(file, line), { class: "link place", title: file })
    : el("span", { class: "place", title: file }, words);
  return el("span", "code-line", place, text && el("code", { title: text }, text));
}

/**
 * The user's own frames, with each run of others folded between them.
 * @type {(run: import("./types.js").Run, timeline: Navigator, frame: Frame) => HTMLElement}
 */
export function stackList(run, timeline, frame) {
  /** @type {Place[][]} */
  const runs = [];
  for (const place of placesOf(frame)) {
    const last = runs[runs.length - 1];
    if (last && place.kind !== "own" && last[0].kind !== "own") last.push(place);
    else runs.push([place]);
  }
  /** @type {(place: Place) => HTMLElement} */
  const line = (place) => el("div", "", codeLine(run, timeline, placeTitle(place), place));
  const items = runs.map((places) =>
    places.length === 1
      ? line(places[0])
      : disclosure("", [`${counted(places.length, "frame")} in libraries`], () =>
          el("div", "", ...places.map(line))
        )
  );
  return el("div", "frames", el("p", "note", "Call stack, innermost first"), ...items);
}
