// The critical path of a steady step: what its length is made of.
import { button, card, el, swatch } from "./dom.js";
import { percent, shortName, time } from "./format.js";
import { entryOf, rowsOf } from "./model.js";
import { baseName, codeLine } from "./stacks.js";

/** @typedef {import("./types.js").Row} Row */
/** @typedef {import("./types.js").Run} Run */
/** @typedef {{ns: number, words: string, colour: string}} Part */

const MOST_CRITICAL = 6;

/** By category, or for the host's own time by name: words and colour. */
const CRITICAL_KINDS = new Map([
  ["kernel", ["Kernels", "kernel"]],
  ["collective", ["Collectives", "driver"]],
  ["h2d", ["Host to device", "h2d"]],
  ["d2h", ["Device to host", "d2h"]],
  ["d2d", ["Copies on the device", "dual"]],
  ["api", ["Runtime calls", "api"]],
  ["latency", ["Launch latency", "d2d"]],
  ["input", ["Waiting for input", "throttle"]],
  ["stalls", ["Stalls", "slow"]],
  ["own code", ["The program's own code", "idle"]],
]);

/** @type {(row: Row) => string[]} */
const criticalKind = ({ category, name }) =>
  CRITICAL_KINDS.get(category === "host" ? name : category) || ["Other", "other"];

/** @type {(title: string, parts: Part[]) => HTMLElement} */
export function stackedBar(title, parts) {
  const whole = parts.reduce((sum, { ns }) => sum + ns, 0);
  const pieces = parts.map(({ ns, words, colour }) => {
    const style = `flex-grow: ${(1000 * ns) / whole}; background: var(--${colour})`;
    const said = `${words}: ${time(ns)}, ${percent(ns, whole)}`;
    return el(
      "span",
      { style, title: said, role: "img", "aria-label": said },
      ns > whole / 9 && percent(ns, whole)
    );
  });
  const heading = el("p", "split-title", el("span", "clipped", title), el("b", "", time(whole)));
  return el("div", "", heading, el("div", "split", ...pieces));
}

/**
 * The table has only the short form of a place.
 * @type {(run: Run, place: string) => {file?: string, line?: number}}
 */
function fileAndLine(run, place) {
  const [, name, line] = /^(.*):(\d+)$/.exec(place) || [];
  const files = [...run.ownFiles].filter((file) => baseName(file) === name);
  return files.length === 1 ? { file: files[0], line: Number(line) } : {};
}

/** @type {(run: Run, timeline: import("./types.js").Navigator, row: Row) => HTMLElement} */
function criticalItem(run, timeline, row) {
  const [words, colour] = criticalKind(row);
  const category = row.category === "collective" ? "kernel" : row.category;
  const name = /^(host|latency)$/.test(category)
    ? el("span", "clipped", words)
    : button(shortName({ name: row.name, category }), () => timeline.find(row.name, category), {
        class: "plain",
        title: row.name,
      });
  const gain = row.gain_if_halved_ns && `twice as fast gains about ${time(row.gain_if_halved_ns)}`;
  return el(
    "li",
    "",
    el("b", "", time(row.critical_ns)),
    el("span", "note", percent(row.share)),
    el("div", "named", swatch(`var(--${colour})`), name),
    el("span", "", row.place && codeLine(run, timeline, row.place, fileAndLine(run, row.place))),
    el("span", "note wide", gain)
  );
}

/** @type {(run: Run, timeline: import("./types.js").Navigator) => HTMLElement | null} */
export function criticalCard(run, timeline) {
  const rows = rowsOf(run, "critical_path").filter((row) => row.critical_ns > 0);
  if (!rows.length) return null;
  /** @type {Map<string, Part>} */
  const kinds = new Map();
  for (const row of rows) {
    const [words, colour] = criticalKind(row);
    entryOf(kinds, words, () => ({ ns: 0, words, colour })).ns += row.critical_ns;
  }
  const parts = [...kinds.values()].sort((a, b) => b.ns - a.ns);
  const items = rows.filter((row) => row.share >= 0.01).slice(0, MOST_CRITICAL);
  return card(
    "The critical path",
    stackedBar("What a steady step waits for", parts),
    el(
      "p",
      "legend",
      ...parts
        .filter(({ ns }) => ns >= parts[0].ns / 200)
        .map(({ words, colour }) => el("span", "", swatch(`var(--${colour})`), words))
    ),
    el("ol", "critical", ...items.map((row) => criticalItem(run, timeline, row)))
  );
}
