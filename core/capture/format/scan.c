/* Walks a file's block headers, and unpacks their payloads. */
#include "capture/format/scan.h"

#include "base/file.h"
#include "base/log.h"

#include <errno.h>
#include <sys/stat.h>
#include <zstd.h>

#define SEARCH_STEP 65536

static bool is_sound(const struct block_header *header)
{
	return header->magic == BLOCK_MAGIC && header->check == block_header_check(header) &&
	       header->size <= BLOCK_MAX_SIZE && header->packed_size <= 2 * BLOCK_MAX_SIZE &&
	       header->count <= BLOCK_MAX_RECORDS && header->first_ns >= 0 &&
	       header->first_ns <= header->last_ns && header->last_ns < TIME_LIMIT;
}

/* The offset of the next sound header after scan->offset, or the file's size. */
static uint64_t search(const struct scan *scan)
{
	static const uint32_t magic = BLOCK_MAGIC;
	struct block_header header;
	uint8_t *window = xrealloc(NULL, MIN(SEARCH_STEP + sizeof(header), scan->size), 1);

	for (uint64_t from = scan->offset + 1; from + sizeof(header) <= scan->size;
	     from += SEARCH_STEP) {
		const size_t size = MIN(SEARCH_STEP + sizeof(header), scan->size - from);

		if (file_read_at(scan->fd, window, size, from) < 0)
			continue;
		for (const uint8_t *at = window, *end = window + size;
		     (at = memmem(at, (size_t)(end - at), &magic, sizeof(magic))) &&
		     (size_t)(end - at) >= sizeof(header);
		     at++) {
			memcpy(&header, at, sizeof(header));
			if (is_sound(&header)) {
				from += (uint64_t)(at - window);
				free(window);
				return from;
			}
		}
	}
	free(window);
	return scan->size;
}

static bool file_holds(struct scan *scan, uint64_t size)
{
	struct stat info;

	if (scan->offset + size > scan->size && fstat(scan->fd, &info) == 0)
		scan->size = (uint64_t)info.st_size;
	return scan->offset + size <= scan->size;
}

bool scan_next(struct scan *scan, struct block_header *header, uint64_t *block_offset)
{
	while (file_holds(scan, sizeof(*header))) {
		if (file_read_at(scan->fd, header, sizeof(*header), scan->offset) == 0 &&
		    is_sound(header)) {
			if (!file_holds(scan, sizeof(*header) + header->packed_size))
				return false;
			*block_offset = scan->offset;
			scan->offset += sizeof(*header) + header->packed_size;
			return true;
		}

		const uint64_t next = search(scan);

		scan->damaged_bytes += next - scan->offset;
		scan->offset = next;
	}
	return false;
}

/* A context keeps nothing from block to block. */
static _Thread_local ZSTD_DCtx *zstd;

void block_read_done(void)
{
	ZSTD_freeDCtx(zstd);
	zstd = NULL;
}

static ZSTD_DCtx *unpacker(void)
{
	zstd = zstd ? zstd : ZSTD_createDCtx();
	if (!zstd)
		log_fatal("out of memory");
	return zstd;
}

int block_read(int fd, uint64_t block_offset, const struct block_header *header, byte_vec *payload)
{
	void *packed = xrealloc(NULL, header->packed_size, 1);
	int status = file_read_at(fd, packed, header->packed_size, block_offset + sizeof(*header));

	/* Not zeroed, so that a size which the frame does not bear out costs no memory. */
	payload->room = header->size + PAYLOAD_SLACK;
	payload->at = xrealloc(payload->at, payload->room, 1);
	memset(payload->at + header->size, 0, PAYLOAD_SLACK);
	payload->count = header->size;
	if (!status && ZSTD_decompressDCtx(unpacker(), payload->at, header->size, packed,
					   header->packed_size) != header->size)
		status = -EBADMSG;
	if (status)
		payload->count = 0;
	free(packed);
	return status;
}
