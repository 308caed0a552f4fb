/* Walks CPython's lists of threads and frames, and gives each frame a location. */
#include "frames.h"

#include "code.h"
#include "guest/hash.h"

/* From this owner up, a frame is the interpreter's own, between C and Python. */
#define OWNED_BY_INTERPRETER 3
#define POINTER_TAG_BITS 3U
/* Of too deep a stack, the middle is left out: the user's own frames are often the outermost. */
#define OUTER_KEPT 32
/* A list that is read while it changes can have a loop. */
#define MOST_STEPS 2048
/* The file of the interpreter's own frames. One that shows has ended while it was read. */
#define SHIM "<shim>"

/* The runtime has the main interpreter just after the head of its list of them. */
static uint64_t main_interpreter(const struct python_reader *reader)
{
	const struct python *python = reader->python;

	return memory_word(reader->memory,
			   python->runtime + python->at.interpreters + sizeof(uint64_t));
}

uint64_t python_first_thread(const struct python_reader *reader)
{
	const uint64_t interpreter = main_interpreter(reader);

	return interpreter ? memory_word(reader->memory, interpreter + reader->python->at.threads)
			   : 0;
}

uint64_t python_next_thread(const struct python_reader *reader, uint64_t thread)
{
	return memory_word(reader->memory, thread + reader->python->at.next);
}

uint64_t python_pthread(const struct python_reader *reader, uint64_t thread)
{
	return memory_word(reader->memory, thread + reader->python->at.pthread);
}

bool python_is_collecting(const struct python_reader *reader)
{
	const uint64_t flag = main_interpreter(reader) + reader->python->at.collecting;

	return memory_number(reader->memory, flag, sizeof(int32_t)) == 1;
}

size_t python_walk(const struct python_reader *reader, uint64_t thread, struct python_frame *frames,
		   size_t most)
{
	const struct python_offsets *at = &reader->python->at;
	struct memory *memory = reader->memory;
	uint64_t frame = memory_word(memory, thread + at->frame);
	size_t count = 0;

	if (frame && at->has_cframe)
		frame = memory_word(memory, frame + at->frame_in_cframe);
	for (size_t steps = 0; frame && steps < MOST_STEPS && (count < most || most > OUTER_KEPT);
	     steps++, frame = memory_word(memory, frame + at->previous)) {
		const uint64_t code =
			memory_word(memory, frame + at->code) & ~(uint64_t)POINTER_TAG_BITS;
		const uint64_t instruction = memory_word(memory, frame + at->instruction);

		if (!code || (at->owner &&
			      memory_number(memory, frame + at->owner, 1) >= OWNED_BY_INTERPRETER))
			continue;
		if (count == most)
			memmove(&frames[most - OUTER_KEPT], &frames[most - OUTER_KEPT + 1],
				(OUTER_KEPT - 1) * sizeof(*frames));
		count += count < most;
		frames[count - 1] = (struct python_frame){
			code, at->bytecode ? (int64_t)(instruction - code - at->bytecode)
					   : 2 * (int64_t)(int32_t)instruction};
	}
	return count;
}

static bool runs_code(const struct python_reader *reader, const struct python_frame *frame)
{
	return memory_word(reader->memory, frame->code + PYTHON_OBJECT_TYPE) ==
	       reader->python->code_type;
}

uint64_t python_hash(const struct python_reader *reader, const struct python_frame *frame)
{
	if (!runs_code(reader, frame))
		return 0;
	return hash_word(
		hash_word(code_identity(reader->python, reader->memory, frame->code), frame->code),
		(uint64_t)frame->offset);
}

bool python_describe(const struct python_reader *reader, const struct python_frame *frame)
{
	const struct python *python = reader->python;
	struct python_line *line = reader->scratch;

	if (!runs_code(reader, frame))
		return false;
	line->line = code_line(python, reader->memory, frame->code, frame->offset);
	return code_text(python, reader->memory, frame->code + python->at.name, line->function,
			 sizeof(line->function)) &&
	       code_text(python, reader->memory, frame->code + python->at.file, line->file,
			 sizeof(line->file)) &&
	       strcmp(line->file, SHIM) != 0;
}

uint32_t python_location(const struct python_reader *reader, const struct python_frame *frame)
{
	const uint64_t process = reader->memory ? (uint64_t)reader->memory->pid : 0;
	const uint64_t hash = hash_word(python_hash(reader, frame), process);
	const struct python_line *line = reader->scratch;
	uint32_t id = 0;

	if (cache_get(reader->locations, hash, &id))
		return id;
	if (!python_describe(reader, frame))
		return 0;

	const struct gpuprof_location location = {.size = sizeof(location),
						  .flags = GPUPROF_LOCATION_SCRIPT,
						  .line = line->line,
						  .function = line->function,
						  .file = line->file};

	return cache_set(reader->locations, hash, reader->recorder->location(&location));
}

bool python_follow(const struct python_reader *reader, uint64_t thread, struct python_trail *trail)
{
	struct python_frame frames[PYTHON_MOST_FRAMES];
	const size_t count = thread ? python_walk(reader, thread, frames, PYTHON_MOST_FRAMES) : 0;
	const size_t before = trail->count;
	size_t kept = 0;

	/* The outer frames are mostly as they were. */
	while (kept < count && kept < before &&
	       memcmp(&frames[count - 1 - kept], &trail->frames[before - 1 - kept],
		      sizeof(frames[0])) == 0)
		kept++;
	memmove(&trail->locations[count - kept], &trail->locations[before - kept],
		kept * sizeof(trail->locations[0]));
	memcpy(trail->frames, frames, count * sizeof(frames[0]));
	for (size_t i = 0; i < count - kept; i++)
		trail->locations[i] = python_location(reader, &frames[i]);
	trail->count = count;
	return kept != count || count != before;
}
