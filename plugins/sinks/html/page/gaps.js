// The gaps between a device's commands, and what the host did in them.
import {
  addEvent,
  callOf,
  eachWithin,
  emptyLane,
  entryOf,
  isQueue,
  rowsOf,
  spanOf,
  summarisedParts,
} from "./model.js";
import { placeName, siteOf } from "./stacks.js";

/** @typedef {import("./types.js").Item} Item */
/** @typedef {import("./types.js").Lane} Lane */
/** @typedef {import("./types.js").Run} Run */
/** @typedef {import("./types.js").Span} Span */
/** @typedef {{state: string, frame: number, ns: number}} Charge */
/** @typedef {{ns: number, weight: number, rest: Charge, samples: Charge[]}} Pool */

/** These two are those of the table `blame`. A shorter call is left to the samples. */
const LONG_CALL_NS = 20000;
/** Samples explain a pool of gaps up to twice their weight, and this much more. */
const SLACK_NS = 5e6;

const GAP_CAUSES = new Map([
  ["paused", "recording was paused"],
  ["budget", "to keep to the budget"],
]);

/** @type {WeakMap<object, (Span & {cause: string})[]>} */
const knownBlanks = new WeakMap();

/**
 * The stretches in which a lane's process, or any, was not recorded.
 * @type {(run: Run, lane?: Lane | null) => (Span & {cause: string})[]}
 */
export function unrecorded(run, lane = null) {
  const blanks =
    knownBlanks.get(lane || run) ||
    rowsOf(run, "unrecorded")
      .filter((row) => !lane || !row.pid || (row.pid === lane.pid && row.host === lane.host))
      .map((row) => ({
        from: row.start_ns,
        to: row.start_ns + row.duration_ns,
        cause: GAP_CAUSES.get(row.cause) || row.cause,
      }));
  knownBlanks.set(lane || run, blanks);
  return blanks;
}

/** @type {(spans: Span[]) => {start: number[], end: number[]}} */
export function unionOf(spans) {
  /** @type {{start: number[], end: number[]}} */
  const { start, end } = { start: [], end: [] };
  for (const { from, to } of [...spans].sort((a, b) => a.from - b.from)) {
    if (from <= end[end.length - 1]) end.push(Math.max(to, Number(end.pop())));
    else [start[start.length], end[end.length]] = [from, to];
  }
  return { start, end };
}

/** @type {(union: {start: number[], end: number[]}, span: Span) => Span[]} */
function partsOutside(union, span) {
  const parts = [];
  let { from } = span;
  eachWithin(union, span, (i) => {
    parts.push({ from, to: union.start[i] });
    from = union.end[i];
  });
  parts.push({ from, to: span.to });
  return parts.filter((part) => part.to > part.from);
}

/**
 * A gap is cut where the page does not know what the device did, and then has the value 1.
 * @type {(run: Run, queues: Lane[], label: number) => Lane}
 */
function idleLane(run, queues, label) {
  const [first] = queues;
  const own = { number: -1 - first.card, track: -1 - first.card, depth: 0, binNs: 0, bins: [] };
  // It stands among one process's rows, but a gap is where no process uses the device.
  const shared = queues.some((queue) => queue.process !== first.process);
  const name = shared ? "GPU idle, all processes" : "GPU idle";
  const lane = emptyLane({ ...first, ...own, family: "idle", name });
  const binned = queues.some((queue) => queue.binNs);
  const unknown = unionOf([
    ...[...new Map(queues.map((queue) => [queue.process, queue])).values()].flatMap((queue) =>
      unrecorded(run, queue)
    ),
    ...(binned ? summarisedParts(run, { from: 0, to: run.end }) : []),
  ]);
  /** @type {(gap: Span, ender: Item | null) => void} */
  const add = (gap, ender) => {
    for (const { from, to } of partsOutside(unknown, gap)) {
      addEvent(lane, from, to - from, label, Number(to - from < gap.to - gap.from));
      lane.enders.push(ender);
    }
  };
  const commands = queues.flatMap((queue) =>
    queue.start.map((_, index) => ({ lane: queue, index }))
  );
  let reached = 0;
  for (const item of commands.sort((a, b) => a.lane.start[a.index] - b.lane.start[b.index])) {
    const [from, to] = [item.lane.start[item.index], item.lane.end[item.index]];
    if (to > from && from > reached) add({ from: reached, to: from }, item);
    if (to > from) reached = Math.max(reached, to);
  }
  add({ from: reached, to: run.end }, null);
  return lane;
}

/**
 * Gives each device a lane of its gaps, unless cuts or a budget hide some of its work.
 * @type {(run: Run) => void}
 */
export function addIdleLanes(run) {
  const known = rowsOf(run, "idle");
  if (!known.length || known.some((row) => row.busy_ns && row.host_ns === null)) return;
  /** @type {Map<number, Lane[]>} */
  const cards = new Map();
  for (const lane of run.lanes.filter(isQueue)) entryOf(cards, lane.card, () => []).push(lane);
  const label = run.labels.push({ name: "GPU idle", category: "idle", backend: "", histogram: [] });
  for (const queues of cards.values()) {
    if (queues.some((queue) => queue.binNs || queue.busyBefore[queue.start.length]))
      run.lanes.push(idleLane(run, queues, label - 1));
  }
}

/**
 * A thread's samples in a span, each with the time that it stands for there.
 * @type {(run: Run, thread: number, span: Span) => Charge[]}
 */
export function samplesWithin(run, thread, span) {
  const samples = run.samples.get(thread);
  /** @type {Charge[]} */
  const found = [];
  if (!samples) return found;
  eachWithin(samples, span, (i, ns) => {
    const share = ns / (samples.end[i] - samples.start[i]);
    found.push({ state: samples.state[i], frame: samples.frame[i], ns: share * samples.weight[i] });
  });
  return found;
}

/** Splits gaps as the table `blame` does, from the events and samples that the page holds. */
class Blame {
  /** @param {Run} run */
  constructor(run) {
    this.run = run;
    /** @type {Charge[]} */
    this.charges = [];
    /** @type {Map<string, Pool>} */
    this.pools = new Map();
    /** @type {Map<number, Lane[]>} */
    this.threads = new Map();
  }

  /** @type {(gap: Span, ender: Item | null) => void} */
  add({ from, to }, ender) {
    const call = ender && callOf(this.run, ender);
    if (!ender || !call) {
      const state = ender ? "before a command whose call is unknown" : "after the last command";
      this.charges.push({ state, frame: ender ? ender.lane.frame[ender.index] : 0, ns: to - from });
      return;
    }
    const asked = Math.min(Math.max(call.lane.start[call.index], from), to);
    const frame = ender.lane.frame[ender.index];
    this.charges.push({ state: "launch latency", frame, ns: to - asked });
    if (asked > from) this.addHostPart({ from, to: asked }, call.lane, frame);
  }

  /** @type {(span: Span, caller: Lane, frame: number) => void} */
  addHostPart(span, caller, frame) {
    const { run } = this;
    const lanes = entryOf(this.threads, caller.track, () =>
      run.lanes.filter((lane) => lane.track === caller.track)
    );
    /** @type {Span[]} */
    const calls = [];
    let rest = span.to - span.from;
    let state = frame ? "in host code before the call" : "in the program's own code";
    for (const lane of lanes) {
      eachWithin(lane, span, (i, ns) => {
        const { name, category } = run.labels[lane.label[i]];
        const timed = !frame || (lane.frame[i] && lane.end[i] - lane.start[i] >= LONG_CALL_NS);
        if (lane.family === "ranges" && !frame && 2 * ns > span.to - span.from)
          state = `in the range ${name}`;
        if (category !== "api" || !timed) return;
        this.charges.push({ state: `in ${name}`, frame: lane.frame[i], ns: Math.min(ns, rest) });
        rest -= Math.min(ns, rest);
        calls.push(spanOf({ lane, index: i }));
      });
    }
    const pool = entryOf(this.pools, `${caller.process} ${frame} ${state}`, () => ({
      ns: 0,
      weight: 0,
      rest: { state, frame, ns: 0 },
      samples: [],
    }));
    pool.ns += rest;
    // A timed call says more than the samples inside it.
    const between = partsOutside(unionOf(calls), span);
    for (const sample of between.flatMap((part) => samplesWithin(run, caller.thread, part))) {
      pool.weight += sample.ns;
      pool.samples.push(sample.frame ? sample : { state, frame, ns: sample.ns });
    }
  }

  /** @returns {Charge[]} */
  finish() {
    for (const { ns, weight, rest, samples } of this.pools.values()) {
      const explained = weight ? Math.min(ns, 2 * weight + SLACK_NS) : 0;
      for (const sample of weight ? samples : [])
        this.charges.push({ ...sample, ns: (sample.ns * explained) / weight });
      this.charges.push({ ...rest, ns: ns - explained });
    }
    return this.charges.filter(({ ns }) => ns > 0);
  }
}

/**
 * What the idle time of some idle lanes within a span is charged to.
 * @type {(run: Run, lanes: Lane[], span: Span) => Charge[]}
 */
export function chargesWithin(run, lanes, span) {
  const blame = new Blame(run);
  for (const lane of lanes) {
    eachWithin(lane, span, (i, ns) => {
      const from = Math.max(lane.start[i], span.from);
      blame.add({ from, to: from + ns }, lane.enders[i]);
    });
  }
  return blame.finish();
}

/**
 * Sums charges by state and line, largest first. Each keeps the frame of its largest part.
 * @type {(run: Run, charges: Charge[]) => (Charge & {words: string})[]}
 */
export function causesOf(run, charges) {
  /** @type {Map<string, Charge & {words: string}>} */
  const causes = new Map();
  /** @type {Map<number, string>} */
  const sites = new Map();
  for (const { state, frame, ns } of [...charges].sort((a, b) => b.ns - a.ns)) {
    const where = entryOf(sites, frame, () => {
      const site = siteOf(run.frames[frame]);
      return site ? ` at ${placeName(site)}` : "";
    });
    entryOf(causes, state + where, () => ({ state, frame, ns: 0, words: state + where })).ns += ns;
  }
  return [...causes.values()].sort((a, b) => b.ns - a.ns);
}

/** @type {WeakMap<Lane, Map<number, (Charge & {words: string})[]>>} */
const knownCauses = new WeakMap();

/** @type {(run: Run, gap: Item) => (Charge & {words: string})[]} */
export function causesOfGap(run, { lane, index }) {
  const known = knownCauses.get(lane) || new Map();
  const span = { from: lane.start[index], to: lane.end[index] };
  knownCauses.set(lane, known);
  return entryOf(known, index, () => causesOf(run, chargesWithin(run, [lane], span)));
}
