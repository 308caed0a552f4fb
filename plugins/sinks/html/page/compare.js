// What changed between two runs.
import { el, swatch } from "./dom.js";
import { TYPE, cellText, change } from "./format.js";
import { rowsOf } from "./model.js";
import { KIND_COLUMN, nameColumn, plainColumn, sortable } from "./tables.js";

/** @typedef {import("./types.js").Row} Row */
/** @typedef {import("./types.js").Run} Run */

/** @type {(run: Run) => HTMLElement} */
export function comparisonSummary(run) {
  const [facts = {}] = rowsOf(run, "comparison");
  const tiles = [
    ["wall_ns", "Wall time"],
    ["device_ns", "Time on devices"],
    ["period_ns", "An iteration"],
  ].map(([key, words]) => {
    const [before, after] = [facts[`old_${key}`], facts[`new_${key}`]];
    const about = key === "device_ns" && rowsOf(run, "diff").some((row) => row.estimate);
    const times = [before, after].map((ns) => cellText(ns, TYPE.NS));
    const both = times.join(" → ") + (about ? " (estimate)" : "");
    const moved = before && after ? change(after / before - 1) : "n/a";
    return (
      (before || after) &&
      el("div", "card tile", el("p", "note", words), el("p", "large", moved), el("p", "note", both))
    );
  });
  const count = (/** @type {string} */ status) =>
    rowsOf(run, "diff").filter((row) => row.status === status).length;
  const changes = ["slower", "faster", "added", "removed"]
    .filter(count)
    .map((status) => `${count(status)} ${status}`);
  const words = changes.length
    ? ["Kernels and transfers: ", el("b", "", changes.join(", ")), "."]
    : ["No kernel or transfer changed by more than its spread."];
  const gate = facts.failure ? `The gate fails: ${facts.failure}.` : facts.bad_ending;
  const steps =
    facts.per_step && `Compared per step: ${facts.old_steps} steps against ${facts.new_steps}.`;
  return el(
    "div",
    "stack",
    el("p", "headline", ...words),
    gate && el("p", "notice", gate),
    steps && el("p", "note", steps),
    el("div", "tiles", ...tiles)
  );
}

/** @type {(table: import("./types.js").Table, search: (text: string) => void) => HTMLElement} */
export function comparisonTable(table, search) {
  /** @type {(stem: string, unit: string, words: string) => import("./tables.js").Column[]} */
  const trio = (stem, unit, words) => {
    const key = `${stem}_change`;
    const cell = (/** @type {Row} */ row) =>
      typeof row[key] === "number" && el(row.significant ? "b" : "span", "", change(row[key]));
    return [
      plainColumn(table, `old_${stem}${unit}`, `Old ${words}`),
      plainColumn(table, `new_${stem}${unit}`, `New ${words}`),
      { heading: "Change", key, cell },
    ];
  };
  const colours = new Map([
    ["slower", "slow"],
    ["faster", "h2d"],
    ["same", "line"],
  ]);
  const status = (/** @type {Row} */ row) =>
    el("span", "", swatch(`var(--${colours.get(row.status) || "d2h"})`), row.status);
  return sortable(table, [
    nameColumn(search),
    KIND_COLUMN,
    { heading: "Status", key: "status", style: "kind", cell: status },
    ...trio("p50", "_ns", "median"),
    ...trio("total", "_ns", "total"),
    ...trio("count", "", "count"),
    plainColumn(table, "reason", "Passes because"),
  ]);
}
