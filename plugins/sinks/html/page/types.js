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
 * @property {number[]} events seven numbers each: lane, time since the previous start, duration,
 *   label, a counter's value or an index of `details` (-1 if they were left out), correlation,
 *   and frame (0 for none)
 * @property {RawLane[]} lanes in the order in which they are shown
 * @property {Label[]} labels
 * @property {Record<string, string | number>[]} details
 * @property {[number, string, string][]} fullNames a label, its first symbol, and that demangled
 * @property {Stretch[]} windows
 * @property {RawSamples} samples
 * @property {RawStacks} stacks
 *
 * @typedef {object} RawSamples
 * @property {number[]} all six numbers each: thread, time since the previous start, duration, the
 *   time that it stands for, an index of `states`, and frame
 * @property {string[]} states
 * @property {number} leftOut
 *
 * @typedef {object} RawStacks
 * @property {number[]} frames numbered from 1, callers first, with eight numbers each: caller,
 *   place, operator (from 1), its own GPU, waiting, idle and start-up time, and its calls' time
 * @property {[string, string, string, number, string][]} places as in Place
 * @property {string[]} operators
 * @property {Source[]} sources
 * @property {number} leftOut frames whose time went to their callers
 *
 * @typedef {object} Source What the file system had of one of the user's files.
 * @property {string} file
 * @property {string} state read, changed, missing or unread
 * @property {[number, string][]} lines
 *
 * @typedef {object} RawLane
 * @property {number} number as `events` has it
 * @property {number} process
 * @property {number} pid
 * @property {string} host
 * @property {number} rank -1 outside a job
 * @property {number} track
 * @property {number} thread as samples have it, or 0
 * @property {number} card the device's number, or 0 for the host
 * @property {string} owner the process's name
 * @property {string} device empty for the host
 * @property {string} family ranges, spans, dual, states, messages or counter; the page adds
 *   iterations and idle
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
 * @property {boolean} [collective]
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
 * @typedef {object} Series A lane's events, whose starts and ends are both in order.
 * @property {number[]} start
 * @property {number[]} end
 * @property {number[]} label
 * @property {number[]} value a counter's value, an iteration's number, or an index of `details`
 * @property {number[]} correlation
 * @property {number[]} frame
 * @property {(Item | null)[]} enders of an idle lane: the command that ended each gap
 * @property {number[]} busyBefore the time that the events before each fill, and that all do
 * @property {number[]} low of a counter: the least and greatest value that a point stands for
 * @property {number[]} high
 * @property {Level[]} levels finest first
 *
 * @typedef {RawLane & Series} Lane
 * @typedef {{lane: Lane, index: number}} Item one event
 *
 * @typedef {object} Place
 * @property {string} kind own, script, native, command, or operator
 * @property {string} name
 * @property {string} file the source, or else the binary
 * @property {number} line
 * @property {string} text
 *
 * @typedef {"gpu" | "wait" | "idle" | "startup"} Measure
 *
 * @typedef {object} Frame
 * @property {Frame | null} caller
 * @property {Place} place
 * @property {Place | null} operator
 * @property {Record<Measure, number>} costs its own, in the whole run
 * @property {number} called the time of its calls
 *
 * @typedef {object} Samples Of one thread.
 * @property {number[]} start
 * @property {number[]} end
 * @property {number[]} weight
 * @property {string[]} state
 * @property {number[]} frame
 *
 * @typedef {object} Run
 * @property {(Frame | null)[]} frames by number
 * @property {number} framesLeftOut
 * @property {Set<string>} ownFiles
 * @property {Source[]} sources
 * @property {Map<number, Samples>} samples by thread
 * @property {number} samplesLeftOut
 * @property {Map<number, {symbol: string, name: string}>} fullNames by label
 * @property {Map<number, Map<number, Item>>} calls by process and correlation, once asked for
 * @property {Map<string, Table>} tables
 * @property {Lane[]} lanes
 * @property {Label[]} labels
 * @property {Record<string, string | number>[]} details
 * @property {Stretch[]} windows
 * @property {boolean} sampled whether a budget picked the commands to time one by one
 * @property {boolean} summarised whether anything but counters is
 * @property {number} records
 * @property {number} held the events that are there one by one
 * @property {number} end
 *
 * @typedef {{from: number, to: number}} Span
 *
 * @typedef {{key: string, title: string, lanes: Lane[]}} Track what folds and pins as one row
 * @typedef {{key: string, title: string, tracks: Track[]}} Group
 *
 * @typedef {object} Band A strip of the timeline.
 * @property {string} key
 * @property {string} kind lane, heading, or empty for the one that stands for empty rows
 * @property {string} title
 * @property {number} top
 * @property {number} height
 * @property {Lane | null} lane
 * @property {Lane[]} behind lanes whose activity it hints at
 * @property {boolean} fixed it does not scroll
 * @property {string} fold the key that folds it, if any
 * @property {string} pin the key that pins it, if any
 *
 * @typedef {object} Filter What a search finds.
 * @property {(number: number) => boolean} label
 * @property {(lane: Lane, index: number) => boolean} item
 *
 * @typedef {object} Navigator What the other sections may ask of a timeline.
 * @property {(start: number, duration: number, name?: string) => void} show
 * @property {(name: string, category: string, symbol?: string) => void} find
 * @property {(file: string, line: number) => void} showLine
 */
export const EVENT_FIELDS = 7;
export const SAMPLE_FIELDS = 6;
export const FRAME_FIELDS = 8;
export const BIN_FIELDS = 4;
