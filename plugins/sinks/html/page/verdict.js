// The answer, before the evidence: where the time went, the loop, and the findings.
import { button, card, el, swatch } from "./dom.js";
import { counted, grouped, percent, time } from "./format.js";
import { iterationCard } from "./iterations.js";
import { rowsOf } from "./model.js";
import { figure, placeOf } from "./tables.js";

/** @typedef {import("./types.js").Row} Row */
/** @typedef {import("./types.js").Run} Run */
/** @typedef {import("./types.js").Navigator} Navigator */

/** Of a device's time: column, words and colour. The last two are for unknown causes. */
const PARTS = [
  ["busy_ns", "Device busy", "kernel"],
  ["launch_ns", "Idle: launch latency", "d2d"],
  ["call_ns", "Idle: in runtime calls", "api"],
  ["build_ns", "Idle: building programs", "d2h"],
  ["range_ns", "Idle: in marked ranges", "dual"],
  ["host_ns", "Idle: in the program's own code", "host"],
  ["idle_ns", "Idle", "host"],
  ["rest_ns", "Idle, or work that the cuts leave out", "host"],
];
const MOST_DEVICES = 8;
const MOST_ERRORS = 3;
const MOST_LINES = 5;

/** @type {(row: Row) => number} */
const wholeOf = (row) => PARTS.reduce((sum, [key]) => sum + (row[key] || 0), 0);
/** @type {(row: Row) => string} */
const busyShare = (row) => (row.estimate ? "about " : "") + percent(row.busy_ns, wholeOf(row));

/** @type {(rows: Row[]) => Row[]} */
const busiestFirst = (rows) =>
  rows.filter((row) => row.busy_ns).sort((a, b) => b.busy_ns - a.busy_ns);

/**
 * A row for each device whose time was measured, with the causes of its idling if they are known.
 * @type {(run: Run) => Row[]}
 */
function splits(run) {
  const [{ window_ns: whole }] = rowsOf(run, "run");
  const causes = busiestFirst(rowsOf(run, "idle"));
  return busiestFirst(rowsOf(run, "devices")).map(
    (device) =>
      causes.find(({ host, key }) => host === device.host && key === device.key) || {
        ...device,
        rest_ns: device.idle_ns === null ? Math.max(whole - device.busy_ns, 0) : 0,
      }
  );
}

/** @type {(title: string, row: Row) => HTMLElement} */
function splitBar(title, row) {
  const whole = wholeOf(row);
  const parts = PARTS.filter(([key]) => row[key]).map(([key, words, colour]) => {
    const style = `flex-grow: ${(1000 * row[key]) / whole}; background: var(--${colour})`;
    const said = `${words}: ${time(row[key])}, ${percent(row[key], whole)}`;
    return el(
      "span",
      { style, title: said, role: "img", "aria-label": said },
      row[key] > whole / 12 && percent(row[key], whole)
    );
  });
  const heading = el("p", "split-title", el("span", "clipped", title), el("b", "", time(whole)));
  return el("div", "", heading, el("div", "split", ...parts));
}

/** @type {(run: Run) => HTMLElement | null} */
function timeCard(run) {
  const whole = splits(run);
  const typical = busiestFirst(rowsOf(run, "iterations_idle"));
  if (!whole.length) return null;
  const device = (/** @type {Row} */ row) =>
    `${row.device || row.name}${row.estimate ? " (estimate)" : ""}`;
  const used = PARTS.filter(([key]) => [...whole, ...typical].some((row) => row[key]));
  return card(
    "Where the time went",
    ...whole.slice(0, MOST_DEVICES).map((row) => splitBar(`The run, on ${device(row)}`, row)),
    whole.length > MOST_DEVICES &&
      el("p", "note", `and ${counted(whole.length - MOST_DEVICES, "less busy device")}`),
    ...typical
      .slice(0, 1)
      .map((row) =>
        splitBar(
          `The representative iteration${whole.length > 1 ? `, on ${device(row)}` : ""}`,
          row
        )
      ),
    el(
      "p",
      "legend",
      ...used.map(([, words, colour]) => el("span", "", swatch(`var(--${colour})`), words))
    )
  );
}

/** @type {(run: Run) => HTMLElement} */
function headline(run) {
  const [facts] = rowsOf(run, "run");
  const [loop] = rowsOf(run, "iterations");
  const devices = splits(run);
  const subject = devices.length > 1 ? "The busiest device" : "The device";
  const strong = (/** @type {string} */ text) => el("b", "", text);
  const span = facts.window_ns === facts.wall_ns ? " run." : " that the cuts leave.";
  const unknown = rowsOf(run, "devices").some((row) => row.commands)
    ? "How busy the device was is not known for the "
    : "No work on a device was timed in the ";
  const whole = devices.length
    ? [
        `${subject} was busy for `,
        strong(busyShare(devices[0])),
        " of the ",
        strong(time(facts.window_ns)),
        span,
      ]
    : [unknown, strong(time(facts.window_ns)), span];
  if (!loop) return el("p", "headline", ...whole);
  const [usual] = busiestFirst(rowsOf(run, "iterations_idle"));
  const sentence = [
    "Its loop runs ",
    grouped(loop.count),
    " times, at ",
    strong(time(loop.period_ns)),
    " an iteration",
  ];
  const idle = usual
    ? [
        `. ${subject} idles for `,
        strong(percent(1 - usual.busy_ns / wholeOf(usual))),
        " of a usual one",
      ]
    : [];
  const doubt = loop.doubt ? ` This may not be the program's step, since ${loop.doubt}.` : "";
  return el("p", "headline", ...whole, el("br", ""), ...sentence, ...idle, ".", doubt);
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
      ? [" · ", figure(table, row, "bytes"), " at ", figure(table, row, "bytes_per_s")]
      : [];
    return el(
      "div",
      "card tile",
      el("p", "note", swatch(`var(--${row.category})`), words.get(row.category)),
      el("p", "large", figure(table, row, "total_ns")),
      el("p", "note", counted(row.count, row.category === "kernel" ? "run" : "command"), ...moved)
    );
  });
  return el("div", "tiles", ...tiles);
}

/** @type {(run: Run, timeline: Navigator) => HTMLElement | null} */
function findingsCard(run, timeline) {
  if (!run.tables.has("findings") || !run.records) return null;
  const [{ window_ns: whole, match, range }] = rowsOf(run, "run");
  const items = rowsOf(run, "findings").map((row) => {
    const cost = row.step_cost_ns
      ? [el("b", "", time(row.step_cost_ns)), el("span", "note", "a step")]
      : row.cost_ns === null
        ? []
        : [el("b", "", time(row.cost_ns)), el("span", "note", percent(row.cost_ns, whole))];
    const gain = row.predicted_period_ns
      ? ` Mended, a step would take about ${time(row.predicted_period_ns)}.`
      : "";
    const show = () => timeline.show(row.start_ns, row.duration_ns, row.name);
    return el(
      "li",
      "",
      el("p", "cost", ...cost),
      el(
        "div",
        "",
        el("p", "", el("code", "", row.id), " ", row.text, gain),
        el("p", "advice", row.advice),
        row.place && el("p", "note source", "At ", placeOf(row), " ", el("code", "", row.source))
      ),
      typeof row.start_ns === "number" &&
        button("Show", show, { "aria-label": `Show ${row.id} on the timeline` })
    );
  });
  if (items.length) return card("Findings", el("ol", "findings", ...items));
  const why =
    match || range
      ? "They are not looked for under --match or --range."
      : rowsOf(run, "tally").some((row) => row.estimate)
        ? "Most are not looked for under --budget."
        : "None of the known problems was seen.";
  return el("p", "card note", el("b", "", "No findings. "), why);
}

/**
 * The costliest lines of code by one measure. A line of under 1% is left out.
 * @type {(run: Run, title: string, measure: (row: Row) => number, note: (row: Row) => string)
 *   => HTMLElement | null}
 */
function linesCard(run, title, measure, note) {
  const lines = [...rowsOf(run, "code")].sort((a, b) => measure(b) - measure(a));
  const whole = lines.reduce((sum, row) => sum + measure(row), 0);
  const items = lines
    .filter((row) => measure(row) > whole / 100)
    .slice(0, MOST_LINES)
    .map((row) =>
      el(
        "li",
        "",
        el("b", "", time(measure(row))),
        el("span", "note", percent(measure(row), whole)),
        el("span", "clipped", placeOf(row)),
        el("code", { class: "clipped", title: row.text || "" }, row.text || row.function),
        el("span", "note clipped", note(row))
      )
    );
  return items.length ? card(title, el("ol", "lines", ...items)) : null;
}

/** @type {(run: Run) => HTMLElement | null} */
function codeCards(run) {
  const idle = linesCard(
    run,
    "Idle time by line, after start-up",
    (row) => row.idle_ns - row.startup_ns,
    (row) => (row.after ? `from ${row.after} to here` : row.state)
  );
  const work = linesCard(
    run,
    "Device time by line",
    (row) => row.kernel_ns + row.transfer_ns,
    (row) => row.launches && counted(row.launches, "kernel")
  );
  return (idle || work) && el("div", "cards", idle, work);
}

/** @type {(run: Run) => HTMLElement[]} */
function notices(run) {
  const [{ signal, exit_code: status, complete }] = rowsOf(run, "run");
  const errors = rowsOf(run, "errors").map(
    (row) => `${row.call} (${row.error}, ${counted(row.count, "time")})`
  );
  const more = errors.length > MOST_ERRORS ? `, and ${errors.length - MOST_ERRORS} more` : "";
  const texts = [
    signal && `The program was killed by signal ${signal}.`,
    status && `The program exited with status ${status}.`,
    !complete && "The capture is incomplete.",
    errors.length && `Failed: ${errors.slice(0, MOST_ERRORS).join(", ")}${more}.`,
    ...rowsOf(run, "warnings").map((row) => row.text),
  ];
  return texts.filter(Boolean).map((text) => el("p", "notice", text));
}

/** @type {(run: Run, timeline: Navigator) => HTMLElement} */
export function verdict(run, timeline) {
  const cards = el("div", "cards", timeCard(run), iterationCard(run, timeline));
  const causes = [findingsCard(run, timeline), codeCards(run)];
  return el("div", "stack", headline(run), ...notices(run), cards, ...causes);
}
