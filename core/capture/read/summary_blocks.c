/* The last block of the file says where the summary's pieces are. */
#include "capture/read/summary_blocks.h"

#include "capture/format/facts.h"
#include "config.h"

#include <sys/stat.h>

/* The last block is shorter than this. */
#define TAIL_SIZE 512

static bool read_block(struct scan *scan, enum block_type type, byte_vec *payload)
{
	struct block_header header;
	uint64_t offset = 0;

	while (scan_next(scan, &header, &offset)) {
		if (header.type == type)
			return block_read(scan->fd, offset, &header, payload) == 0;
		if (type != BLOCK_SUMMARY_END)
			break;
	}
	return false;
}

static bool read_end(int fd, byte_vec *facts)
{
	struct stat info;

	if (fstat(fd, &info) != 0 || !S_ISREG(info.st_mode))
		return false;

	struct scan scan = {fd, (uint64_t)MAX(info.st_size - TAIL_SIZE, 0), (uint64_t)info.st_size};

	return read_block(&scan, BLOCK_SUMMARY_END, facts) && scan.offset == scan.size &&
	       strcmp(facts_text(facts, "version", ""), PACKAGE_VERSION) == 0;
}

int64_t summary_records(int fd)
{
	byte_vec facts = {0};
	const int64_t records = read_end(fd, &facts) ? facts_number(&facts, "records", -1) : -1;

	vec_free(&facts);
	return records;
}

bool summary_read_piece(int fd, enum summary_piece piece, byte_vec *payload)
{
	byte_vec facts = {0};
	const char *offset = read_end(fd, &facts) ? facts_next(&facts, "piece", NULL) : NULL;

	for (size_t i = 0; offset && i < piece; i++)
		offset = facts_next(&facts, "piece", offset);

	struct scan scan = {fd, offset ? strtoull(offset, NULL, 10) % INT64_MAX : 0};
	const bool read =
		offset && read_block(&scan, BLOCK_SUMMARY, payload) && !scan.damaged_bytes;

	vec_free(&facts);
	return read;
}
