/* Reads an ended launch's buffer, and turns its records into messages and text on stdout. */
#include "../decode/render.h"
#include "collector.h"

#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

/* Most launches print less, and so need one read. */
#define FIRST_READ 65536
#define ECHO_SIZE 65536

enum key {
	KEY_X,
	KEY_LINE = KEY_X + DIMENSIONS,
	KEY_FORMAT,
	KEY_FILE,
	KEYS
};

/* Kept from one launch to the next. */
static struct {
	struct arena arena;
	text_list bytes, text, clean;
	VEC(struct printed) records;
	uint32_t keys[KEYS];
	locale_t locale;
	int64_t untimed_ns; /* after the last message of a launch without times */
} kept = {.arena.limit = SIZE_MAX / 4};

struct delivery {
	const struct launch *launch;
	bool was_read;
	bool silent; /* nothing goes to stdout */
	uint32_t reached; /* just past where the last record's arguments begin */
	bool big_endian;
	int64_t *time_ns;
};

static void echo(void)
{
	/* What the program has printed so far comes first, unless it holds the stream. */
	if (settings.echo && kept.text.count && ftrylockfile(stdout) == 0) {
		fflush_unlocked(stdout);
		funlockfile(stdout);
	}
	for (size_t done = 0; settings.echo && done < kept.text.count;) {
		const ssize_t written =
			write(STDOUT_FILENO, kept.text.at + done, kept.text.count - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, -1);
		else if (errno != EINTR)
			break;
	}
	kept.text.count = 0;
}

static bool read_time(cl_event event, cl_profiling_info what, cl_ulong *time)
{
	return next->clGetEventProfilingInfo(event, what, sizeof(*time), time, NULL) == CL_SUCCESS;
}

/*
 * The middle of the kernel's run. It was queued after the call began, and has ended by now. Those
 * two bound the offset between the clocks, which the pool keeps from one launch to the next.
 */
static bool find_time(const struct launch *launch, int64_t *time_ns)
{
	struct pool *pool = launch->buffer->pool;
	cl_ulong queued = 0, start = 0, end = 0;

	if (!read_time(launch->event, CL_PROFILING_COMMAND_QUEUED, &queued) ||
	    !read_time(launch->event, CL_PROFILING_COMMAND_START, &start) ||
	    !read_time(launch->event, CL_PROFILING_COMMAND_END, &end) || !queued ||
	    start < queued || end < start)
		return false;

	const int64_t now_ns = clock_ns();
	const int64_t if_raw = now_ns - clock_read(CLOCK_MONOTONIC_RAW);
	const int64_t least = (int64_t)((cl_ulong)launch->called_ns - queued);
	const int64_t most = (int64_t)((cl_ulong)now_ns - end);

	if (if_raw >= least && if_raw <= most)
		pool->clock_offset = if_raw;
	else if (pool->clock_offset < least)
		pool->clock_offset = least;
	if (pool->clock_offset > most)
		pool->clock_offset = most;
	*time_ns = (int64_t)((cl_ulong)pool->clock_offset + start + (end - start) / 2);
	return least <= most;
}

/* The text from `start` on, without a last line break and without NULs, as from %c. */
static const char *message_text(size_t start)
{
	const char *at = kept.text.at + start, *end = kept.text.at + kept.text.count;

	end -= at < end && end[-1] == '\n';
	kept.clean.count = 0;
	do {
		const size_t length = strnlen(at, (size_t)(end - at));

		text_add(&kept.arena, &kept.clean, at, length);
		at += length + 1;
	} while (at < end);
	return kept.clean.at;
}

static void write_message(const struct delivery *delivery, const struct printed *printed,
			  const char *text)
{
	const struct launch *launch = delivery->launch;
	const struct build *build = launch->build;
	const struct site *site = &build->sites[printed->format - build->table.formats.at];
	const uint64_t values[KEYS] = {printed->item[0],      printed->item[1], printed->item[2],
				       printed->format->line, site->format,	site->file};
	struct gpuprof_entry_attribute attributes[KEYS];
	uint32_t count = 0;

	for (enum key key = KEY_X; key < KEYS; key++) {
		if (key < KEY_LINE ? key < launch->dimensions : values[key] != 0)
			attributes[count++] = (struct gpuprof_entry_attribute){
				kept.keys[key],
				key > KEY_LINE ? GPUPROF_ATTRIBUTE_TEXT : GPUPROF_ATTRIBUTE_UINT,
				values[key]};
	}
	/* A nanosecond between messages keeps their order. */
	recorder->write(&(struct gpuprof_entry){.size = sizeof(struct gpuprof_entry),
						.kind = GPUPROF_MESSAGE,
						.label = launch->label,
						.track = launch->track,
						.attribute_count = count,
						.range = launch->range,
						.start_ns = (*delivery->time_ns)++,
						.correlation = launch->correlation,
						.text = text,
						.attributes = attributes});
}

static void pass_on(struct delivery *delivery, const struct printed *printed)
{
	const struct launch *launch = delivery->launch;
	const size_t start = kept.text.count;
	const size_t offset = (size_t)((const char *)printed->arguments - kept.bytes.at);

	delivery->reached = MAX(delivery->reached, (uint32_t)offset + 1);
	if (offset < launch->recorded && (delivery->silent || offset < launch->echoed))
		return;
	render(&kept.arena, &kept.text, printed, delivery->big_endian);
	if (launch->recording && offset >= launch->recorded)
		write_message(delivery, printed, message_text(start));
	if (delivery->silent)
		kept.text.count = start;
	if (kept.text.count >= ECHO_SIZE)
		echo();
}

static int compare_groups(const void *left, const void *right)
{
	const struct printed *a = left, *b = right;

	if (a->group != b->group)
		return a->group < b->group ? -1 : 1;
	return (a->arguments > b->arguments) - (a->arguments < b->arguments);
}

/* Where lines are made of several calls, work-groups that ran side by side are kept apart. */
static void pass_all_on(struct delivery *delivery, struct reader *reader)
{
	struct printed printed;

	kept.records.count = 0;
	while (reader_next(reader, &printed)) {
		if (delivery->launch->build->has_open_lines)
			*list_add(&kept.arena, &kept.records) = printed;
		else
			pass_on(delivery, &printed);
	}
	if (kept.records.count)
		qsort(kept.records.at, kept.records.count, sizeof(printed), compare_groups);
	for (size_t i = 0; i < kept.records.count; i++)
		pass_on(delivery, &kept.records.at[i]);
}

static void read_until(const struct launch *launch, size_t end)
{
	const struct buffer *buffer = launch->buffer;
	text_list *bytes = &kept.bytes;

	end = end < settings.header.capacity ? end : settings.header.capacity;
	if (end <= bytes->count)
		return;
	list_reserve(&kept.arena, bytes, end);

	const cl_int error = next->clEnqueueReadBuffer(
		buffer->pool->reading, buffer->memory, CL_TRUE, bytes->count, end - bytes->count,
		bytes->at + bytes->count, 1, &launch->event, NULL);

	if (error)
		arena_fail(&kept.arena, "its buffer could not be read: error %d", error);
	bytes->count = end;
}

static void read_and_pass_on(void *context)
{
	struct delivery *delivery = context;
	const struct launch *launch = delivery->launch;
	struct buffer_header header;

	if (launch->status != CL_COMPLETE)
		arena_fail(&kept.arena, "it failed with error %d", launch->status);
	kept.bytes.count = 0;
	read_until(launch, FIRST_READ);
	memcpy(&header, kept.bytes.at, sizeof(header));
	read_until(launch, header.next);
	delivery->was_read = true;
	if (header.magic != BUFFER_MAGIC)
		arena_fail(&kept.arena, "its buffer's header was overwritten");

	struct reader reader = reader_open(&launch->build->table, kept.bytes.at, kept.bytes.count,
					   sizeof(header), ORDER_GUESS);

	delivery->big_endian = reader.big_endian;
	pass_all_on(delivery, &reader);
	if (reader.lost && launch->recording)
		recorder->lose("printf_buffer_full", 0, reader.lost);
	if (reader.lost)
		recorder->warn(
			"printf: a launch of %s filled its buffer of %u bytes; raise [printf] "
			"buffer_size, or choose work_items",
			launch->kernel, settings.header.capacity);
	if (reader.fault)
		arena_fail(&kept.arena, "its buffer is damaged: %s", reader.fault);
}

static void copy_and_pass_on(void *context)
{
	struct delivery *delivery = context;
	const struct launch *launch = delivery->launch;
	const uint32_t size = MIN(launch->seen, settings.header.capacity);

	list_reserve(&kept.arena, &kept.bytes, size);
	memcpy(kept.bytes.at, launch->buffer->contents, size);
	memcpy(kept.bytes.at + offsetof(struct buffer_header, next), &launch->seen,
	       sizeof(launch->seen));

	struct reader reader = reader_open(&launch->build->table, kept.bytes.at, size,
					   sizeof(struct buffer_header), ORDER_GUESS);

	delivery->big_endian = reader.big_endian;
	pass_all_on(delivery, &reader);
}

static void prepare(void)
{
	static const char *const names[KEYS] = {"work_item", "work_item_y", "work_item_z",
						"line",	     "format",	    "file"};

	for (enum key key = KEY_X; key < KEYS; key++)
		kept.keys[key] = recorder->text(names[key]);
	kept.locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static bool pass_on_with(void (*reading)(void *context), struct delivery *delivery)
{
	if (!kept.locale)
		prepare();

	const locale_t before = uselocale(kept.locale);
	const bool done = arena_try(&kept.arena, reading, delivery);

	uselocale(before);
	echo();
	return done;
}

bool deliver(const struct launch *launch)
{
	int64_t time_ns = 0;
	const bool timed = launch->status == CL_COMPLETE && find_time(launch, &time_ns);
	struct delivery delivery = {launch, .time_ns = timed ? &time_ns : &kept.untimed_ns};

	/* The rest of its messages follow those that came early. */
	time_ns = MAX(time_ns, launch->early_ns);
	kept.untimed_ns = MAX(kept.untimed_ns, MAX(launch->called_ns, launch->early_ns));
	if (!pass_on_with(read_and_pass_on, &delivery))
		recorder->warn("printf: text of a launch of %s may be missing: %s", launch->kernel,
			       kept.arena.reason);
	return delivery.was_read;
}

/* A record's room is taken before it is written, so only one that an earlier look saw is whole. */
void deliver_early(struct launch *launch)
{
	const volatile struct buffer_header *header = launch->buffer->contents;

	if (!header || header->magic != BUFFER_MAGIC)
		return;
	if (launch->seen > MAX(launch->read, sizeof(*header))) {
		/* Lines that are made of several calls can be put together only at the end. */
		struct delivery delivery = {launch, .silent = launch->build->has_open_lines,
					    .reached = launch->recorded,
					    .time_ns = &launch->early_ns};

		launch->early_ns = clock_ns();
		pass_on_with(copy_and_pass_on, &delivery);
		launch->read = launch->seen;
		launch->recorded = delivery.reached;
		launch->echoed = delivery.silent ? 0 : delivery.reached;
	}
	launch->seen = header->next;
}
