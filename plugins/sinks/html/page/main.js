// Puts the page together, for one run or for two side by side.
import { followAddress, goToSection } from "./address.js";
import { codeSection } from "./code.js";
import { comparison } from "./compare.js";
import { KEY_HELP } from "./controls.js";
import { button, el } from "./dom.js";
import { time } from "./format.js";
import { addIdleLanes } from "./gaps.js";
import { loadRun, rowsOf } from "./model.js";
import { keepTimeline } from "./permalink.js";
import { ranksCard } from "./ranks.js";
import { folded, saysSomething } from "./tables.js";
import { tally, totals } from "./tally.js";
import { Timeline } from "./timeline.js";
import { verdict } from "./verdict.js";

/** @typedef {import("./dom.js").Child} Child */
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

/**
 * Finds a name in every timeline, and shows a line in the new run's source.
 * @type {(timelines: Timeline[]) => import("./types.js").Navigator}
 */
function allOf(timelines) {
  const latest = timelines[timelines.length - 1];
  return {
    show: (start, duration) => latest.show(start, duration),
    find: (name, category) => timelines.forEach((timeline) => timeline.find(name, category)),
    showLine: (file, line) => latest.showLine(file, line),
  };
}

/** @type {(timeline: Timeline, prefix: string) => Child[]} */
function tallies(timeline, prefix) {
  const table = timeline.run.tables.get("tally");
  return [totals(timeline.run), table && tally(timeline.run, table, timeline, prefix)];
}

/** @type {(timeline: Timeline) => Child[]} */
function otherTables({ run }) {
  const tables = [...run.tables.values()].filter(
    (table) => saysSomething(table) && !SHOWN_ELSEWHERE.test(table.name)
  );
  return [el("div", "folds", ...tables.map(folded))];
}

/** @type {(runs: Run[]) => [string, Child[]][]} */
function sections(runs) {
  const timelines = runs.map((run) => new Timeline(run));
  const latest = runs[runs.length - 1];
  const changes = latest.tables.get("diff");
  /** @type {(i: number) => string} */
  const prefixOf = (i) => (runs[i] === latest ? "" : "old-");
  /** @type {(make: (timeline: Timeline, prefix: string) => Child[]) => Child[]} */
  const each = (make) => {
    const made = timelines.map((timeline, i) => make(timeline, prefixOf(i)));
    if (runs.length === 1 || !made.flat().some(Boolean)) return made[0].filter(Boolean);
    const parts = made.map((children, i) => {
      const side = `${i ? "New" : "Old"}: ${(rowsOf(runs[i], "run")[0].captures || []).join(", ")}`;
      return el("div", "stack", el("h3", "side clipped", side), ...children);
    });
    return [el("div", "pair", ...parts)];
  };
  const keys = KEY_HELP.map(([key, words]) =>
    el("span", "", ...key.split(" ").map((one) => el("kbd", "", one)), words)
  );
  openViews(timelines);
  timelines.forEach((timeline, i) => keepTimeline(timeline, prefixOf(i)));
  return [
    ["Changes", changes ? comparison(latest, changes, allOf(timelines)) : []],
    ["Verdict", each((timeline) => [verdict(timeline.run, timeline)])],
    [
      "Timeline",
      [...each(({ node }) => [node]), el("p", { id: "keys", class: "legend" }, ...keys)],
    ],
    ["Ranks", each((timeline, prefix) => [ranksCard(timeline, prefix)])],
    ["Code", each(codeSection)],
    ["Tally", each(tallies)],
    ["Tables", each(otherTables)],
  ];
}

/** @type {(title: string) => HTMLElement} */
function sectionLink(title) {
  const link = el("a", { href: `#at=${title.toLowerCase()}` }, title);
  link.addEventListener("click", (event) => {
    event.preventDefault();
    goToSection(title.toLowerCase());
  });
  return link;
}

function main() {
  /** @type {import("./types.js").RawRun[]} */
  const raw = JSON.parse(
    String(/** @type {Element} */ (document.querySelector("#runs")).textContent)
  );
  const runs = raw.map(loadRun);
  runs.forEach(addIdleLanes);
  const latest = runs[runs.length - 1];
  const parts = sections(runs).filter(([, children]) => children.length);
  const command = el("code", { class: "clipped", title: commandOf(latest) }, commandOf(latest));
  const nav = el("nav", "", ...parts.map(([title]) => sectionLink(title)));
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
  followAddress();
}

main();
