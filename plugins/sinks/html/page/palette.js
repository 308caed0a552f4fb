// Colours come from the style sheet, so that canvases follow the theme.

/** The categories that have a colour of their own, with their words in the legend. */
export const CATEGORIES = new Map([
  ["kernel", "Kernel"],
  ["h2d", "Host to device"],
  ["d2h", "Device to host"],
  ["d2d", "Copy on the device"],
  ["api", "Runtime call"],
  ["driver", "Driver"],
  ["host", "Marked range"],
  ["dual", "Range on the device"],
  ["throttle", "Throttled"],
  ["message", "Message"],
  ["counter", "Counter, with its peak in view"],
  ["idle", "GPU idle"],
  ["iteration", ""],
  ["representative", ""],
  ["slow", ""],
]);

const KERNEL_SHADES = 5;

/** @type {(category: string) => string} */
export const categoryColour = (category) =>
  `var(--${CATEGORIES.has(category) ? category : "other"})`;

export class Palette {
  /** @param {import("./types.js").Label[]} labels */
  constructor(labels) {
    /** @type {Map<string, string>} */
    this.known = new Map();
    this.labels = labels;
  }

  /** @param {string} name of a custom property */
  get(name) {
    if (!this.known.has(name)) {
      this.known.set(name, getComputedStyle(document.body).getPropertyValue(`--${name}`).trim());
    }
    return String(this.known.get(name));
  }

  /** @param {number} label */
  ofCategory(label) {
    const { category } = this.labels[label];
    return this.get(CATEGORIES.has(category) ? category : "other");
  }

  /**
   * Labels are numbered by their time, so the kernels that matter most differ in shade.
   * @param {number} label
   */
  ofLabel(label) {
    const kernel = this.labels[label].category === "kernel";
    return kernel ? this.get(`kernel-${label % KERNEL_SHADES}`) : this.ofCategory(label);
  }
}
