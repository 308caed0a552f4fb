/*
 * Since ABI 1.2. The names of devices' properties and of commands' attributes that the analysis
 * knows. docs/kernels.md has them with each runtime's own terms. Give those that you know, leave
 * out the rest, and add any of your own. Values are unsigned numbers unless they are said to be
 * texts.
 *
 * A "block" is also known as a work-group, a "thread" as a work-item, "shared" memory as local
 * memory, and a "unit" as a compute unit or multiprocessor.
 */
#ifndef GPUPROF_VOCABULARY_H
#define GPUPROF_VOCABULARY_H

/* Of a device, for the recorder's describe_device. */
#define GPUPROF_DEVICE_UNITS "compute_units"
#define GPUPROF_DEVICE_CLOCK "clock_hz" /* the units' highest */
#define GPUPROF_DEVICE_MEMORY "memory_bytes"
#define GPUPROF_DEVICE_BANDWIDTH "memory_bytes_per_s" /* that memory's theoretical peak */
#define GPUPROF_DEVICE_CACHE "cache_bytes" /* the last level's */
#define GPUPROF_DEVICE_WARP "warp_size"
#define GPUPROF_DEVICE_BLOCK_THREADS "threads_per_block"
#define GPUPROF_DEVICE_BLOCK_SHARED "shared_bytes_per_block" /* unless a kernel asks for more */
#define GPUPROF_DEVICE_RESERVED_SHARED "reserved_shared_bytes" /* the runtime's, in each block */
#define GPUPROF_DEVICE_UNIT_THREADS "threads_per_unit"
#define GPUPROF_DEVICE_UNIT_BLOCKS "blocks_per_unit"
#define GPUPROF_DEVICE_UNIT_REGISTERS "registers_per_unit"
#define GPUPROF_DEVICE_UNIT_SHARED "shared_bytes_per_unit"
#define GPUPROF_DEVICE_CAPABILITY_MAJOR "compute_capability_major"
#define GPUPROF_DEVICE_CAPABILITY_MINOR "compute_capability_minor"

/*
 * Of a kernel's span. Its size is given in one of two ways, and a dimension that is left out is 1.
 * Each of these four is the start of three names: add "x", "y" or "z".
 */
#define GPUPROF_LAUNCH_GRID "grid_" /* in blocks */
#define GPUPROF_LAUNCH_BLOCK "block_" /* in threads */
#define GPUPROF_LAUNCH_GLOBAL "global_" /* in threads */
#define GPUPROF_LAUNCH_LOCAL "local_" /* in threads; left out if the runtime chooses */

#define GPUPROF_LAUNCH_REGISTERS "registers" /* of a thread */
#define GPUPROF_LAUNCH_SHARED "shared_bytes" /* of a block: static and dynamic, not reserved */
/* The percentage of a unit's shared memory that the kernel asked for, only if it did. */
#define GPUPROF_LAUNCH_CARVEOUT "shared_carveout"
#define GPUPROF_LAUNCH_SYMBOL "symbol" /* a text: its whole name, mangled or not */

/* The names of a device's counter in MHz, and of a span in which its power limit lowered that. */
#define GPUPROF_COUNTER_CLOCK "sm_clock"
#define GPUPROF_THROTTLE_POWER "power cap"

/* Of any command: the number of the graph that it ran in. */
#define GPUPROF_COMMAND_GRAPH "graph"
/* Of a transfer: the text "pageable" or "pinned". */
#define GPUPROF_TRANSFER_HOST_MEMORY "host_memory"

/*
 * The name of a span in which the driver moved pages of managed memory. It has the category and the
 * bytes of a transfer, and GPUPROF_STATE, since nobody enqueued it.
 */
#define GPUPROF_MIGRATION "page migration"
#define GPUPROF_MIGRATION_CAUSE "cause" /* one of these texts: */
#define GPUPROF_MIGRATION_FAULT "fault"
#define GPUPROF_MIGRATION_PREFETCH "prefetch" /* the program asked for it */
#define GPUPROF_MIGRATION_EVICTION "eviction"

#endif
