// What ../html writes, and what model.js makes of it. Times are ns.

/**
 * @typedef {object} RawRun
 * @property {RawTable[]} tables
 * @property {RawTimeline} timeline
 *
 * @typedef {object} RawTable
 * @property {string} name
 * @property {string} title
 * @property {[string, number][]} columns each a name and an enum gpuprof_type
 * @property {Cell[][]} rows
 * @property {number} leftOut rows that did not fit the page
 *
 * @typedef {object} RawTimeline
 * @property {number} records in the capture
 * @property {number} end
 * @property {number[]} events six numbers each: lane, time since the previous start, duration,
 *   label, a counter's value or an index of `details` (-1 if they were left out), correlation
 * @property {RawLane[]} lanes in the order in which they are shown
 * @property {Label[]} labels
 * @property {Record<string, string | number>[]} details
 * @property {Stretch[]} windows
 *
 * @typedef {object} RawLane
 * @property {number} number as `events` has it
 * @property {number} process
 * @property {string} owner the process's name
 * @property {string} device empty for the host
 * @property {string} family ranges, spans, dual, states, messages or counter
 * @property {number} depth
 * @property {string} name
 * @property {string} [unit]
 * @property {boolean} [estimate]
 * @property {number} binNs 0 if every event of the lane is there
 * @property {number[]} bins four numbers each: the empty bins before it, and then count, main
 *   label and percent busy, or for a counter its least, mean and greatest value
 *
 * @typedef {object} Label
 * @property {string} name
 * @property {string} category
 * @property {string} backend
 * @property {number[]} histogram equal steps of log(duration), from the least to the greatest
 *
 * @typedef {object} Stretch A part of a summarised run whose events are all there, in [from, to).
 * @property {string} reason representative, slow, slowest, finding or start
 * @property {number} iteration
 * @property {number} start
 * @property {number} end
 * @property {number} from
 * @property {number} to
 */

/**
 * @typedef {string | number | string[] | null} Cell
 * @typedef {Record<string, any>} Row cells by column, whose types only the table knows
 *
 * @typedef {object} Table
 * @property {string} name
 * @property {string} title
 * @property {Map<string, number>} types by column
 * @property {Row[]} rows
 * @property {number} leftOut
 *
 * @typedef {object} Level One resolution of a lane's summary.
 * @property {number} binNs
 * @property {Float32Array} busy from 0 to 1
 * @property {Float64Array} count
 * @property {Uint32Array} label
 *
 * @typedef {object} Series A lane's events, which never overlap, and its summary.
 * @property {number[]} start
 * @property {number[]} end
 * @property {number[]} label
 * @property {number[]} value a counter's value, an iteration's number, or an index of `details`
 * @property {number[]} correlation
 * @property {number[]} busyBefore the total duration of the events before each, and of all
 * @property {number[]} low of a counter: the least and greatest value that a point stands for
 * @property {number[]} high
 * @property {Level[]} levels finest first
 *
 * @typedef {RawLane & Series} Lane
 * @typedef {{lane: Lane, index: number}} Item one event
 *
 * @typedef {object} Run
 * @property {Map<string, Table>} tables
 * @property {Lane[]} lanes
 * @property {Label[]} labels
 * @property {Record<string, string | number>[]} details
 * @property {Stretch[]} windows
 * @property {boolean} summarised whether anything but counters is
 * @property {number} records
 * @property {number} held the events that are there one by one
 * @property {number} end
 *
 * @typedef {{from: number, to: number}} Span
 * @typedef {{top: number, height: number, lane: Lane | null, title: string}} Band a row on screen
 *
 * @typedef {object} Filter What a search finds.
 * @property {(number: number) => boolean} label
 * @property {(lane: Lane, index: number) => boolean} item
 *
 * @typedef {object} Navigator What the other sections may ask of a timeline.
 * @property {(start: number, duration: number, name?: string) => void} show
 * @property {(text: string) => void} search
 */
export const EVENT_FIELDS = 6;
export const BIN_FIELDS = 4;
