/*
 * An OA stream as it is decoded and saved: a setup record, and then the kernel's records, with a
 * clock record before each batch. All are little-endian. These layouts never change.
 */
#ifndef I915_OA_RECORDS_H
#define I915_OA_RECORDS_H

#include "sets.h"

#define OA_REPORT_SIZE 256
#define OA_MAGIC "gpuprof"

enum oa_record_type {
	OA_RECORD_SAMPLE = 1,
	OA_RECORD_REPORT_LOST = 2,
	OA_RECORD_BUFFER_LOST = 3,
	OA_RECORD_SETUP = 0x20000,
	OA_RECORD_CLOCK = 0x20001,
};

struct oa_header {
	uint32_t type;
	uint16_t pad, size; /* with the header */
};

struct oa_setup {
	struct oa_header header;
	char magic[8];
	uint32_t chip, eus;
	uint32_t oa_hz, engine_hz; /* of the timestamps in reports, and in clock records */
	uint32_t exponent; /* a report comes every 2 << exponent ticks */
	uint32_t flex[OA_FLEX_REGISTERS];
	char clock_counter[8]; /* on Haswell, the name of the one that counts GPU clocks */
};

/* Both clocks at one moment, just after the batch that follows was read. */
struct oa_clock {
	struct oa_header header;
	int64_t host_ns;
	uint64_t engine_ticks;
};

#endif
