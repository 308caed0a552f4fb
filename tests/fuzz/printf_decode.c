/* The input is a format table, a NUL, and a buffer, which is read in each layout and byte order. */
#include "../../plugins/printf/decode/render.h"
#include "fuzz.h"

#include <assert.h>
#include <stdlib.h>

struct job {
	struct arena arena;
	const char *formats;
	const uint8_t *buffer;
	size_t size;
};

static void read_all(struct arena *arena, struct reader reader, size_t size)
{
	struct printed printed;
	text_list text = {0};

	for (size_t before = reader.at; reader_next(&reader, &printed); before = reader.at) {
		assert(reader.at > before && reader.at <= size && reader.at % 4 == 0);
		render(arena, &text, &printed, reader.big_endian);
		assert(text.at[text.count] == 0);
	}
	assert(reader.fault || reader.overflowed || reader.at == reader.end);
}

static void decode(void *context)
{
	struct job *job = context;
	struct table table = {0};

	table_parse(&job->arena, &table, "formats", job->formats);
	for (size_t header = 4; header <= 8; header += 4) {
		for (enum byte_order order = ORDER_GUESS; order <= ORDER_BIG; order++)
			read_all(&job->arena,
				 reader_open(&table, job->buffer, job->size, header, order),
				 job->size);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *formats = strndup((const char *)data, size);

	assert(formats);

	const size_t used = strlen(formats) < size ? strlen(formats) + 1 : size;
	struct job job = {{.limit = 1 << 20}, formats, data + used, size - used};

	if (!arena_try(&job.arena, decode, &job))
		assert(*job.arena.reason);
	arena_free(&job.arena);
	free(formats);
	return 0;
}
