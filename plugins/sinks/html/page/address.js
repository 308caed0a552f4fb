// Keeps the view in the address, so that a reload, Back and a link all show what was shown.

/** Changes that follow each other faster than this are one step of the history. */
const PAUSE_MS = 200;

/** The state of a history entry that has been shown. The browser knows where it was scrolled to. */
const SEEN = "seen";

/** @type {Map<string, {read: () => string, write: (text: string) => void}>} */
const keptParts = new Map();
const addressState = { timer: 0, section: "", restoring: false, held: false };

/**
 * Makes something a part of the address. Its usual state reads as "". `write` gets any text.
 * @type {(key: string, read: () => string, write: (text: string) => void) => void}
 */
export function keepInAddress(key, read, write) {
  keptParts.set(key, { read, write });
}

/** @type {(section: string) => string} */
function fragment(section) {
  const pairs = [["at", section], ...[...keptParts].map(([key, { read }]) => [key, read()])];
  const query = new URLSearchParams(pairs.filter(([, text]) => text));
  return String(query).replace(/%2C/g, ",");
}

/** What the history's current entry stands for, less its section. */
let rememberedView = "";

/** @type {(always: boolean) => void} */
function pushView(always) {
  clearTimeout(addressState.timer);
  const now = fragment("");
  if (!always && (addressState.held || now === rememberedView)) return;
  rememberedView = now;
  history.pushState(SEEN, "", `#${fragment(addressState.section)}`);
}

/**
 * Says that the view has changed in a section. A link then opens at that section.
 * @type {(section: string) => void}
 */
export function rememberView(section) {
  if (addressState.restoring) return;
  addressState.section = section;
  clearTimeout(addressState.timer);
  addressState.timer = setTimeout(() => pushView(false), PAUSE_MS);
}

/**
 * A drag is one step, however long it takes.
 * @type {(held: boolean) => void}
 */
export function holdAddress(held) {
  addressState.held = held;
  if (!held) rememberView(addressState.section);
}

/** @type {(section: string) => void} */
function scrollToSection(section) {
  const node = section && document.getElementById(section);
  if (node) node.scrollIntoView();
}

/** @type {(section: string) => void} */
export function goToSection(section) {
  addressState.section = section;
  pushView(true);
  scrollToSection(section);
}

function restoreView() {
  const query = new URLSearchParams(location.hash.slice(1));
  clearTimeout(addressState.timer);
  addressState.restoring = true;
  for (const [key, { read, write }] of keptParts) {
    if (read() !== (query.get(key) || "")) write(query.get(key) || "");
  }
  addressState.restoring = false;
  addressState.section = query.get("at") || "";
  rememberedView = fragment("");
}

/** Call it once the page is whole. */
export function followAddress() {
  restoreView();
  scrollToSection(addressState.section);
  history.replaceState(SEEN, "");
  addEventListener("popstate", ({ state }) => {
    restoreView();
    if (state === SEEN) return;
    scrollToSection(addressState.section);
    history.replaceState(SEEN, "");
  });
}

/**
 * The numbers of a text such as "3,14", or null unless it has `count` of them.
 * @type {(text: string, count: number) => number[] | null}
 */
export function numbersIn(text, count) {
  const numbers = text ? text.split(",").map(Number) : [];
  return numbers.length === count && numbers.every(Number.isFinite) ? numbers : null;
}
