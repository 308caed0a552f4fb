/* Maps a spool's header and chunks. No descriptor stays open, since there may be thousands. */
#include "spool/file.h"

#include "host/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Under a limit on the address space, all spools together get one part in this many. */
#define ADDRESS_SPACE_PARTS 4

static size_t all_mapped_chunks;
static struct spool_chunk nothing;

static size_t spool_size(uint32_t chunks)
{
	return SPOOL_HEADER_SIZE + (size_t)chunks * SPOOL_CHUNK_SIZE;
}

/* NULL without an error if the file ends too soon: touching the mapping would be SIGBUS. */
static void *map_part(struct spool_file *file, size_t offset, size_t size)
{
	const int fd =
		open(file->path, (file->writable ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK);
	struct stat info;
	void *part = fd >= 0 && fstat(fd, &info) == 0 ? NULL : MAP_FAILED;

	if (!part && (size_t)info.st_size >= offset + size)
		part = mmap(NULL, size, PROT_READ | (file->writable ? PROT_WRITE : 0), MAP_SHARED,
			    fd, (off_t)offset);
	if (part == MAP_FAILED)
		file->error = errno;
	if (fd >= 0)
		close(fd);
	return part == MAP_FAILED ? NULL : part;
}

bool spool_file_open(struct spool_file *file, char *path, bool writable)
{
	*file = (struct spool_file){.path = path, .writable = writable};
	file->header = map_part(file, 0, SPOOL_HEADER_SIZE);
	return file->header && file->header->magic == SPOOL_MAGIC;
}

static void extend_mapping(struct spool_file *file)
{
	const size_t total = all_mapped_chunks + file->chunk_count - file->mapped_count;
	struct rlimit limit;

	if (getrlimit(RLIMIT_AS, &limit) == 0 &&
	    total > limit.rlim_cur / ADDRESS_SPACE_PARTS / SPOOL_CHUNK_SIZE)
		return;

	void *moved = mremap(file->header, spool_size(file->mapped_count),
			     spool_size(file->chunk_count), MREMAP_MAYMOVE);

	if (moved == MAP_FAILED)
		return;
	file->header = moved;
	file->mapped_count = file->chunk_count;
	all_mapped_chunks = total;
}

void spool_file_follow(struct spool_file *file)
{
	const uint32_t count = MIN(file->header->chunk_count, SPOOL_MAX_CHUNKS);
	struct stat info;

	if (count <= file->chunk_count)
		return;
	if (stat(file->path, &info) != 0) {
		file->error = errno;
	} else if ((size_t)info.st_size >= spool_size(count)) {
		file->chunk_count = count;
		extend_mapping(file);
	}
}

struct spool_chunk *spool_file_chunk(struct spool_file *file, uint32_t index)
{
	if (index < file->mapped_count)
		return (struct spool_chunk *)((char *)file->header + spool_size(index));
	if (file->window && file->window_index == index)
		return file->window;
	if (file->window)
		munmap(file->window, SPOOL_CHUNK_SIZE);
	file->window = map_part(file, spool_size(index), SPOOL_CHUNK_SIZE);
	file->window_index = index;
	return file->window ? file->window : &nothing;
}

void spool_file_free_chunk(struct spool_file *file, uint32_t index)
{
	struct spool_chunk *chunk = spool_file_chunk(file, index);

	/* Left sealed, it would be packed twice. In this state it is neither read nor reused. */
	if (chunk == &nothing) {
		file->header->states[index] = CHUNK_DICTIONARY;
		return;
	}
	chunk->sequence = 0;
	chunk->used = 0;
	file->header->free_count++;
	file->header->states[index] = CHUNK_FREE;
}

void spool_file_close(struct spool_file *file)
{
	if (file->header)
		munmap(file->header, spool_size(file->mapped_count));
	if (file->window)
		munmap(file->window, SPOOL_CHUNK_SIZE);
	all_mapped_chunks -= file->mapped_count;
	free(file->path);
}
