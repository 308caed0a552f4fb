/* The checksum of a block's header, and where a record keeps each field. */
#include "capture/format/format.h"

size_t field_offset(enum field field)
{
	static const size_t offsets[] = {
		[FIELD_START] = offsetof(struct gpuprof_record, start_ns),
		[FIELD_DURATION] = offsetof(struct gpuprof_record, duration_ns),
		[FIELD_QUEUED] = offsetof(struct gpuprof_record, queued_ns),
		[FIELD_SUBMIT] = offsetof(struct gpuprof_record, submit_ns),
		[FIELD_BYTES] = offsetof(struct gpuprof_record, bytes),
		[FIELD_CORRELATION] = offsetof(struct gpuprof_record, correlation),
		[FIELD_RANGE] = offsetof(struct gpuprof_record, range),
		[FIELD_VALUE] = offsetof(struct gpuprof_record, value),
		[FIELD_STACK] = offsetof(struct gpuprof_record, stack),
	};

	return offsets[field];
}

/* FNV-1a, which notices every change within one byte. */
uint32_t block_header_check(const struct block_header *header)
{
	const uint8_t *bytes = (const uint8_t *)header;
	uint32_t check = 2166136261U;

	for (size_t i = 0; i < offsetof(struct block_header, check); i++)
		check = (check ^ bytes[i]) * 16777619U;
	return check;
}
