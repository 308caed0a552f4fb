/*
 * A spool that a program has scribbled on. Whatever the packer makes of it has to read back whole.
 *
 * The input is pieces, each after two bytes of length: the start of the spool's header, and then
 * for each chunk a byte of state and its start. The rest is zeros, but for the command line.
 */
#include "capture/read/source.h"
#include "fuzz.h"
#include "memory_file.h"
#include "pipeline/stacks.h"
#include "spool/packer.h"
#include "spool/symbols.h"

#include <fcntl.h>

#define MAX_CHUNKS 6

/* One for all inputs. It holds the only file that counts as the user's own code. */
static char *folder, *source_path;

static void put(int fd, const void *data, size_t size, size_t offset)
{
	if (file_write_at(fd, data, size, offset) < 0)
		abort();
}

/* Without an end. Zeros would make a wrong size stand for 32,768 arguments, and be slow. */
static void write_command(int fd)
{
	char command[SPOOL_MAX_COMMAND];

	memset(command, 'x', sizeof(command));
	memcpy(command, "program\0", sizeof("program\0"));
	put(fd, command, sizeof(command), offsetof(struct spool_header, command));
}

static void write_spool(int fd, const uint8_t *data, size_t size)
{
	size_t chunks = 0;

	write_command(fd);
	for (size_t piece = 0; piece <= MAX_CHUNKS && size > 2; piece++) {
		const size_t length = MIN(data[0] | (size_t)data[1] << 8, size - 2);

		if (!piece) {
			put(fd, data + 2, length, 0);
		} else if (length) {
			put(fd, data + 2, 1, offsetof(struct spool_header, states) + chunks);
			put(fd, data + 3, length - 1,
			    SPOOL_HEADER_SIZE + chunks++ * SPOOL_CHUNK_SIZE);
		}
		data += 2 + length;
		size -= 2 + length;
	}
	put(fd, &(const uint64_t){SPOOL_MAGIC}, sizeof(uint64_t), 0);
	/* The packer asks whether that process lives. */
	put(fd, &(const int32_t){getpid()}, sizeof(int32_t), offsetof(struct spool_header, pid));
	if (ftruncate(fd, (off_t)(SPOOL_HEADER_SIZE + chunks * SPOOL_CHUNK_SIZE)) != 0)
		abort();
}

static void write_plain(int fd, const uint8_t *data, size_t size)
{
	put(fd, data, size, 0);
}

static void create(const char *name, void (*fill)(int, const uint8_t *, size_t), const void *data,
		   size_t size)
{
	char *path = path_absolute(folder, name);
	const int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	fill(fd, data, size);
	close(fd);
	free(path);
}

/* Finds that each location was inlined into a line of the one source file. */
static void resolve(const struct gpuprof_host *host, const struct gpuprof_location *recorded,
		    gpuprof_location_fn each, void *context)
{
	each(context, recorded);
	each(context, &(struct gpuprof_location){.size = sizeof(*recorded),
						 .file = source_path,
						 .line = recorded->line});
}

static void remove_folder(void)
{
	file_remove_folder(folder);
}

static void make_folder(const struct session *session)
{
	static const char source[] = "\xef\xbb\xbf"
				     "first\n\t second \r\n\nlast";

	folder = xprintf("%s/gpuprof-fuzz-XXXXXX", file_temporary_folder());
	if (!mkdtemp(folder))
		abort();
	atexit(remove_folder);
	source_path = path_absolute(folder, "source");
	create("source", write_plain, source, strlen(source));
	create(SESSION_FILE, write_plain, session, sizeof(*session));
}

static void read_back(char *path)
{
	struct source *source = source_open(&path, 1);
	struct stacks *stacks = stacks_new(source, NULL);
	struct gpuprof_record *records = NULL;

	vec_each (block, &source->blocks) {
		struct decoder *decoder = source_decode(source, block);

		for (size_t count;
		     decoder && (count = source_next(source, block, decoder, &records));) {
			for (size_t i = 0; i < count; i++)
				stacks_look_up(stacks, &(struct gpuprof_record *){&records[i]}, 1);
		}
		if (!decoder || block->damaged)
			abort();
		decoder_close(decoder);
	}
	stacks_free(stacks);
	source_close(source);
}

/* As after a crash, or as the run goes on, which may be under a limit. */
static void pack(struct session *session, struct memory_file file, size_t way)
{
	struct writer *writer = writer_new(file.fd);

	if (way) {
		struct packer *packer = packer_new(folder, session, writer);

		packer_limit(packer, (struct retention_limits){way == 2 ? 4500 : 0, 0}, file.path,
			     file.fd);
		packer_poll(packer);
		packer_finish(packer, session->latest.ns, (struct program_ending){0});
		packer_free(packer);
	} else if (packer_recover(folder, session->run_id, writer) < 0) {
		abort();
	}
	if (writer_facts(writer, &(struct block_header){.type = BLOCK_END},
			 &(const byte_vec){(uint8_t *)"", 1, 0}) < 0)
		abort();
	writer_free(writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct gpuprof_backend backend = {.resolve = resolve};
	struct session session = {.magic = SESSION_MAGIC,
				  .first = {1000, 1000},
				  .latest = {3000000, 1000000},
				  .announced = 1};
	const struct memory_file file = memory_file_open("", 0);

	if (!folder)
		make_folder(&session);
	symbols_configure((struct symbol_settings){.backend = size % 2 ? &backend : NULL,
						   .own_code = source_path,
						   .source_text = true});
	create("1" SPOOL_SUFFIX, write_spool, data, size);
	pack(&session, file, size % 3);
	read_back(file.path);
	memory_file_close(file);
	return 0;
}
