/* Reads the blocks of a source, from its captures or its scratch file. */
#include "base/file.h"
#include "base/log.h"
#include "capture/read/source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_OPEN_GIB 8

int source_descriptor(struct source *source, const struct source_capture *capture)
{
	struct stat info;

	if (source->open_capture == capture)
		return source->open_fd;
	if (source->open_fd >= 0)
		close(source->open_fd);
	source->open_fd = capture->stand_in >= 0
				  ? fcntl(capture->stand_in, F_DUPFD_CLOEXEC, 0)
				  : open(capture->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	source->open_capture = capture;
	if (capture->inode && (fstat(source->open_fd, &info) != 0 || info.st_ino != capture->inode))
		source_warn(source, "%s was replaced or removed while it was read", capture->path);
	return source->open_fd;
}

struct writer *source_scratch(struct source *source)
{
	if (source->scratch)
		return source->scratch;
	source->scratch_fd = file_open_scratch();
	if (source->scratch_fd < 0)
		log_error("cannot create a temporary file in %s: %s", file_temporary_folder(),
			  strerror(-source->scratch_fd));
	else
		source->scratch = writer_new(source->scratch_fd);
	return source->scratch;
}

int source_scratch_status(const struct source *source)
{
	const int status = writer_status(source->scratch);

	return status ? log_error("cannot write a temporary file in %s: %s",
				  file_temporary_folder(), strerror(-status))
		      : 0;
}

static void give_up(struct source *source, struct source_block *block)
{
	block->damaged = true;
	source->complete = false;
	if (block->header.count)
		source_lose(source, "damaged", block->header.count, 0);
	source_warn(source, "%s is damaged: some blocks were skipped, so figures may be low",
		    block->capture->path);
}

bool source_read(struct source *source, struct source_block *block, byte_vec *payload)
{
	if (block->damaged)
		return false;
	source_check_memory(source);
	if (block_read(block->in_scratch ? source->scratch_fd
					 : source_descriptor(source, block->capture),
		       block->offset, &block->header, payload) < 0)
		give_up(source, block);
	return !block->damaged;
}

struct decoder *source_decode(struct source *source, struct source_block *block)
{
	struct decoder *decoder = NULL;
	byte_vec payload = {0};

	if (source_read(source, block, &payload)) {
		decoder = decoder_open(&block->header, &payload, &source->catalog,
				       &block->process->public, block->capture->shift_ns);
		if (!decoder)
			give_up(source, block);
	}
	vec_free(&payload);
	return decoder;
}

size_t source_next(struct source *source, struct source_block *block, struct decoder *decoder,
		   struct gpuprof_record **records)
{
	const int count = decoder_next(decoder, records);

	source_check_memory(source);
	if (count < 0 && !block->damaged)
		give_up(source, block);
	return (size_t)MAX(count, 0);
}

size_t source_keep(const struct source_block *block, struct gpuprof_record *records, size_t count)
{
	const struct source_capture *capture = block->capture;
	size_t kept = 0;

	if (block->header.first_ns >= capture->from_ns && block->header.last_ns < capture->until_ns)
		return count;
	for (size_t i = 0; i < count; i++) {
		const int64_t start_ns = records[i].start_ns - capture->shift_ns;

		if (start_ns + records[i].duration_ns >= capture->from_ns &&
		    start_ns < capture->until_ns)
			records[kept++] = records[i];
	}
	return kept;
}

static int compare_blocks(const void *left, const void *right)
{
	const struct source_block *a = left, *b = right;

	if (a->first_ns != b->first_ns)
		return COMPARE(a->first_ns, b->first_ns);
	if (a->process != b->process)
		return COMPARE(a->process->public.id, b->process->public.id);
	if (a->header.type != b->header.type)
		return COMPARE(b->header.type, a->header.type);
	return COMPARE(a->offset, b->offset);
}

struct ending {
	int64_t last_ns;
	uint64_t size;
};

static int compare_endings(const void *left, const void *right)
{
	return COMPARE(((const struct ending *)left)->last_ns,
		       ((const struct ending *)right)->last_ns);
}

/* The merge holds every block that its time is in. The headers say how much that can be. */
static int check_overlap(const struct source *source)
{
	VEC(struct ending) endings = {0};
	const uint64_t limit = (uint64_t)MAX_OPEN_GIB << 30;
	uint64_t size = 0;
	size_t opened = 0;

	vec_each (block, &source->blocks)
		size += block->header.size;
	if (size <= limit)
		return 0;
	vec_each (block, &source->blocks)
		*vec_add(&endings) = (struct ending){block->last_ns, block->header.size};
	vec_sort(&endings, compare_endings);
	size = 0;
	for (size_t closed = 0; opened < endings.count && size <= limit; opened++) {
		for (; endings.at[closed].last_ns < source->blocks.at[opened].first_ns; closed++)
			size -= endings.at[closed].size;
		size += source->blocks.at[opened].header.size;
	}
	vec_free(&endings);
	return size <= limit
		       ? 0
		       : log_error("%s: over %d GiB of blocks cover one moment, too much to merge",
				   source->blocks.at[opened - 1].capture->path, MAX_OPEN_GIB);
}

int source_sort(struct source *source)
{
	vec_each (block, &source->blocks) {
		block->first_ns = block->header.first_ns + block->capture->shift_ns;
		block->last_ns = block->header.last_ns + block->capture->shift_ns;
	}
	vec_sort(&source->blocks, compare_blocks);
	return check_overlap(source);
}
