// Values as people read them, the same in every locale.

/** Of enum gpuprof_type. */
export const TYPE = {
  TEXT: 0,
  LIST: 1,
  RATE: 0x102,
  SHARE: 0x202,
  BOOL: 0x103,
  COUNT: 0x203,
  NS: 0x303,
  BYTES: 0x403,
};

/** @type {(value: number, step: number, units: string[]) => string} */
function scaled(value, step, units) {
  let size = Math.abs(value);
  let unit = 0;
  for (; size >= 999.5 && unit + 1 < units.length; unit++) size /= step;
  const decimals = unit ? Number(size < 99.95) + Number(size < 9.995) : 0;
  return `${value < 0 ? "−" : ""}${size.toFixed(decimals)} ${units[unit]}`;
}

/** @type {(ns: number) => string} */
export const time = (ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
/** @type {(count: number) => string} */
export const size = (count) => scaled(count, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
/** @type {(perSecond: number) => string} */
export const rate = (perSecond) => scaled(perSecond, 1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]);
/** @type {(count: number) => string} */
export const grouped = (count) => count.toLocaleString("en-US");
/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(value: number) => string} */
export function real(value) {
  const large = Math.abs(value) >= 1e6 && Math.abs(value) < 1e15;
  return large
    ? scaled(value, 1000, ["", "k", "M", "G", "T"])
    : String(Number(value.toPrecision(4)));
}

/** @type {(value: number, unit?: string) => string} */
export function quantity(value, unit = "") {
  if (unit === "B") return size(value);
  if (unit === "B/s") return rate(value);
  return `${real(value)}${unit === "%" ? "" : " "}${unit}`.trim();
}

/** @type {(part: number, whole?: number) => string} */
export function percent(part, whole = 1) {
  const share = whole ? (100 * part) / whole : 0;
  if (share > 0 && share < 0.05) return "<0.1%";
  if (share >= 99.95 && share < 100) return ">99.9%";
  return `${share.toFixed(Math.abs(share) < 9.95 || (share > 99 && share < 99.95) ? 1 : 0)}%`;
}

/** @type {(fraction: number) => string} */
export function change(fraction) {
  if (Math.abs(fraction) < 0.0005) return "0.0%";
  return (fraction < 0 ? "−" : "+") + percent(Math.abs(fraction));
}

/**
 * A moment, with the digits that tell it from one `step` later.
 * @type {(ns: number, step: number) => string}
 */
export function moment(ns, step) {
  const unit = Math.min(Math.floor(Math.log10(Math.max(ns, step, 1)) / 3), 3);
  const decimals = Math.max(3 * unit - Math.floor(Math.log10(Math.max(step, 1))), 0);
  return `${(ns / 1000 ** unit).toFixed(decimals)} ${["ns", "µs", "ms", "s"][unit]}`;
}

/** @type {(value: import("./types.js").Cell | undefined, type: number | undefined) => string} */
export function cellText(value, type) {
  if (value === null || value === undefined) return "n/a";
  if (typeof value !== "number") return Array.isArray(value) ? value.join(" ") : value;
  if (type === TYPE.NS) return time(value);
  if (type === TYPE.BYTES) return size(value);
  if (type === TYPE.RATE) return rate(value);
  if (type === TYPE.SHARE) return percent(value);
  if (type === TYPE.COUNT) return grouped(value);
  if (type === TYPE.BOOL) return value ? "yes" : "no";
  return Number.isInteger(value) && Math.abs(value) < 1e7 ? String(value) : real(value);
}

/**
 * A C++ function without its return type and namespaces, which crowd out what tells it apart.
 * @type {(label: {name: string, category: string}) => string}
 */
export function shortName({ name, category }) {
  if (category !== "kernel") return name;
  return name.replace(/^void /, "").replace(/(\(anonymous namespace\)|\b\w+)::/g, "");
}
