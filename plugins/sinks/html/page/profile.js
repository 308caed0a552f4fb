// Time by call stack, in the whole run or in a stretch of it.
import { chargesWithin } from "./gaps.js";
import { detailsOf, eachWithin, entryOf, isQueue, rowsOf } from "./model.js";

/** @typedef {import("./types.js").Frame} Frame */
/** @typedef {import("./types.js").Measure} Measure */
/** @typedef {import("./types.js").Run} Run */
/** @typedef {import("./types.js").Span} Span */
/** @typedef {{frame: Frame | null, command: string | null, ns: number}} Cost */

/** @type {Record<Measure, {words: string, meaning: string, column: string, colour: string}>} */
export const MEASURES = {
  gpu: {
    words: "GPU time",
    meaning: "of kernels and copies",
    column: "launches",
    colour: "kernel",
  },
  wait: {
    words: "Waiting",
    meaning: "that the host was blocked on the GPU",
    column: "wait_ns",
    colour: "api",
  },
  idle: {
    words: "GPU idle",
    meaning: "that the GPU was idle",
    column: "idle_ns",
    colour: "throttle",
  },
  startup: {
    words: "Start-up",
    meaning: "that the GPU was idle in start-up",
    column: "startup_ns",
    colour: "host",
  },
};

/**
 * Those that were measured. A stretch's idle time includes any start-up.
 * @type {(run: Run, span: Span | null) => Measure[]}
 */
export function measuresOf(run, span) {
  const [row = {}] = rowsOf(run, "code");
  return /** @type {Measure[]} */ (Object.keys(MEASURES)).filter(
    (measure) => row[MEASURES[measure].column] !== null && !(span && measure === "startup")
  );
}

/** @type {(run: Run, measure: Measure) => Cost[]} */
function wholeCosts(run, measure) {
  return run.frames.flatMap((frame) => {
    if (!frame || !frame.costs[measure]) return [];
    const leaf = frame.place.kind === "command";
    return {
      frame: leaf ? frame.caller : frame,
      command: leaf ? frame.place.name : null,
      ns: frame.costs[measure],
    };
  });
}

/**
 * A call counts as waiting by the share that its stack's calls waited in the whole run.
 * @type {(run: Run, measure: Measure, span: Span) => Cost[]}
 */
function eventCosts(run, measure, span) {
  /** @type {Map<string, Cost>} */
  const costs = new Map();
  const gpu = measure === "gpu";
  for (const lane of run.lanes.filter((one) => one.family === "spans" && isQueue(one) === gpu)) {
    eachWithin(lane, span, (index, ns) => {
      const frame = run.frames[lane.frame[index]];
      const weight = gpu
        ? Number(detailsOf(run, { lane, index }).sample_weight || 1)
        : frame && frame.called && Math.min(frame.costs.wait / frame.called, 1);
      const command = run.labels[lane.label[index]].name;
      if (weight && ns)
        entryOf(costs, `${lane.frame[index]} ${lane.label[index]}`, () => ({
          frame,
          command,
          ns: 0,
        })).ns += weight * ns;
    });
  }
  return [...costs.values()];
}

/** @type {(run: Run, measure: Measure, span: Span | null) => Cost[]} */
export function costsOf(run, measure, span) {
  if (!span) return wholeCosts(run, measure);
  if (measure !== "idle") return eventCosts(run, measure, span);
  const lanes = run.lanes.filter((lane) => lane.family === "idle");
  return chargesWithin(run, lanes, span).map(({ frame, ns }) => ({
    frame: run.frames[frame],
    command: null,
    ns,
  }));
}
