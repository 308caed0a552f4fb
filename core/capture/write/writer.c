/* Compresses blocks and appends them to a file. */
#include "capture/write/writer.h"

#include "base/file.h"

#include <errno.h>
#include <zstd.h>

#define COMPRESSION_LEVEL 1
#define BREAK_OVERHEAD 16

struct writer {
	int fd, status;
	uint64_t offset, limit;
	struct block_header origin; /* of the records being added */
	struct written written;
	ZSTD_CCtx *zstd;
	struct encoder *encoder;
	struct payload payload;
	byte_vec block;
};

static int append(struct writer *writer, const void *data, size_t size)
{
	writer->status = file_write_at(writer->fd, data, size, writer->offset);
	if (!writer->status)
		writer->offset += size;
	return writer->status;
}

struct writer *writer_new(int fd)
{
	static const struct preamble preamble = {CAPTURE_MAGIC, CAPTURE_VERSION, ~CAPTURE_VERSION};
	struct writer *writer = xcalloc(1, sizeof(*writer));

	writer->fd = fd;
	writer->limit = UINT64_MAX;
	writer->encoder = encoder_new();
	writer->zstd = ZSTD_createCCtx();
	if (!writer->zstd) {
		writer->status = -ENOMEM;
		return writer;
	}
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
	append(writer, &preamble, sizeof(preamble));
	return writer;
}

static int write_block(struct writer *writer, struct block_header *header,
		       const struct payload *payload)
{
	const size_t size = payload->bytes.count, breaks = payload->breaks.count;

	if (!writer->status && size > BLOCK_MAX_SIZE)
		writer->status = -EFBIG;
	if (writer->status)
		return writer->status;
	vec_reserve(&writer->block,
		    sizeof(*header) + ZSTD_compressBound(size) + (breaks + 1) * BREAK_OVERHEAD);

	ZSTD_inBuffer in = {payload->bytes.at, 0, 0};
	ZSTD_outBuffer out = {writer->block.at, writer->block.room, sizeof(*header)};

	ZSTD_CCtx_setPledgedSrcSize(writer->zstd, size);
	/* Each flush ends a zstd block, so that the next plane gets its own Huffman table. */
	for (size_t i = 0; i <= breaks; i++) {
		in.size = i < breaks ? payload->breaks.at[i] : size;
		if (ZSTD_compressStream2(writer->zstd, &out, &in,
					 i < breaks ? ZSTD_e_flush : ZSTD_e_end) != 0)
			return writer->status = -ENOMEM;
	}
	if (header->count && writer->offset + out.pos > writer->limit) {
		writer->written.refused_ns = MIN(writer->written.refused_ns, header->first_ns);
		return 0;
	}
	writer->written.count += header->count;
	writer->written.last_ns = MAX(writer->written.last_ns, header->last_ns);
	header->magic = BLOCK_MAGIC;
	header->size = (uint32_t)size;
	header->packed_size = (uint32_t)(out.pos - sizeof(*header));
	header->check = block_header_check(header);
	memcpy(writer->block.at, header, sizeof(*header));
	return append(writer, writer->block.at, out.pos);
}

int writer_facts(struct writer *writer, struct block_header *header, const byte_vec *facts)
{
	return write_block(writer, header, &(const struct payload){.bytes = *facts});
}

int writer_copy(struct writer *writer, int fd, uint64_t offset, const struct block_header *header)
{
	const size_t size = sizeof(*header) + header->packed_size;

	vec_reserve(&writer->block, size);
	if (!writer->status)
		writer->status = file_read_at(fd, writer->block.at, size, offset);
	return writer->status ? writer->status : append(writer, writer->block.at, size);
}

void writer_begin(struct writer *writer, const struct block_header *origin)
{
	writer->origin = *origin;
	if (!origin->type)
		writer->origin.type = BLOCK_RECORDS;
	writer->written = (struct written){.refused_ns = INT64_MAX};
}

static void write_part(struct writer *writer)
{
	struct block_header header = writer->origin;

	if (encoder_finish(writer->encoder, &header, &writer->payload))
		write_block(writer, &header, &writer->payload);
	writer->origin.sequence += UINT64_C(1) << SEQUENCE_PART_SHIFT;
}

/* Very long names can fill a payload. Then the records go into several blocks. */
void writer_add(struct writer *writer, const struct gpuprof_record *records, size_t count)
{
	for (size_t done = encoder_add(writer->encoder, records, count); done < count;
	     done += encoder_add(writer->encoder, records + done, count - done))
		write_part(writer);
}

void writer_repeat(struct writer *writer, const struct repeat *repeats, size_t count)
{
	if (count)
		encoder_repeat(writer->encoder, repeats, count);
}

struct written writer_end(struct writer *writer)
{
	write_part(writer);
	return writer->written;
}

int writer_records(struct writer *writer, const struct block_header *origin,
		   const struct gpuprof_record *records, size_t count)
{
	writer_begin(writer, origin);
	writer_add(writer, records, count);
	writer_end(writer);
	return writer->status;
}

void writer_limit(struct writer *writer, uint64_t size)
{
	writer->limit = size;
}

void writer_seek(struct writer *writer, uint64_t offset)
{
	writer->offset = offset;
}

uint64_t writer_offset(const struct writer *writer)
{
	return writer->offset;
}

int writer_status(const struct writer *writer)
{
	return writer->status;
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;
	ZSTD_freeCCtx(writer->zstd);
	encoder_free(writer->encoder);
	vec_free(&writer->payload.bytes);
	vec_free(&writer->payload.breaks);
	vec_free(&writer->block);
	free(writer);
}
