// Orders the lanes of a timeline, and lays out those that are not folded away.
import { counted } from "./format.js";
import { entryOf, firstAbove, isQueue } from "./model.js";

/** @typedef {import("./types.js").Band} Band */
/** @typedef {import("./types.js").Group} Group */
/** @typedef {import("./types.js").Lane} Lane */
/** @typedef {import("./types.js").Span} Span */
/** @typedef {import("./types.js").Track} Track */

export const BAND_GAP = 3;

/** @type {(lane: Lane) => string} */
export const ownerName = (lane) => (lane.rank >= 0 ? `rank ${lane.rank}` : `pid ${lane.pid}`);

/** @type {(lane: Lane) => string} */
function laneTitle({ family, name, estimate, depth, card }) {
  if (family === "counter") return estimate ? `${name} (estimate)` : name;
  if (family === "dual") return depth ? "↳ more ranges" : "ranges on the GPU";
  if (family === "spans" && depth) return card ? `↳ ${name}, overlapping` : "↳ inner calls";
  if (family === "ranges" && depth) return "↳ inner ranges";
  return ["ranges", "states", "messages"].includes(family) ? `${name} ${family}` : name;
}

/**
 * The work of each GPU comes first, then each process's threads, and then counters.
 * @type {(lanes: Lane[]) => Group[]}
 */
export function groupLanes(lanes) {
  const ranked = lanes
    .filter((lane) => lane.family !== "iterations")
    .sort((a, b) => a.rank - b.rank);
  const programs = new Set(
    ranked.filter((lane) => lane.family === "spans").map((lane) => lane.process)
  );
  const queues = ranked.filter(isQueue).reverse();
  const firstOfProcess = new Map(queues.map((lane) => [lane.process, lane]));
  const firstOfCard = new Map(queues.map((lane) => [lane.card, lane]));
  /** @type {(lane: Lane) => string[]} */
  const home = (lane) => {
    if (lane.family === "counter" || (lane.card && !programs.has(lane.process)))
      return [`c${lane.card || `p${lane.process}`}`, `Counters of ${lane.device || lane.owner}`];
    const queue =
      lane.family === "idle"
        ? firstOfCard.get(lane.card)
        : lane.family === "dual"
          ? firstOfProcess.get(lane.process)
          : lane;
    if (!queue || !queue.card) return [`h${lane.process}`, lane.owner];
    const title = programs.size > 1 ? `${ownerName(queue)} on ${queue.device}` : queue.device;
    return [`g${queue.process}.${queue.card}`, title];
  };
  /** @type {Map<string, Group>} */
  const groups = new Map();
  /** @type {Map<string, Track>} */
  const tracks = new Map();
  const order = (/** @type {Lane} */ lane) => ["idle", "dual"].indexOf(lane.family);
  for (const lane of ranked.sort((a, b) => order(a) - order(b))) {
    const [key, title] = home(lane);
    const group = entryOf(groups, key, () => ({ key, title, tracks: [] }));
    const owned = programs.size > 1 && programs.has(lane.process) && lane.family !== "idle";
    const name = lane.family === "counter" ? `n${lane.number}` : `t${lane.track}`;
    const track = entryOf(tracks, name, () => ({
      key: name,
      title: owned ? ownerName(lane) : "",
      lanes: [],
    }));
    if (track.lanes.push(lane) === 1) group.tracks.push(track);
  }
  return [...groups.values()].sort((a, b) => "ghc".indexOf(a.key[0]) - "ghc".indexOf(b.key[0]));
}

/** @type {(lane: Lane, span: Span) => boolean} */
export function hasEvents(lane, { from, to }) {
  if (lane.family === "counter" || lane.start[firstAbove(lane.end, from - 0.5)] <= to) return true;
  const level =
    lane.levels.find(({ binNs }) => 64 * binNs >= to - from) || lane.levels.slice(-1)[0];
  if (!level) return false;
  const [first, end] = [Math.floor(Math.max(from, 0) / level.binNs), Math.ceil(to / level.binNs)];
  return [level.count, level.busy].some((bins) => bins.subarray(first, end).some(Boolean));
}

/** @type {(lane: Lane) => number} */
const laneHeight = (lane) => (isQueue(lane) && !lane.depth ? 28 : 20);

/** Which rows are folded and pinned. Each set holds the keys of groups and tracks. */
export class Rows {
  /** @param {Lane[]} lanes */
  constructor(lanes) {
    this.steps = lanes.filter((lane) => lane.family === "iterations");
    this.groups = groupLanes(lanes);
    /** @type {Record<"fold" | "pin" | "empty", Set<string>>} */
    this.marked = { fold: new Set(), pin: new Set(), empty: new Set() };
    /** @type {Band[]} */
    this.bands = [];
    this.height = 0;
  }

  /** @param {Partial<Band> & {key: string}} band */
  add(band) {
    const plain = {
      kind: "lane",
      title: "",
      lane: null,
      behind: [],
      fixed: false,
      fold: "",
      pin: "",
    };
    const height = band.lane ? laneHeight(band.lane) : 20;
    this.bands.push({ ...plain, top: this.height, height, ...band });
    this.height += height + BAND_GAP;
  }

  /** @type {(track: Track, lanes: Lane[], pinned: boolean) => void} */
  addTrack({ key, title: owner }, lanes, pinned) {
    const main = lanes.find((lane) => lane.family === "spans") || lanes[0];
    (this.marked.fold.has(key) ? [main] : lanes).forEach((lane, i) => {
      const named = owner && !i && (pinned || lane.family === "counter");
      this.add({
        key: `l${lane.number}`,
        lane,
        title: (named ? `${owner}: ` : "") + laneTitle(i ? lane : { ...lane, depth: 0 }),
        behind:
          lane === main && isQueue(lane)
            ? lanes.filter((other) => other !== lane && isQueue(other))
            : [],
        fixed: pinned,
        fold: !i && lanes.length > 1 ? key : "",
        pin: i ? "" : key,
      });
    });
  }

  /** @type {(group: Group, wanted: (lane: Lane) => boolean) => void} */
  addGroup({ key, title, tracks: all }, wanted) {
    const tracks = all.filter((track) => !this.marked.pin.has(track.key));
    const folded = this.marked.fold.has(key);
    if (!tracks.length) return;
    const behind = folded
      ? tracks.flatMap(({ lanes }) => lanes.filter((lane) => lane.family === "spans"))
      : [];
    this.add({ key, kind: "heading", title, fold: key, behind });
    if (folded) return;
    const heading = this.bands[this.bands.length - 1];
    const opened = this.marked.empty.has(key);
    let empty = 0;
    for (const track of tracks) {
      const lanes = track.lanes.filter(wanted);
      empty += Number(!lanes.length);
      if (lanes.length || opened) this.addTrack(track, lanes.length ? lanes : track.lanes, false);
    }
    const words = `${opened ? "Hide" : "Show"} ${counted(empty, "empty row")}`;
    if (empty)
      this.bands.push({ ...heading, key: `e${key}`, kind: "empty", title: words, behind: [] });
  }

  /** @param {(lane: Lane) => boolean} wanted */
  layOut(wanted) {
    [this.bands, this.height] = [[], BAND_GAP];
    for (const lane of this.steps) this.add({ key: "steps", lane, title: lane.name, fixed: true });
    for (const track of this.groups.flatMap((group) => group.tracks)) {
      if (!this.marked.pin.has(track.key)) continue;
      const lanes = track.lanes.filter(wanted);
      this.addTrack(track, lanes.length ? lanes : track.lanes.slice(0, 1), true);
    }
    for (const group of this.groups) this.addGroup(group, wanted);
  }

  /** @type {(lane: Lane) => {group: Group, track: Track} | undefined} */
  homeOf(lane) {
    for (const group of this.groups) {
      const track = group.tracks.find(({ lanes }) => lanes.includes(lane));
      if (track) return { group, track };
    }
    return undefined;
  }

  /** @param {Lane} lane */
  unfold(lane) {
    const home = this.homeOf(lane);
    if (!home || this.bands.some((band) => band.lane === lane)) return;
    if (!this.marked.pin.has(home.track.key)) this.marked.fold.delete(home.group.key);
    this.marked.fold.delete(home.track.key);
  }
}
