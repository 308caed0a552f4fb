// What is known of a kernel besides its time: its full name, its occupancy and what bounds it.
import { button, copyable, el, factList } from "./dom.js";
import { counted, percent, real, time } from "./format.js";
import { entryOf, rowsOf } from "./model.js";

/** @typedef {import("./types.js").Row} Row */
/** @typedef {import("./types.js").Run} Run */

/** @type {WeakMap<Run, Map<string, Row[]>>} */
const knownNamesakes = new WeakMap();

/**
 * The kernels that share a name, costliest first; none if only one has it.
 * @type {(run: Run, label: {name?: string, category?: string}) => Row[]}
 */
export function namesakes(run, { name = "", category }) {
  const byName = knownNamesakes.get(run) || new Map();
  if (!knownNamesakes.has(run)) {
    knownNamesakes.set(run, byName);
    for (const row of rowsOf(run, "kernel_names"))
      entryOf(byName, row.name, () => /** @type {Row[]} */ ([])).push(row);
  }
  return (category === "kernel" && byName.get(name)) || [];
}

/** @type {(run: Run, label: number, symbol: string | number | undefined) => string} */
export function fullNameOf(run, label, symbol) {
  const shared = namesakes(run, run.labels[label]).find((row) => row.symbol === symbol);
  const first = run.fullNames.get(label);
  if (shared) return shared.full_name;
  return first && first.symbol === symbol ? first.name : String(symbol || run.labels[label].name);
}

/** @type {(row: Row) => import("./dom.js").Facts} */
function limitFacts(row) {
  const limit = row.limited_by ? `, limited by ${row.limited_by.replace("_", " ")}` : "";
  const peak = row.busiest
    ? `: ${row.busiest} at about ${percent(row.share_of_peak)} of its peak`
    : "";
  /** @type {import("./dom.js").Facts} */
  const facts = [];
  if (row.occupancy !== null) facts.push(["occupancy", percent(row.occupancy) + limit]);
  if (row.waves !== null) facts.push(["mean waves", real(Number(row.waves.toPrecision(2)))]);
  facts.push(["bound", row.bound ? row.bound + peak : "n/a (it takes hardware counters)"]);
  return facts;
}

/**
 * Of one launch. A name has a row in `kernels` for each shape of its blocks.
 * @type {(run: Run, name: string, details: Record<string, string | number>)
 *   => import("./dom.js").Facts}
 */
export function launchFacts(run, name, details) {
  const threads = ["x", "y", "z"].reduce(
    (product, axis) => product * Number(details[`block_${axis}`] || 1),
    1
  );
  const row = rowsOf(run, "kernels").find(
    (one) =>
      one.name === name &&
      one.block_threads === threads &&
      one.registers === details.registers &&
      one.shared_bytes === details.shared_bytes
  );
  return row ? limitFacts(row) : [];
}

/**
 * What a row of the tally unfolds into.
 * @type {(run: Run, row: Row, timeline: import("./types.js").Navigator) => HTMLElement}
 */
export function nameSheet(run, { name, category }, timeline) {
  const shared = namesakes(run, { name, category });
  const label = run.labels.findIndex((one) => one.name === name && one.category === category);
  const names = shared.map((row) => {
    const find = button("Find on the timeline", () => timeline.find(name, category, row.symbol), {
      class: "link",
    });
    const words = `${time(row.total_ns)} in ${counted(row.count, "run")}`;
    const head = el(
      "p",
      "links",
      el("b", "", words),
      el("span", "note", `differs at ${row.difference}`),
      find
    );
    return el("div", "namesake", head, copyable(row.full_name));
  });
  const shapes = rowsOf(run, "kernels")
    .filter((row) => category === "kernel" && row.name === name)
    .map((row) =>
      factList([
        ["blocks of", `${counted(row.block_threads, "thread")}, for ${time(row.total_ns)}`],
        ...limitFacts(row),
      ])
    );
  const whole = run.fullNames.get(label) || { name };
  return el("div", "unfolded", ...(shared.length ? names : [copyable(whole.name)]), ...shapes);
}
