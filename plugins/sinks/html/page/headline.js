// The first sentence of the page: how much the GPU idles, and why.
import { el } from "./dom.js";
import { grouped, percent, time } from "./format.js";
import { rowsOf } from "./model.js";
import { codeLine } from "./stacks.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./types.js").Row} Row */
/** @typedef {import("./types.js").Run} Run */
/** @typedef {import("./types.js").Navigator} Navigator */

/** Of a device's time: column, words and colour. The last two are for unknown causes. */
export const PARTS = [
  ["busy_ns", "GPU busy", "kernel"],
  ["launch_ns", "Idle: launch latency", "d2d"],
  ["call_ns", "Idle: in runtime calls", "api"],
  ["build_ns", "Idle: building programs", "d2h"],
  ["range_ns", "Idle: in marked ranges", "h2d"],
  ["host_ns", "Idle: in the program's own code", "idle"],
  ["idle_ns", "Idle", "idle"],
  ["rest_ns", "Idle, or work that the cuts leave out", "idle"],
];

/** @type {(row: Row) => number} */
export const wholeOf = (row) => PARTS.reduce((sum, [key]) => sum + (row[key] || 0), 0);
/** @type {(row: Row) => string} */
const busyShare = (row) => (row.estimate ? "about " : "") + percent(row.busy_ns, wholeOf(row));

/** @type {(rows: Row[]) => Row[]} */
export const busiestFirst = (rows) =>
  rows.filter((row) => row.busy_ns).sort((a, b) => b.busy_ns - a.busy_ns);

/**
 * A row for each device whose time was measured, with the causes of its idling if they are known.
 * @type {(run: Run) => Row[]}
 */
export function splits(run) {
  const [{ window_ns: whole }] = rowsOf(run, "run");
  const causes = busiestFirst(rowsOf(run, "idle"));
  return busiestFirst(rowsOf(run, "devices")).map(
    (device) =>
      causes.find(({ host, key }) => host === device.host && key === device.key) || {
        ...device,
        rest_ns: device.idle_ns === null ? Math.max(whole - device.busy_ns, 0) : 0,
      }
  );
}

/** Below this share of idle time, the headline says that the GPU is busy. */
const NOTABLE_IDLE = 0.15;

/** The findings that explain idle time. */
const IDLE_FINDINGS = new Map([
  ["starved-input", "waiting for its input"],
  ["page-migration", "because page faults move managed memory"],
  ["hidden-wait", "because the host waits for it before launching more"],
  ["sync-every-launch", "because the host waits for it after every launch"],
  ["host-bound", "because the host falls behind"],
  ["tiny-kernels", "because its kernels are shorter than their launches"],
  ["small-transfers", "between many small transfers"],
  ["repeated-build", "while the host builds programs again"],
]);

/** Without a finding or a line, the largest column of `idle` is the cause. */
const IDLE_COLUMNS = new Map([
  ["host_ns", "while the host runs the program's own code"],
  ["range_ns", "while the host is in marked ranges"],
  ["call_ns", "while the host is in runtime calls"],
  ["build_ns", "while the host builds programs"],
  ["launch_ns", "in launch latency"],
]);

/** @type {(text: string) => HTMLElement} */
const strong = (text) => el("b", "", text);

/**
 * The time that the shares of the whole are of. Where the causes of idling are known, a budget's
 * untraced stretches are not in it.
 * @type {(run: Run, split?: Row) => [HTMLElement, string]}
 */
function extent(run, split = {}) {
  const [facts] = rowsOf(run, "run");
  if (facts.traced_ns && typeof split.host_ns === "number")
    return [strong(time(facts.traced_ns)), " that were traced"];
  const shorter = rowsOf(run, "unrecorded").length ? " that were recorded" : " that the cuts leave";
  return [strong(time(facts.window_ns)), facts.window_ns === facts.wall_ns ? " run" : shorter];
}

/**
 * As in the text report, under 1% is no gain.
 * @type {(run: Run, predicted: number) => boolean}
 */
export function gainsByItself(run, predicted) {
  const [{ steady_ns: before = 0 } = {}] = rowsOf(run, "iterations");
  return predicted > 0 && (before - predicted) * 100 >= before;
}

/** @type {(run: Run, timeline: Navigator, row: Row) => Child[]} */
const atPlace = (run, timeline, { place, file, line }) =>
  place ? [" at ", codeLine(run, timeline, place, { file, line })] : [];

/**
 * A finding speaks for the idle time if it costs a third of it, and a line if it has half.
 * @type {(run: Run, timeline: Navigator, split: Row, inStep: boolean) => Child[]}
 */
function idleCause(run, timeline, split, inStep) {
  const idle = wholeOf(split) - split.busy_ns;
  const finding = rowsOf(run, "findings").find(
    (row) => IDLE_FINDINGS.has(row.id) && row[inStep ? "step_cost_ns" : "cost_ns"] > idle / 3
  );
  if (finding) return [`, ${IDLE_FINDINGS.get(finding.id)}`, ...atPlace(run, timeline, finding)];
  const costOf = (/** @type {Row} */ row) => row.idle_ns - (inStep ? row.startup_ns : 0);
  const blamed = [...rowsOf(run, "blame")].sort((a, b) => costOf(b) - costOf(a));
  const all = inStep ? blamed.reduce((sum, row) => sum + costOf(row), 0) : idle;
  if (blamed.length && costOf(blamed[0]) > all / 2) {
    const { state } = blamed[0];
    const doing = state === "launch latency" ? "in launch latency" : `while the host is ${state}`;
    return [`, mostly ${doing}`, ...atPlace(run, timeline, blamed[0])];
  }
  const [column] = [...IDLE_COLUMNS.keys()].sort((a, b) => (split[b] || 0) - (split[a] || 0));
  if (!split[column]) return [];
  return [split[column] > idle / 2 ? ", mostly " : ", above all ", IDLE_COLUMNS.get(column)];
}

/**
 * What is still to be gained where a typical step keeps the GPU busy.
 * @type {(run: Run, timeline: Navigator) => Child[]}
 */
function reservation(run, timeline) {
  const [best] = rowsOf(run, "findings");
  if (!best || !gainsByItself(run, best.predicted_period_ns)) return [];
  if (best.id !== "periodic-stall")
    return [", which could take about ", strong(time(best.predicted_period_ns))];
  return [
    ", but stalls add ",
    strong(time(best.step_cost_ns)),
    " a step",
    ...atPlace(run, timeline, best),
  ];
}

/**
 * Of a typical step, or else of the whole run.
 * @type {(run: Run, timeline: Navigator, split: Row, step: number) => Child[]}
 */
function answer(run, timeline, split, step) {
  const subject = splits(run).length > 1 ? "The busiest GPU" : "The GPU";
  const span = step ? [" of a ", strong(time(step)), " step"] : [" of the ", ...extent(run, split)];
  const idle = 1 - split.busy_ns / wholeOf(split);
  const late = rowsOf(run, "findings").find((row) => row.id === "straggler" && row.step_cost_ns);
  if (late && step)
    return [
      "Ranks wait for a late one for ",
      strong(time(late.step_cost_ns)),
      ...span,
      ...(late.place ? [". It is held up"] : []),
      ...atPlace(run, timeline, late),
      ".",
    ];
  if (idle < NOTABLE_IDLE || typeof split.host_ns !== "number")
    return [
      `${subject} is busy for `,
      strong(busyShare(split)),
      ...span,
      ...(step ? reservation(run, timeline) : []),
      ".",
    ];
  return [
    `${subject} idles for `,
    strong(percent(idle)),
    ...span,
    ...idleCause(run, timeline, split, step > 0),
    ".",
  ];
}

/** @type {(run: Run) => Child[]} */
function context(run) {
  const [loop] = rowsOf(run, "iterations");
  const [whole] = splits(run);
  const [best] = rowsOf(run, "findings");
  if (!loop) return [];
  const count = (loop.count_low ? "about " : "") + grouped(loop.count);
  const [length, noun] = extent(run, whole);
  return [
    best &&
      gainsByItself(run, best.predicted_period_ns) &&
      `With ${best.id} mended, a step would take about ${time(best.predicted_period_ns)}. `,
    `The loop runs ${count} times, at ${time(loop.period_ns)} a step. `,
    whole && `The GPU is busy for ${busyShare(whole)} of the ${length.textContent}${noun}. `,
    loop.doubt && `This may not be the program's step, since ${loop.doubt}.`,
  ];
}

/**
 * Where only every other step waits, the representative one says too little or too much. So its
 * causes of idling are scaled to the loop's mean.
 * @type {(loop: Row, usual: Row) => Row}
 */
export function meanStep({ period_ns: period, busy_ns: busy }, usual) {
  const idle = wholeOf(usual) - usual.busy_ns;
  if (!busy || busy > period || !idle) return usual;
  const causes = [...IDLE_COLUMNS.keys()].map((key) => [
    key,
    (usual[key] * (period - busy)) / idle,
  ]);
  return { ...Object.fromEntries(causes), busy_ns: busy };
}

/** @type {(run: Run, timeline: Navigator) => Child[]} */
function firstSentence(run, timeline) {
  const [loop] = rowsOf(run, "iterations");
  const [whole] = splits(run);
  const [usual] = busiestFirst(rowsOf(run, "iterations_idle"));
  const hang = rowsOf(run, "findings").find((row) => row.id === "hang");
  if (hang) return ["The program hung", ...atPlace(run, timeline, hang), "."];
  if (loop && usual) return answer(run, timeline, meanStep(loop, usual), loop.period_ns);
  if (whole) return answer(run, timeline, whole, 0);
  if (rowsOf(run, "unrecorded").length && !rowsOf(run, "run")[0].window_ns)
    return ["Recording was paused for all of the run."];
  const unknown = rowsOf(run, "devices").some((row) => row.commands)
    ? "How busy the GPU was is not known for the "
    : "No work on a GPU was timed in the ";
  return [unknown, ...extent(run), "."];
}

/** @type {(run: Run, timeline: Navigator) => HTMLElement} */
export function headline(run, timeline) {
  return el(
    "div",
    "lead",
    el("p", "headline", ...firstSentence(run, timeline)),
    el("p", "context", ...context(run))
  );
}
