// Sortable tables: the tally with its histograms, and any other table as it comes.
import { button, el, fill, hideTooltip, showTooltip, swatch } from "./dom.js";
import { TYPE, cellText, counted, grouped, percent, quantity, shortName, time } from "./format.js";
import { rowsOf } from "./model.js";
import { categoryColour } from "./palette.js";

/** @typedef {import("./types.js").Row} Row */
/** @typedef {import("./types.js").Run} Run */
/** @typedef {import("./types.js").Table} Table */

/**
 * @typedef {object} Column
 * @property {string} heading
 * @property {string} [key] what it is sorted by
 * @property {(row: Row) => import("./dom.js").Child} cell
 * @property {string} [style] a class; numbers have none
 */

const FIRST_ROWS = 15;
const MORE_ROWS = 200;

const OF_CODE = ["code", "blame", "workers", "diff_lines"];
const IN_PLACE = /^(file|line|new_line|module|offset|own)$/;

/** What is estimated in a row that says `estimate`. */
const ESTIMATED =
  /(total|mean|p50|p99|busy|idle|kernel|h2d|d2h|d2d)_ns$|^(bytes_per_s|min|mean|max)$/;

/** @type {(table: Table, row: Row, key: string) => HTMLElement | string} */
export function figure(table, row, key) {
  const text = cellText(row[key], table.types.get(key));
  const [low, high] = ["_low_ns", "_high_ns"].map((bound) => key.replace(/_ns$/, "") + bound);
  if (!row.estimate || row[key] === null || !ESTIMATED.test(key)) return text;
  const bounds =
    typeof row[low] === "number"
      ? `, from ${time(row[low])} to ${cellText(row[high], TYPE.NS)}`
      : "";
  return el("abbr", { title: `An estimate${bounds}` }, `≈ ${text}`);
}

/** @type {(table: Table, key: string, heading?: string) => Column} */
export function plainColumn(table, key, heading = "") {
  const wordy = table.types.get(key) === TYPE.TEXT || table.types.get(key) === TYPE.LIST;
  const words = key.replace(/_ns$/, "").replace(/_/g, " ");
  return {
    heading: heading || words,
    key,
    cell: (row) => figure(table, row, key),
    style: wordy ? "words" : "",
  };
}

/**
 * What was not measured comes last either way.
 * @type {(key: string, sign: number) => (a: Row, b: Row) => number}
 */
function order(key, sign) {
  return ({ [key]: a }, { [key]: b }) =>
    a === null || b === null
      ? Number(a === null) - Number(b === null)
      : sign * (Number(a > b) - Number(a < b));
}

/** @type {(table: Table, columns: Column[]) => HTMLElement} */
export function sortable({ rows: all, leftOut, name }, columns) {
  const rows = [...all];
  const body = el("tbody", "");
  let shown = FIRST_ROWS;
  const more = button("", () => {
    shown += MORE_ROWS;
    draw();
  });
  const missing = ` The page leaves out ${counted(leftOut, "row")}: see -f csv --table ${name}.`;
  const foot = el("p", "note", rows.length > shown && more, leftOut && missing);
  const draw = () => {
    const cells = (/** @type {Row} */ row) =>
      columns.map((column) => el("td", column.style || "", column.cell(row)));
    fill(body, ...rows.slice(0, shown).map((row) => el("tr", "", ...cells(row))));
    fill(more, `Show ${Math.min(rows.length - shown, MORE_ROWS)} more of ${grouped(rows.length)}`);
    more.hidden = rows.length <= shown;
  };
  const heads = columns.map(({ heading, key, style }) => {
    const head = el("th", { scope: "col", class: style || "" });
    const sort = () => {
      const now = head.getAttribute("aria-sort");
      const ascending = now ? now === "descending" : /words|name|brief/.test(style || "");
      heads.forEach((other) => other.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      rows.sort(order(String(key), ascending ? 1 : -1));
      draw();
    };
    fill(head, key ? button(heading, sort) : heading);
    return head;
  });
  draw();
  const table = el("table", "", el("thead", "", el("tr", "", ...heads)), body);
  return el("div", "", el("div", { class: "sideways", tabindex: "0" }, table), foot);
}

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
    bar.addEventListener("pointermove", (event) =>
      showTooltip(
        event,
        `${row.estimate ? "≈ " : ""}${grouped(count)} from ${edge(bin)} to ${edge(bin + 1)}`
      )
    );
    bar.addEventListener("pointerleave", hideTooltip);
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

/** @type {(search: (text: string) => void) => Column} */
export function nameColumn(search) {
  /** @type {(row: Row) => HTMLElement} */
  const cell = ({ name, category }) =>
    button(shortName({ name, category }) || "(no name)", () => search(name), {
      class: "plain",
      title: name,
    });
  return { heading: "Name", key: "name", style: "name", cell };
}

/** @type {Column} */
export const KIND_COLUMN = {
  heading: "Kind",
  key: "category",
  style: "kind",
  cell: (row) => el("span", "", swatch(categoryColour(row.category)), row.category),
};

const TALLY_FIGURES = new Map([
  ["count", "Count"],
  ["min_ns", "Min"],
  ["p50_ns", "Median"],
  ["p99_ns", "p99"],
  ["max_ns", "Max"],
]);
const TALLY_ELSEWHERE =
  /^(name|category|backend|timed|mean_ns|bytes|bytes_per_s|estimate|total(_low|_high)?_ns)$/;

/** @type {(run: Run, table: Table, search: (text: string) => void) => HTMLElement} */
function tallyTable(run, table, search) {
  const key = (/** @type {Row} */ { name, category, backend }) =>
    JSON.stringify([name, category, backend]);
  /** @type {Map<string, number[]>} */
  const histograms = new Map();
  // Long names that were cut short may read alike, and then nothing tells whose is whose.
  for (const label of run.labels) {
    histograms.set(key(label), histograms.has(key(label)) ? [] : label.histogram);
  }
  const most = table.rows.reduce((largest, row) => Math.max(largest, row.total_ns), 1);
  const [{ window_ns: whole }] = rowsOf(run, "run");
  /** @type {(row: Row) => HTMLElement | null} */
  const share = (row) => {
    const style = `--part: ${row.total_ns / most}; color: ${categoryColour(row.category)}`;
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
  return sortable(table, [
    nameColumn(search),
    KIND_COLUMN,
    plainColumn(table, "total_ns", "Total"),
    { heading: "Share of the time", cell: share, style: "kind" },
    ...[...TALLY_FIGURES].map(([name, heading]) => plainColumn(table, name, heading)),
    {
      heading: "Durations",
      style: "kind",
      cell: (row) => row.min_ns !== null && histogram(histograms.get(key(row)) || [], row),
    },
    ...ifAny("bytes", "Size"),
    ...ifAny("bytes_per_s", "Bandwidth"),
    ...joined,
  ]);
}

/** @type {(run: Run, table: Table, search: (text: string) => void) => HTMLElement} */
export function tally(run, table, search) {
  const holder = el("div", "");
  const kinds = ["", ...new Set(table.rows.map((row) => row.category))];
  /** @type {(kind: string) => void} */
  const choose = (kind) => {
    const rows = table.rows.filter((row) => !kind || row.category === kind);
    buttons.forEach((node, i) => node.setAttribute("aria-pressed", String(kinds[i] === kind)));
    fill(holder, tallyTable(run, { ...table, rows }, search));
  };
  const buttons = kinds.map((kind) => button(kind || "All", () => choose(kind)));
  choose("");
  return el("div", "card tally", el("p", "joined kinds", ...buttons), holder);
}

/** @type {(row: Row) => HTMLElement} */
export function placeOf({ place, file, module }) {
  return el("code", { title: [place, file || module].filter(Boolean).join(" in ") }, place);
}

/** @type {(table: Table, key: string) => Column} */
function codeColumn(table, key) {
  /** @type {(row: Row) => import("./dom.js").Child} */
  const cell = (row) => {
    if (key === "place") return placeOf(row);
    if (key === "text") return row.text && el("code", { title: row.text }, row.text);
    if (key === "share") return percent(row.share);
    if (table.types.get(key) === TYPE.TEXT) return el("span", { title: row[key] || "" }, row[key]);
    return row[key] !== 0 && figure(table, row, key);
  };
  const column = plainColumn(table, key, key === "text" ? "source" : "");
  return { ...column, cell, style: column.style && "brief" };
}

/**
 * Every column that has something in it. In a table of code, `place` stands for several.
 * @type {(table: Table) => HTMLElement}
 */
export function wholeTable(table) {
  const keys = [...table.types.keys()].filter((key) => !/_(low|high)_ns$|^shape$/.test(key));
  const used = keys.filter((key) => table.rows.some((row) => row[key] !== null));
  if (!OF_CODE.includes(table.name)) {
    return sortable(
      table,
      used.map((key) => plainColumn(table, key))
    );
  }
  const first = ["place", "text"].filter((key) => used.includes(key));
  const rest = used.filter((key) => !first.includes(key) && !IN_PLACE.test(key));
  return sortable(
    table,
    [...first, ...rest].map((key) => codeColumn(table, key))
  );
}

/**
 * Drawn when it is first opened.
 * @type {(table: Table) => HTMLElement}
 */
export function folded(table) {
  const count = el("span", "count", grouped(table.rows.length + table.leftOut));
  const node = el("details", "card", el("summary", "", table.title || table.name, count));
  node.addEventListener("toggle", () => node.append(wholeTable(table)), { once: true });
  return node;
}
