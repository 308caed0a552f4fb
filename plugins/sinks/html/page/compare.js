// What changed between two runs.
import { card, disclosure, el, swatch } from "./dom.js";
import { TYPE, cellText, change, counted, time } from "./format.js";
import { rowsOf } from "./model.js";
import { codeLine } from "./stacks.js";
import { KIND_COLUMN, SortedTable, nameColumn, plainColumn, wholeTable } from "./tables.js";

/** @typedef {import("./types.js").Navigator} Navigator */
/** @typedef {import("./types.js").Row} Row */
/** @typedef {import("./types.js").Run} Run */

const MOST_CHANGED_LINES = 10;
const UNCHANGED_ROWS = 5;

/** @type {(run: Run) => HTMLElement} */
function comparisonSummary(run) {
  const [facts = {}] = rowsOf(run, "comparison");
  const tiles = [
    ["wall_ns", "Wall time"],
    ["device_ns", "Time on GPUs"],
    ["period_ns", "A step"],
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
  const steps =
    facts.per_step && `Compared per step: ${facts.old_steps} steps against ${facts.new_steps}.`;
  const [before, after] = [facts.old_period_ns, facts.new_period_ns];
  const step = before &&
    after && [
      "A step went from ",
      el("b", "", time(before)),
      " to ",
      el("b", "", time(after)),
      ".",
    ];
  return el(
    "div",
    "stack",
    el(
      "div",
      "lead",
      el("p", "headline", ...(step || words)),
      step && el("p", "context", ...words, " ", steps)
    ),
    facts.failure && el("p", "notice", `The gate fails: ${facts.failure}.`),
    !step && steps && el("p", "note", steps),
    el("div", "tiles", ...tiles)
  );
}

/** @type {(run: Run, timeline: Navigator) => HTMLElement | null} */
function changedLines(run, timeline) {
  const table = run.tables.get("diff_lines");
  if (!table || !table.rows.length) return null;
  /** @type {(ns: number | null, words: string) => HTMLElement} */
  const moved = (ns, words) =>
    el(
      "span",
      "moved",
      ns && el("b", ns > 0 ? "worse" : "better", (ns > 0 ? "+" : "") + time(ns)),
      ns && el("span", "note", words)
    );
  const items = table.rows
    .filter((row) => row.notable)
    .slice(0, MOST_CHANGED_LINES)
    .map((row) => {
      const line = codeLine(run, timeline, row.place, {
        file: row.file,
        line: row.new_line,
        text: row.text,
      });
      const status = el("span", "", row.status !== "kept" && el("span", "pill", row.status));
      return el(
        "li",
        "",
        line,
        status,
        moved(row.device_change_ns, "on the GPU"),
        moved(row.idle_change_ns, "idle")
      );
    });
  return card(
    "Lines that changed",
    items.length
      ? el("ol", "changed-lines", ...items)
      : el("p", "note", "No line's time changed much."),
    disclosure("all-lines", [`All ${counted(table.rows.length, "line")}`], () => wholeTable(table))
  );
}

/**
 * A run that ended badly did less work, so what it seems to gain is no news.
 * @type {(run: Run, table: import("./types.js").Table, timeline: Navigator) => Node[]}
 */
export function comparison(run, table, timeline) {
  const [{ bad_ending: ending = null } = {}] = rowsOf(run, "comparison");
  const figures = () =>
    el(
      "div",
      "stack",
      comparisonSummary(run),
      changedLines(run, timeline),
      el("div", "card changes", comparisonTable(table, timeline))
    );
  if (!ending) return [figures()];
  const words = "It may have stopped before its work was done, so a shorter time is not a gain.";
  return [
    el(
      "div",
      "lead",
      el("p", "headline failed", `${ending[0].toUpperCase()}${ending.slice(1)}.`),
      el("p", "context", words)
    ),
    disclosure("card", ["Compare the runs all the same"], figures),
  ];
}

/** @type {(table: import("./types.js").Table, timeline: Navigator) => HTMLElement} */
function comparisonTable(table, timeline) {
  /** @type {(stem: string, unit: string, words: string) => import("./tables.js").Column[]} */
  const trio = (stem, unit, words) => {
    const key = `${stem}_change`;
    const cell = (/** @type {Row} */ row) =>
      typeof row[key] === "number" &&
      el(row.significant && row[key] ? "b" : "span", "", change(row[key]));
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
    el(
      "span",
      "",
      swatch(`var(--${colours.get(row.status) || "d2h"})`),
      row.status,
      row.reason && el("p", "note", `passes: ${row.reason}`)
    );
  const columns = [
    nameColumn(timeline),
    KIND_COLUMN,
    { heading: "Status", key: "status", style: "kind", cell: status },
    ...trio("p50", "_ns", "median"),
    ...trio("total", "_ns", "total"),
    ...trio("count", "", "count"),
  ];
  const first = table.rows.some((row) => row.status !== "same") ? undefined : UNCHANGED_ROWS;
  return new SortedTable(table, columns, { first, tools: el("h3", "", "Kernels and transfers") })
    .node;
}
