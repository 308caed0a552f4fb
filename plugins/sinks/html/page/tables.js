// Tables that sort and filter, and any table of the report as it comes.
import { button, disclosure, el, fill, swatch } from "./dom.js";
import {
  TYPE,
  cellText,
  counted,
  grouped,
  percent,
  quantity,
  shortName,
  size,
  time,
} from "./format.js";
import { categoryColour } from "./palette.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./types.js").Row} Row */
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
const FEWEST_TO_FILTER = 4;
const NAME_TAIL = 6;

const OF_CODE = ["code", "blame", "workers", "diff_lines"];
const IN_PLACE = /^(file|line|new_line|module|offset|own)$/;

/** What is estimated in a row that says `estimate`. */
const ESTIMATED =
  /(total|mean|p50|p99|busy|idle|kernel|h2d|d2h|d2d)_ns$|^(bytes_per_s|min|mean|max)$/;

/** Columns whose names would not say what they hold, by table and column. */
const HEADINGS = new Map([
  ["idle host_ns", "own code"],
  ["iterations_idle host_ns", "own code"],
  ["ranges host_ns", "on the host"],
  ["ranges dual_ns", "on the GPU"],
]);

/**
 * Some columns have their unit in another cell, or only in their name.
 * @type {(table: Table, row: Row, key: string) => string}
 */
function cellWords(table, row, key) {
  const value = row[key];
  if (table.name === "ranges" && key === "name" && !value) return "(outside any range)";
  if (typeof value !== "number") return cellText(value, table.types.get(key));
  if (row.unit && /^(min|mean|max|peak)$/.test(key)) return quantity(value, row.unit);
  if (key === "value" && /bytes_per_s$/.test(row.property)) return quantity(value, "B/s");
  if (key === "value" && /bytes/.test(row.property)) return size(value);
  return /^(share|spread|confidence)$/.test(key)
    ? percent(value)
    : cellText(value, table.types.get(key));
}

/** @type {(table: Table, row: Row, key: string) => HTMLElement | string} */
export function figure(table, row, key) {
  const text = cellWords(table, row, key);
  const [low, high] = ["_low_ns", "_high_ns"].map((bound) => key.replace(/_ns$/, "") + bound);
  if (typeof row.count_low === "number" && row[key] && /^(count|bytes)$/.test(key)) {
    const [least, most] = [row.count_low, row.count_high].map((one) => cellText(one, TYPE.COUNT));
    const title = `An estimate, from a count of ${least} to ${most}`;
    return el("abbr", { title }, `≈ ${text}`);
  }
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
  const stem = key.replace(/_ns$/, "");
  const words = (stem !== key && table.types.has(stem) ? `${stem} time` : stem).replace(/_/g, " ");
  return {
    heading: heading || HEADINGS.get(`${table.name} ${key}`) || words,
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

/** A table that can be sorted and filtered, and whose rows may unfold. */
export class SortedTable {
  /**
   * @param {Table} table
   * @param {Column[]} columns
   * @param {object} [options]
   * @param {number} [options.first] how many rows it shows at first
   * @param {Child} [options.tools] stand beside the filter
   * @param {(row: Row) => Node} [options.unfold]
   * @param {() => void} [options.changed]
   */
  constructor(table, columns, options = {}) {
    const { first = FIRST_ROWS, tools = null, changed = () => undefined } = options;
    this.table = table;
    this.columns = columns;
    this.unfold = options.unfold;
    this.shown = first;
    this.changed = changed;
    /** The column's key, after a "-" if it is descending. */
    this.sorting = "";
    /** @type {(row: Row) => boolean} */
    this.keeps = () => true;
    /** @type {Set<Row>} */
    this.unfolded = new Set();
    this.input = el("input", {
      type: "search",
      placeholder: "Filter by name",
      "aria-label": "Filter the table",
    });
    this.input.addEventListener("input", () => this.update());
    this.heads = columns.map((column) => this.makeHead(column));
    this.body = el("tbody", "");
    this.foot = el("p", "note");
    const grid = el("table", "", el("thead", "", el("tr", "", ...this.heads)), this.body);
    const filters = tools || (table.rows.length > FEWEST_TO_FILTER && first === FIRST_ROWS);
    const bar = filters && el("div", "toolbar", tools, this.input);
    this.node = el(
      "div",
      "table",
      bar,
      el("div", { class: "sideways", tabindex: "0" }, grid),
      this.foot
    );
    this.draw();
  }

  /** @type {(column: Column) => HTMLElement} */
  makeHead({ heading, key = "", style = "" }) {
    const sort = () => {
      const [up, down] = [key, `-${key}`];
      const usual = /words|name|brief/.test(style) ? up : down;
      this.sorting = this.sorting === up ? down : this.sorting === down ? up : usual;
      this.update();
    };
    return el("th", { scope: "col", class: style }, key ? button(heading, sort) : heading);
  }

  update() {
    this.draw();
    this.changed();
  }

  /** @returns {Row[]} */
  chosenRows() {
    const wanted = this.input.value.trim().toLowerCase();
    const named = this.columns.some(({ style }) => style === "name");
    /** @type {(row: Row) => unknown[]} */
    const textsOf = (row) =>
      named
        ? [row.name, shortName({ name: row.name, category: row.category })]
        : this.columns.map(({ key = "" }) => row[key]);
    /** @type {(row: Row) => boolean} */
    const matches = (row) =>
      textsOf(row).some((cell) => typeof cell === "string" && cell.toLowerCase().includes(wanted));
    const rows = this.table.rows.filter((row) => this.keeps(row) && (!wanted || matches(row)));
    const descending = this.sorting.startsWith("-");
    return this.sorting
      ? rows.sort(order(this.sorting.slice(Number(descending)), descending ? -1 : 1))
      : rows;
  }

  /** @type {(row: Row) => HTMLElement[]} */
  makeRow(row) {
    const { columns, unfold, unfolded } = this;
    const cells = columns.map((column) => el("td", column.style || "", column.cell(row)));
    const line = el("tr", "", ...cells);
    if (!unfold) return [line];
    const inner = el("td", { colspan: String(columns.length) });
    const more = el("tr", "more", inner);
    const show = () => {
      fold.setAttribute("aria-expanded", String(unfolded.has(row)));
      fill(inner, unfolded.has(row) && unfold(row));
      if (unfolded.has(row)) line.after(more);
      else more.remove();
    };
    const toggle = () => {
      if (!unfolded.delete(row)) unfolded.add(row);
      show();
    };
    const fold = button("", toggle, { class: "fold", "aria-label": "Full name and details" });
    (cells[0].firstElementChild || cells[0]).prepend(fold);
    show();
    return unfolded.has(row) ? [line, more] : [line];
  }

  draw() {
    const rows = this.chosenRows();
    const { leftOut, name } = this.table;
    const left = rows.length - this.shown;
    const more = button(`Show ${Math.min(left, MORE_ROWS)} more of ${grouped(rows.length)}`, () => {
      this.shown += MORE_ROWS;
      this.draw();
      /** @type {HTMLElement} */ (this.foot.previousElementSibling).focus({ preventScroll: true });
    });
    const missing = ` The page leaves out ${counted(leftOut, "row")}: see -f csv --table ${name}.`;
    this.columns.forEach(({ key }, i) => {
      const way = [key, `-${key}`].indexOf(this.sorting);
      if (way < 0) this.heads[i].removeAttribute("aria-sort");
      else this.heads[i].setAttribute("aria-sort", way ? "descending" : "ascending");
    });
    fill(this.body, ...rows.slice(0, this.shown).flatMap((row) => this.makeRow(row)));
    fill(this.foot, left > 0 && more, !rows.length && "No row matches.", leftOut && missing);
  }
}

/**
 * A long name is cut in the middle, since kernels often differ only at their ends. Beside a mark
 * there is no room for both parts.
 * @type {(words: string) => HTMLElement}
 */
function clippedName(words) {
  const letters = [...words];
  const tail = letters.length > 2 * NAME_TAIL ? letters.splice(-NAME_TAIL).join("") : "";
  return el("span", "ends", el("span", "clipped", letters.join("")), tail);
}

/**
 * A click on a name finds exactly that name of that kind. `mark` adds something after it.
 * @type {(timeline: import("./types.js").Navigator, mark?: (row: Row) => Child) => Column}
 */
export function nameColumn(timeline, mark = () => null) {
  /** @type {(row: Row) => HTMLElement} */
  const cell = (row) => {
    const { name, category } = row;
    const words = shortName({ name, category }) || "(no name)";
    const marked = mark(row);
    const find = button(marked ? words : clippedName(words), () => timeline.find(name, category), {
      class: "plain",
      title: name,
    });
    return el("div", "named", swatch(categoryColour(category)), find, marked);
  };
  return { heading: "Name", key: "name", style: "name", cell };
}

/** @type {Column} */
export const KIND_COLUMN = {
  heading: "Kind",
  key: "category",
  style: "kind wide",
  cell: (row) => row.category,
};

/** @type {(row: Row) => HTMLElement} */
function placeOf({ place, file, module }) {
  return el("code", { title: [place, file || module].filter(Boolean).join(" in ") }, place);
}

/** @type {(table: Table, key: string) => Column} */
function codeColumn(table, key) {
  /** @type {(row: Row) => import("./dom.js").Child} */
  const cell = (row) => {
    if (key === "place") return placeOf(row);
    if (key === "text") return row.text && el("code", { title: row.text }, row.text);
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
  const keys = [...table.types.keys()].filter((key) => !/_(low|high)(_ns)?$|^shape$/.test(key));
  const used = keys.filter((key) => table.rows.some((row) => row[key] !== null));
  const first = ["place", "text"].filter((key) => used.includes(key));
  const rest = used.filter((key) => !first.includes(key) && !IN_PLACE.test(key));
  const columns = OF_CODE.includes(table.name)
    ? [...first, ...rest].map((key) => codeColumn(table, key))
    : used.map((key) => plainColumn(table, key));
  return new SortedTable(table, columns).node;
}

/**
 * A table of one row is there even if nothing was lost, or no cost is known.
 * @type {(table: Table) => boolean}
 */
export const saysSomething = (table) => table.rows.some((row) => Object.values(row).some(Boolean));

/** @type {(table: Table) => HTMLElement} */
export function folded(table) {
  const rows = table.rows.length + table.leftOut;
  const count = rows > 1 && el("span", "count", grouped(rows));
  return disclosure("card", [table.title || table.name, count], () => wholeTable(table));
}
