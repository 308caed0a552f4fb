// Puts the page together, for one run or for two side by side.
import { comparisonSummary, comparisonTable } from "./compare.js";
import { KEY_HELP } from "./controls.js";
import { button, card, el } from "./dom.js";
import { time } from "./format.js";
import { loadRun, rowsOf } from "./model.js";
import { folded, tally, wholeTable } from "./tables.js";
import { Timeline } from "./timeline.js";
import { totals, verdict } from "./verdict.js";

/** @typedef {import("./types.js").Run} Run */

const SHOWN_ELSEWHERE = /^(run|tally|totals|findings|warnings|diff|diff_lines|comparison)$/;

/** @type {(run: Run) => string} */
function commandOf(run) {
  const [{ command, captures }] = rowsOf(run, "run");
  return (command && command.length ? command : captures || []).join(" ");
}

/** @type {(run: Run) => HTMLElement | null} */
function cuts(run) {
  const [facts] = rowsOf(run, "run");
  const words = [
    facts.from_ns && `from ${time(facts.from_ns)}`,
    facts.to_ns && `to ${time(facts.to_ns)}`,
    facts.range && `in range ${facts.range}`,
    facts.match && `matching ${facts.match}`,
  ].filter(Boolean);
  return words.length ? el("span", "pill", `Only ${words.join(" ")}`) : null;
}

function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  /** @type {(dark: boolean) => void} */
  const apply = (dark) => {
    root.dataset.theme = dark ? "dark" : "light";
    dispatchEvent(new Event("themechange"));
  };
  system.addEventListener("change", () => apply(system.matches));
  apply(system.matches);
  return button("◐", () => apply(root.dataset.theme !== "dark"), {
    "aria-label": "Switch between light and dark",
    title: "Light or dark",
  });
}

/**
 * Two runs open at one scale, so that lengths can be compared by eye.
 * @type {(timelines: Timeline[]) => void}
 */
function openViews(timelines) {
  const views = timelines.map((timeline) => timeline.firstView());
  const length = Math.max(...views.map(({ from, to }) => to - from));
  timelines.forEach((timeline, i) => timeline.setView(views[i].from, views[i].from + length));
}

/** @type {(runs: Run[]) => [string, import("./dom.js").Child[]][]} */
function sections(runs) {
  const timelines = runs.map((run) => new Timeline(run));
  const latest = runs[runs.length - 1];
  const changes = latest.tables.get("diff");
  const lines = latest.tables.get("diff_lines");
  /** @type {(make: (run: Run, timeline: Timeline) => import("./dom.js").Child[]) => HTMLElement} */
  const each = (make) => {
    const parts = runs.map((run, i) => {
      const side = `${i ? "New" : "Old"}: ${(rowsOf(run, "run")[0].captures || []).join(", ")}`;
      return el(
        "div",
        "stack",
        runs.length > 1 && el("h3", "side clipped", side),
        ...make(run, timelines[i])
      );
    });
    return runs.length > 1 ? el("div", "pair", ...parts) : parts[0];
  };
  /** @type {(run: Run, timeline: Timeline) => import("./dom.js").Child[]} */
  const tallies = (run, timeline) => {
    const table = run.tables.get("tally");
    return [totals(run), table && tally(run, table, (text) => timeline.search(text))];
  };
  const others = (/** @type {Run} */ run) =>
    [...run.tables.values()]
      .filter((table) => table.rows.length && !SHOWN_ELSEWHERE.test(table.name))
      .map(folded);
  const search = (/** @type {string} */ text) =>
    timelines.forEach((timeline) => timeline.search(text));
  const keys = KEY_HELP.map(([key, words]) =>
    el("span", "", ...key.split(" ").map((one) => el("kbd", "", one)), words)
  );
  openViews(timelines);
  return [
    [
      "Changes",
      changes
        ? [
            comparisonSummary(latest),
            el("div", "card changes", comparisonTable(changes, search)),
            lines && card(lines.title, wholeTable(lines)),
          ]
        : [],
    ],
    ["Verdict", [each((run, timeline) => [verdict(run, timeline)])]],
    [
      "Timeline",
      [each((_, timeline) => [timeline.node]), el("p", { id: "keys", class: "legend" }, ...keys)],
    ],
    ["Tally", [each(tallies)]],
    ["Tables", [each((run) => [el("div", "folds", ...others(run))])]],
  ];
}

function main() {
  /** @type {import("./types.js").RawRun[]} */
  const raw = JSON.parse(
    String(/** @type {Element} */ (document.querySelector("#runs")).textContent)
  );
  const runs = raw.map(loadRun);
  const latest = runs[runs.length - 1];
  const parts = sections(runs).filter(([, children]) => children.length);
  const command = el("code", { class: "clipped", title: commandOf(latest) }, commandOf(latest));
  const nav = el(
    "nav",
    "",
    ...parts.map(([title]) => el("a", { href: `#${title.toLowerCase()}` }, title))
  );
  const body = parts.map(([title, children], i) =>
    el(
      "section",
      { id: title.toLowerCase(), class: "stack" },
      el("h2", i ? "" : "unseen", title),
      ...children
    )
  );
  document.title = `gpuprof: ${commandOf(latest)}`;
  document.body.append(
    el("header", "", el("h1", "", "gpuprof"), command, cuts(latest), nav, themeButton()),
    el("main", "", ...body)
  );
}

main();
