// Turns the page's JSON into tables and lanes, and answers questions about them.
import { TYPE } from "./format.js";
import { loadFrames, loadSamples } from "./stacks.js";
import { BIN_FIELDS, EVENT_FIELDS } from "./types.js";

/** @typedef {import("./types.js").Lane} Lane */
/** @typedef {import("./types.js").Level} Level */
/** @typedef {import("./types.js").Item} Item */
/** @typedef {import("./types.js").Run} Run */
/** @typedef {import("./types.js").Row} Row */
/** @typedef {import("./types.js").Span} Span */

/** @type {(run: Pick<Run, "tables">, table: string) => Row[]} */
export function rowsOf(run, table) {
  const found = run.tables.get(table);
  return found ? found.rows : [];
}

/**
 * The index of the first of the sorted `values` that is above `limit`.
 * @type {(values: number[], limit: number) => number}
 */
export function firstAbove(values, limit) {
  let low = 0;
  for (let high = values.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (values[middle] > limit) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * The value under `key`, which `make` gives if there is none yet.
 * @type {<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value) => Value}
 */
export function entryOf(map, key, make) {
  const found = map.get(key);
  if (found !== undefined) return found;
  const made = make();
  map.set(key, made);
  return made;
}

/**
 * The page makes the other lanes itself.
 * @type {(lane: Lane) => boolean}
 */
export const isRecorded = ({ family }) => family !== "iterations" && family !== "idle";
/** @type {(lane: Lane) => boolean} */
export const isQueue = (lane) => lane.card > 0 && lane.family === "spans";
/** @type {(item: Item) => Span} */
export const spanOf = ({ lane, index }) => ({ from: lane.start[index], to: lane.end[index] });

/**
 * Visits the events that touch the span, each with its time inside it.
 * @type {(series: {start: number[], end: number[]}, span: Span,
 *   visit: (index: number, ns: number) => void) => void}
 */
export function eachWithin({ start, end }, { from, to }, visit) {
  for (let i = firstAbove(end, from - 0.5); start[i] < to; i++) {
    const ns = Math.min(end[i], to) - Math.max(start[i], from);
    if (ns > 0 || start[i] >= from) visit(i, Math.max(ns, 0));
  }
}

/** @type {(raw: import("./types.js").RawTable) => import("./types.js").Table} */
function loadTable({ name, title, columns, rows, leftOut }) {
  const named = rows.map((row) => Object.fromEntries(row.map((cell, i) => [columns[i][0], cell])));
  return { name, title, types: new Map(columns), rows: named, leftOut };
}

/** @type {(raw: import("./types.js").RawLane) => Lane} */
export function emptyLane(raw) {
  const events = { start: [], end: [], label: [], value: [], correlation: [], busyBefore: [0] };
  return { ...raw, ...events, frame: [], enders: [], low: [], high: [], levels: [] };
}

/** @type {(lane: Lane, start: number, duration: number, ...rest: number[]) => void} */
export function addEvent(lane, start, duration, label, value, correlation = 0, frame = 0) {
  const count = lane.start.length;
  const overlap = count ? Math.min(Math.max(lane.end[count - 1] - start, 0), duration) : 0;
  lane.busyBefore.push(lane.busyBefore[count] + duration - overlap);
  lane.frame.push(frame);
  lane.start.push(start);
  lane.end.push(start + duration);
  lane.label.push(label);
  lane.value.push(value);
  lane.correlation.push(correlation);
}

/** @type {(length: number, binNs: number) => Level} */
function emptyLevel(length, binNs) {
  const [busy, count] = [new Float32Array(length), new Float64Array(length)];
  return { binNs, busy, count, label: new Uint32Array(length) };
}

/** @type {(fine: Level) => Level} */
function halve(fine) {
  const level = emptyLevel(Math.ceil(fine.busy.length / 2), 2 * fine.binNs);
  fine.busy.forEach((busy, i) => {
    const to = i >> 1;
    if (busy / 2 > level.busy[to] || (fine.count[i] && !level.count[to] && !level.busy[to])) {
      level.label[to] = fine.label[i];
    }
    level.busy[to] += busy / 2;
    level.count[to] += fine.count[i];
  });
  return level;
}

/** @type {(lane: Lane, visit: (bin: number, ...fields: number[]) => void) => void} */
function eachBin({ bins }, visit) {
  for (let i = 0, bin = 0; i < bins.length; i += BIN_FIELDS) {
    bin += bins[i];
    visit(bin++, bins[i + 1], bins[i + 2], bins[i + 3]);
  }
}

/** @type {(lane: Lane, end: number) => void} */
function buildLevels(lane, end) {
  let level = emptyLevel(Math.floor(end / lane.binNs) + 1, lane.binNs);
  eachBin(lane, (bin, count, label, busy) => {
    level.count[bin] = count;
    level.label[bin] = label;
    level.busy[bin] = busy / 100;
  });
  for (lane.levels = [level]; level.busy.length > 64; lane.levels.push(level)) level = halve(level);
}

/**
 * A counter is one line of points: its samples in the windows, and its bins elsewhere.
 * @type {(lane: Lane, windows: import("./types.js").Span[]) => void}
 */
function buildCounter(lane, windows) {
  const points = lane.value.map((value, i) => [lane.start[i], lane.end[i], value, value, value]);
  eachBin(lane, (bin, low, mean, high) => {
    const start = bin * lane.binNs;
    if (!windows.some(({ from, to }) => start >= from && start < to)) {
      points.push([start, start, mean, low, high]);
    }
  });
  points.sort((a, b) => a[0] - b[0]);
  [lane.start, lane.end, lane.value, lane.low, lane.high] = [0, 1, 2, 3, 4].map((field) =>
    points.map((point) => point[field])
  );
}

/** @type {(run: Run) => void} */
function addIterationLane(run) {
  const listed = rowsOf(run, "iterations_list").filter((row) => row.start_ns !== null);
  if (!listed.length) return;
  const [summary = {}] = rowsOf(run, "iterations");
  const name = summary.count > listed.length ? "Steps (not all)" : "Steps";
  const nowhere = { number: -1, process: -1, owner: "", device: "", depth: 0, binNs: 0, bins: [] };
  const nobody = { pid: 0, host: "", rank: -1, track: -1, thread: 0, card: 0 };
  const lane = emptyLane({ ...nowhere, ...nobody, family: "iterations", name });
  const first = run.labels.length;
  for (const category of ["iteration", "representative", "slow"]) {
    run.labels.push({ name: "iteration", category, backend: "", histogram: [] });
  }
  for (const row of listed) {
    const kind = row.representative ? 1 : 2 * Number(Boolean(row.slow));
    addEvent(lane, row.start_ns, row.duration_ns, first + kind, row.iteration, 0);
  }
  for (const { reason, iteration, start, end } of [...run.windows].sort(
    (a, b) => a.start - b.start
  )) {
    if (iteration > lane.value[lane.value.length - 1]) {
      addEvent(
        lane,
        start,
        end - start,
        first + Math.max(["", "representative", "slow"].indexOf(reason), 0),
        iteration,
        0
      );
    }
  }
  run.lanes.unshift(lane);
}

/** @type {(run: Run) => void} */
function addMessageTable(run) {
  const all = run.lanes
    .filter((lane) => lane.family === "messages")
    .flatMap((lane) => lane.start.map((_, index) => ({ lane, index })));
  const rows = all
    .filter(({ lane, index }) => lane.value[index] >= 0)
    .map(({ lane, index }) => {
      const { text = null, work_item: item = null } = detailsOf(run, { lane, index });
      return [lane.start[index], run.labels[lane.label[index]].name, item, text];
    });
  const leftOut = all.length - rows.length;
  /** @type {[string, number][]} */
  const columns = [
    ["time_ns", TYPE.NS],
    ["kernel", TYPE.TEXT],
    ["work_item", TYPE.TEXT],
    ["text", TYPE.TEXT],
  ];
  const title = run.summarised ? "Messages outside the summary" : "Messages";
  run.tables.set("messages", loadTable({ name: "messages", title, columns, rows, leftOut }));
}

/** @type {(raw: import("./types.js").RawRun) => Run} */
export function loadRun({ tables: rawTables, timeline }) {
  const { events, labels, details, windows, records } = timeline;
  const tables = new Map(rawTables.map((table) => [table.name, loadTable(table)]));
  const [facts = {}] = rowsOf({ tables }, "run");
  const lanes = timeline.lanes.map(emptyLane);
  const byNumber = [...lanes].sort((a, b) => a.number - b.number);
  for (let i = 0, start = 0; i < events.length; i += EVENT_FIELDS) {
    start += events[i + 1];
    addEvent(
      byNumber[events[i]],
      start,
      events[i + 2],
      events[i + 3],
      events[i + 4],
      events[i + 5],
      events[i + 6]
    );
  }
  for (const lane of lanes) {
    if (lane.family === "counter") buildCounter(lane, windows);
    else if (lane.binNs) buildLevels(lane, timeline.end);
  }
  const held = events.length / EVENT_FIELDS;
  // The window leaves out pauses.
  const paused =
    rowsOf({ tables }, "unrecorded").length &&
    Math.min(facts.to_ns || Infinity, facts.wall_ns) - facts.from_ns;
  const end = Math.max(timeline.end, facts.window_ns || 0, paused, 1);
  const run = {
    tables,
    lanes,
    frames: loadFrames(timeline.stacks),
    framesLeftOut: timeline.stacks.leftOut,
    ownFiles: new Set(
      timeline.stacks.places
        .filter(([kind, , , line]) => kind === "own" && line)
        .map((place) => place[2])
    ),
    sources: timeline.stacks.sources,
    samples: loadSamples(timeline.samples),
    samplesLeftOut: timeline.samples.leftOut,
    fullNames: new Map(
      timeline.fullNames.map(([label, symbol, name]) => [label, { symbol, name }])
    ),
    calls: new Map(),
    labels,
    details,
    windows,
    records,
    held,
    end,
    sampled: !facts.traced_ns && rowsOf({ tables }, "tally").some((row) => row.estimate),
    summarised: lanes.some((lane) => lane.levels.length),
  };
  addIterationLane(run);
  addMessageTable(run);
  return run;
}

/**
 * The parts of `view` that have only a summary.
 * @type {(run: Run, view: import("./types.js").Span) => import("./types.js").Span[]}
 */
export function summarisedParts(run, view) {
  const parts = [];
  let from = view.from;
  const to = Math.min(view.to, run.end);
  for (const held of run.summarised ? [...run.windows].sort((a, b) => a.from - b.from) : []) {
    if (held.from > from && from < to) parts.push({ from, to: Math.min(held.from, to) });
    from = Math.max(from, held.to);
  }
  return run.summarised && from < to ? [...parts, { from, to }] : parts;
}

/**
 * The event of the lane that is nearest to `ns`.
 * @type {(lane: Lane, ns: number) => Item | null}
 */
export function nearest(lane, ns) {
  const after = firstAbove(lane.start, ns);
  const earlier = after === lane.start.length || ns - lane.end[after - 1] <= lane.start[after] - ns;
  return lane.start.length ? { lane, index: earlier ? after - 1 : after } : null;
}

/**
 * The call of a command, the commands of a call, and the messages that they printed.
 * @type {(run: Run, item: Item) => Item[]}
 */
export function linked(run, item) {
  const correlation = item.lane.family === "counter" ? 0 : item.lane.correlation[item.index];
  const found = [];
  for (const lane of correlation ? run.lanes : []) {
    if (lane.process !== item.lane.process || lane.family === "counter") continue;
    for (let index = -1; (index = lane.correlation.indexOf(correlation, index + 1)) >= 0;) {
      if (lane !== item.lane || index !== item.index) found.push({ lane, index });
    }
  }
  return found.sort(
    (a, b) => Number(a.lane.family === "messages") - Number(b.lane.family === "messages")
  );
}

/** @type {(run: Run, process: number) => Map<number, Item>} */
function indexCalls(run, process) {
  /** @type {Map<number, Item>} */
  const calls = new Map();
  for (const lane of run.lanes) {
    if (lane.process !== process || lane.card || lane.family !== "spans") continue;
    lane.correlation.forEach((correlation, index) => {
      const known = calls.get(correlation);
      if (correlation && (!known || lane.start[index] < known.lane.start[known.index]))
        calls.set(correlation, { lane, index });
    });
  }
  return calls;
}

/** @type {(run: Run, command: Item) => Item | undefined} */
export function callOf(run, { lane, index }) {
  const calls = entryOf(run.calls, lane.process, () => indexCalls(run, lane.process));
  return calls.get(lane.correlation[index]);
}

/** @type {(run: Run, item: Item) => Record<string, string | number>} */
export function detailsOf(run, { lane, index }) {
  if (!isRecorded(lane) || lane.family === "counter") return {};
  return run.details[lane.value[index]] || { details: "left out, to keep the page small" };
}
