// The tally: totals by kind, and a row with a histogram for each name.
import { keepInAddress, rememberView } from "./address.js";
import { el, explain, swatch, switcher } from "./dom.js";
import { counted, grouped, percent, quantity, time } from "./format.js";
import { nameSheet, namesakes } from "./kernels.js";
import { isQueue, rowsOf } from "./model.js";
import { categoryColour } from "./palette.js";
import { KIND_COLUMN, SortedTable, figure, nameColumn, plainColumn } from "./tables.js";

/** @typedef {import("./tables.js").Column} Column */
/** @typedef {import("./types.js").Navigator} Navigator */
/** @typedef {import("./types.js").Row} Row */
/** @typedef {import("./types.js").Run} Run */
/** @typedef {import("./types.js").Table} Table */

/** @type {(counts: number[], row: Row) => HTMLElement | null} */
function histogram(counts, row) {
  if (!counts.length) return null;
  const most = Math.max(...counts);
  const least = Math.max(row.min_ns, 1);
  /** @type {(bin: number) => string} */
  const edge = (bin) => time(Math.round(least * (row.max_ns / least) ** (bin / counts.length)));
  const bars = counts.map((count, bin) => {
    // By the square root, so that a few slow ones show beside the many.
    const bar = el("i", { style: `--part: ${count && Math.max(Math.sqrt(count / most), 0.1)}` });
    const about = row.estimate ? "≈ " : "";
    explain(bar, () => `${about}${grouped(count)} from ${edge(bin)} to ${edge(bin + 1)}`);
    return bar;
  });
  const words = `Durations from ${edge(0)} to ${edge(counts.length)}`;
  return el(
    "span",
    {
      class: "histogram",
      role: "img",
      "aria-label": words,
      style: `color: ${categoryColour(row.category)}`,
    },
    ...bars
  );
}

const TALLY_FIGURES = new Map([
  ["count", "Count"],
  ["min_ns", "Min"],
  ["p50_ns", "Median"],
  ["p99_ns", "p99"],
  ["max_ns", "Max"],
]);
const TALLY_ELSEWHERE =
  /^(name|category|backend|timed|mean_ns|bytes|bytes_per_s|estimate|total_ns)$|_(low|high)(_ns)?$/;

/** @type {(run: Run, table: Table, timeline: Navigator) => Column[]} */
function tallyColumns(run, table, timeline) {
  const key = (/** @type {Row} */ { name, category, backend }) =>
    JSON.stringify([name, category, backend]);
  /** @type {Map<string, number[]>} */
  const histograms = new Map();
  // Long names that were cut short may read alike, and then nothing tells whose is whose.
  for (const label of run.labels) {
    histograms.set(key(label), histograms.has(key(label)) ? [] : label.histogram);
  }
  // The bars of commands have a scale of their own, since a range can be as long as the run.
  const commands = commandKinds(run);
  const most = new Map([
    [true, 1],
    [false, 1],
  ]);
  for (const { category, total_ns: ns } of table.rows)
    most.set(commands.has(category), Math.max(Number(most.get(commands.has(category))), ns));
  const [{ window_ns: whole }] = rowsOf(run, "run");
  /** @type {(row: Row) => HTMLElement | null} */
  const share = (row) => {
    const part = row.total_ns / Number(most.get(commands.has(row.category)));
    const style = `--part: ${part}; color: ${categoryColour(row.category)}`;
    return row.total_ns === null
      ? null
      : el("span", "share", el("i", { style }), percent(row.total_ns, whole));
  };
  /** @type {(name: string, heading: string) => Column[]} */
  const ifAny = (name, heading) => {
    const cell = (/** @type {Row} */ row) => row[name] && figure(table, row, name);
    return table.rows.some((row) => row[name])
      ? [{ ...plainColumn(table, name, heading), cell }]
      : [];
  };
  const units = new Map(rowsOf(run, "counters").map(({ name, unit }) => [name, unit]));
  const joined = [...table.types.keys()]
    .filter((name) => !TALLY_FIGURES.has(name) && !TALLY_ELSEWHERE.test(name))
    .filter((name) => table.rows.some((row) => row[name] !== null))
    .map((name) => {
      const cell = (/** @type {Row} */ row) =>
        row[name] !== null &&
        (units.has(name) ? quantity(row[name], units.get(name)) : figure(table, row, name));
      return { heading: name, key: name, cell };
    });
  const merged = (/** @type {Row} */ row) =>
    namesakes(run, row).length && el("span", "pill", `${namesakes(run, row).length} kernels`);
  return [
    nameColumn(timeline, merged),
    KIND_COLUMN,
    plainColumn(table, "total_ns", "Total"),
    { heading: "Share of the run", cell: share, style: "kind wide" },
    ...[...TALLY_FIGURES].map(([name, heading]) => plainColumn(table, name, heading)),
    {
      heading: "Durations",
      style: "kind",
      cell: (row) => row.min_ns !== null && histogram(histograms.get(key(row)) || [], row),
    },
    ...ifAny("bytes", "Size"),
    ...ifAny("bytes_per_s", "Bandwidth"),
    ...joined,
  ];
}

/** @type {(run: Run) => Set<string>} */
function commandKinds(run) {
  const kinds = new Set(["kernel", "h2d", "d2h", "d2d"]);
  for (const lane of run.lanes.filter(isQueue)) {
    for (const label of new Set(lane.label)) kinds.add(run.labels[label].category);
  }
  return kinds;
}

/**
 * It opens on the GPU's own work. A kind is a category after a ".", or else "gpu" or "all".
 * @type {(run: Run, table: Table, timeline: Navigator, prefix: string) => HTMLElement}
 */
export function tally(run, table, timeline, prefix) {
  const commands = commandKinds(run);
  /** @type {string[]} */
  const categories = [...new Set(table.rows.map((row) => row.category))];
  const usual = categories.some((one) => commands.has(one)) ? "gpu" : "all";
  const choices = [
    ["gpu", "On the GPU"],
    ["all", "All"],
    ...categories.map((one) => [`.${one}`, one]),
  ].slice(usual === "gpu" ? 0 : 1);
  let kind = usual;
  /** @type {(value: string) => void} */
  const choose = (value) => {
    kind = choices.some(([one]) => one === value) ? value : usual;
    kinds.mark(kind);
    sorted.update();
  };
  const kinds = switcher("Kind", choices, choose);
  const sorted = new SortedTable(table, tallyColumns(run, table, timeline), {
    tools: kinds.node,
    unfold: (row) => nameSheet(run, row, timeline),
    changed: () => rememberView("tally"),
  });
  sorted.keeps = ({ category }) =>
    kind === "gpu" ? commands.has(category) : kind === "all" || kind === `.${category}`;
  choose(usual);
  keepInAddress(`${prefix}kind`, () => (kind === usual ? "" : kind), choose);
  keepInAddress(
    `${prefix}sort`,
    () => sorted.sorting,
    (text) => {
      sorted.sorting = table.types.has(text.replace(/^-/, "")) ? text : "";
      sorted.draw();
    }
  );
  keepInAddress(
    `${prefix}filter`,
    () => sorted.input.value,
    (text) => {
      sorted.input.value = text;
      sorted.draw();
    }
  );
  return el("div", "card tally", sorted.node);
}

/** @type {(run: Run) => HTMLElement | null} */
export function totals(run) {
  const table = run.tables.get("totals");
  const words = new Map([
    ["kernel", "Kernels"],
    ["h2d", "Host to device"],
    ["d2h", "Device to host"],
    ["d2d", "Copies on the device"],
    ["other", "Other commands"],
  ]);
  const rows = table ? table.rows.filter((row) => row.count && words.has(row.category)) : [];
  if (!table || !rows.length) return null;
  const tiles = rows.map((row) => {
    const moved = row.bytes_per_s
      ? [el("br", ""), figure(table, row, "bytes"), " at ", figure(table, row, "bytes_per_s")]
      : [];
    return el(
      "div",
      "card tile",
      el("p", "note", swatch(`var(--${row.category})`), words.get(row.category)),
      el("p", "large", figure(table, row, "total_ns")),
      el(
        "p",
        "note",
        row.count_low ? "≈ " : "",
        counted(row.count, row.category === "kernel" ? "run" : "command"),
        ...moved
      )
    );
  });
  return el("div", "tiles", ...tiles);
}
