/* struct gpuprof_recorder, with the hot path: no lock, no system call, no shared write. */
#include "recorder/internal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define SPENDING_LUMP_NS 100000
#define PREFETCH_AHEAD 192

static inline bool fits(const struct thread *thread, size_t size)
{
	return (uintptr_t)thread->limit - (uintptr_t)thread->cursor >= size;
}

static inline bool has_room(struct thread *thread, size_t size, bool message)
{
	if (UNLIKELY(!fits(thread, size)) && !thread_refill(thread)) {
		spool_count_full(message);
		return false;
	}
	return true;
}

/* After this store the packer, or whoever finds the spool after a crash, has the record. */
static inline void publish(struct thread *thread, void *end)
{
	thread->cursor = end;
	thread->records++;
	atomic_store_explicit(&thread->chunk->used,
			      (uint32_t)(thread->cursor - (uint8_t *)thread->chunk->data),
			      memory_order_release);
	/* The packer read these lines last. */
	PREFETCH_FOR_WRITING((uintptr_t)end + PREFETCH_AHEAD);
}

static uint64_t *put(uint64_t *word, const void *data, size_t size)
{
	memcpy(word, data, size);
	return word + size / sizeof(*word);
}

static uint64_t *put_text(uint64_t *word, const char *text, size_t length)
{
	*word++ = length;
	word[length / sizeof(*word)] = 0;
	return put(word, text, length) + 1;
}

/* Writes the parts that `entry` has, and adds them to *parts. */
static uint64_t *put_parts(uint64_t *word, const struct gpuprof_entry *entry, size_t attributes,
			   size_t length, uint8_t *parts)
{
	if (entry->correlation) {
		*parts |= HAS_CORRELATION;
		*word++ = entry->correlation;
	}
	if (entry->bytes) {
		*parts |= HAS_BYTES;
		*word++ = entry->bytes;
	}
	if (entry->flags & GPUPROF_QUEUED) {
		*parts |= HAS_QUEUED;
		*word++ = (uint64_t)entry->queued_ns;
		*word++ = (uint64_t)entry->submit_ns;
	}
	if (entry->value != 0) {
		*parts |= HAS_VALUE;
		word = put(word, &entry->value, sizeof(entry->value));
	}
	if (entry->status) {
		*parts |= HAS_STATUS;
		*word++ = entry->status;
	}
	if (attributes) {
		*parts |= HAS_ATTRIBUTES;
		*word++ = attributes;
		word = put(word, entry->attributes, attributes * sizeof(*entry->attributes));
	}
	if (entry->text) {
		*parts |= HAS_TEXT;
		word = put_text(word, entry->text, length);
	}
	return word;
}

void record_write(struct thread *thread, const struct gpuprof_entry *entry, uint8_t parts)
{
	const size_t attributes = entry->attribute_count < GPUPROF_MAX_ATTRIBUTES
					  ? entry->attribute_count
					  : GPUPROF_MAX_ATTRIBUTES;
	const size_t length = entry->text ? strnlen(entry->text, SPOOL_MAX_TEXT) : 0;
	const uint32_t renamed = entry->name ? dictionary_rename(entry->label, entry->name) : 0;
	const char *name = renamed ? NULL : entry->name;
	const size_t name_length = name ? strnlen(name, SPOOL_MAX_NAME) : 0;
	const size_t at_most = sizeof(struct spool_record) + 13 * sizeof(uint64_t) + name_length +
			       attributes * sizeof(*entry->attributes) + length;

	if (!has_room(thread, at_most, entry->kind == GPUPROF_MESSAGE))
		return;

	struct spool_record *record = (struct spool_record *)thread->cursor;
	uint64_t *end = put_parts((uint64_t *)(record + 1), entry, attributes, length, &parts);
	uint8_t kind = (uint8_t)(entry->kind < KIND_MASK ? entry->kind : KIND_MASK);

	if (entry->stack) {
		kind |= HAS_STACK;
		*end++ = entry->stack;
	}
	if (UNLIKELY(entry->range > UINT32_MAX)) {
		kind |= HAS_WIDE_RANGE;
		*end++ = entry->range;
	}
	if (UNLIKELY(name)) {
		kind |= HAS_NAME;
		end = put_text(end, name, name_length);
	}
	*record = (struct spool_record){
		.kind = kind,
		.parts = parts,
		.flags = entry->flags,
		.label = renamed ? renamed : entry->label,
		.track = entry->track ? entry->track : thread->track,
		.range = (uint32_t)entry->range,
		.start = entry->start_ns,
		.end = (int64_t)((uint64_t)entry->start_ns + (uint64_t)entry->duration_ns),
	};
	publish(thread, end);
}

/* The entry as this version knows it, whatever size the probe was built with. */
static struct gpuprof_entry whole_entry(const struct gpuprof_entry *entry)
{
	struct gpuprof_entry whole = {0};

	if (entry->size >= sizeof(whole))
		return *entry;
	memcpy(&whole, entry, entry->size);
	return whole;
}

static void write_entry(const struct gpuprof_entry *entry)
{
	struct thread *thread = thread_get();
	struct gpuprof_entry whole;

	/* A copy of what has just been written would stall the processor. */
	if (UNLIKELY(entry->size < sizeof(whole))) {
		whole = whole_entry(entry);
		entry = &whole;
	}
	if (thread && !(process.off & OFF_FOR_GOOD))
		record_write(thread, entry, 0);
}

static inline bool begin_at(struct thread *thread, struct gpuprof_call *call, bool tsc)
{
	call->opaque[CALL_OUTER] = thread->call;
	call->opaque[CALL_OUTER_STACK] = thread->stack;
	thread->call = CALL_WITHOUT_ID;
	thread->stack = 0;
	call->opaque[CALL_START] = (uint64_t)clock_ticks(tsc);
	return true;
}

/* The rare cases are apart, so that call_begin and call_end save no registers. */
NOINLINE static bool begin_any_call(struct gpuprof_call *call)
{
	struct thread *thread = thread_get();

	if (!thread_is_recording(thread))
		return false;
	if (thread->written < thread->depth)
		ranges_catch_up(thread);
	return begin_at(thread, call, process.tsc);
}

static bool call_begin(struct gpuprof_call *call)
{
	struct thread *thread = current_thread;

	if (UNLIKELY(!thread || !is_fast() || process_has_switched() || !thread_is_on(thread) ||
		     thread->written < thread->depth))
		return begin_any_call(call);
	return begin_at(thread, call, true);
}

static void finish_call(const struct gpuprof_call *call, struct gpuprof_entry *entry, int64_t end)
{
	struct thread *thread = current_thread;

	process_notice_fork();
	thread_withdraw_call(thread, call);
	entry->kind = GPUPROF_SPAN;
	entry->range = thread->stack ? thread_range(thread) : thread->range;
	entry->stack = thread->stack;
	entry->start_ns = (int64_t)call->opaque[CALL_START];
	entry->duration_ns = end - entry->start_ns;
	entry->correlation = thread->call == CALL_WITHOUT_ID ? 0 : thread->call;
	thread->call = call->opaque[CALL_OUTER];
	thread->stack = (uint32_t)call->opaque[CALL_OUTER_STACK];
	record_write(thread, entry, IN_TICKS);
}

static inline void put_call(struct thread *thread, const struct gpuprof_call *call, uint32_t label,
			    int64_t end, uint8_t parts)
{
	struct spool_record *record = (struct spool_record *)thread->cursor;

	*record = (struct spool_record){
		.kind = GPUPROF_SPAN,
		.parts = parts,
		.label = label,
		.track = thread->track,
		.range = (uint32_t)thread->range,
		.start = (int64_t)call->opaque[CALL_START],
		.end = end,
	};

	uint64_t *word = (uint64_t *)(record + 1);

	if (parts & HAS_CORRELATION)
		*word++ = thread->call;
	thread_withdraw_call(thread, call);
	thread->call = call->opaque[CALL_OUTER];
	thread->stack = (uint32_t)call->opaque[CALL_OUTER_STACK];
	publish(thread, word);
}

NOINLINE static void end_any_call(const struct gpuprof_call *call, uint32_t label, uint32_t status)
{
	const int64_t end = clock_ticks(process.tsc);

	finish_call(call, &(struct gpuprof_entry){.label = label, .status = status}, end);
}

static void call_end(const struct gpuprof_call *call, uint32_t label, uint32_t status)
{
	struct thread *thread = current_thread;

	if (UNLIKELY(status || !is_fast() || (thread->range >> 32 | thread->stack) ||
		     !fits(thread, sizeof(struct spool_record) + sizeof(uint64_t))))
		end_any_call(call, label, status);
	else if (thread->call == CALL_WITHOUT_ID)
		put_call(thread, call, label, clock_ticks(true), IN_TICKS);
	else
		put_call(thread, call, label, clock_ticks(true), IN_TICKS | HAS_CORRELATION);
}

static void call_end_with(const struct gpuprof_call *call, const struct gpuprof_entry *details)
{
	const int64_t end = clock_ticks(process.tsc);
	struct gpuprof_entry entry = whole_entry(details);

	finish_call(call, &entry, end);
}

NOINLINE static uint64_t name_call_from_new_block(struct thread *thread)
{
	return thread->call = thread_new_correlation(thread);
}

static uint64_t current_call(void)
{
	struct thread *thread = current_thread;

	if (!thread || thread->call != CALL_WITHOUT_ID)
		return thread ? thread->call : 0;
	if (UNLIKELY(thread->next_correlation == thread->last_correlation))
		return name_call_from_new_block(thread);
	return thread->call = ++thread->next_correlation;
}

static uint64_t new_correlation(void)
{
	struct thread *thread = thread_get();

	return thread ? thread_new_correlation(thread) : 0;
}

NOINLINE static uint64_t find_any_range(struct thread *thread)
{
	process_notice_fork();
	if (thread->written < thread->depth && thread_is_recording(thread))
		ranges_catch_up(thread);
	return thread_range(thread);
}

static uint64_t current_range(void)
{
	struct thread *thread = current_thread;

	if (!thread)
		return 0;
	return UNLIKELY(!is_fast() || thread->written < thread->depth) ? find_any_range(thread)
								       : thread_range(thread);
}

static bool recording(void)
{
	return thread_is_recording(thread_get());
}

static void internal_begin(void)
{
	struct thread *thread = thread_get();

	if (thread)
		thread->internal++;
}

static void internal_end(void)
{
	struct thread *thread = current_thread;

	if (thread && thread->internal)
		thread->internal--;
}

#define INTERN(kind, number, ...) \
	dictionary_intern(kind, number, (const char *const[DEFINITION_STRINGS]){__VA_ARGS__})

static uint32_t define_text(const char *text)
{
	return INTERN(DEFINE_TEXT, 0, text);
}

static uint32_t define_label(const char *backend, const char *category, const char *name)
{
	return INTERN(DEFINE_LABEL, 0, name, category, backend);
}

static uint32_t define_call(const char *backend, const char *category, const char *name,
			    uint32_t role)
{
	return INTERN(DEFINE_LABEL, role, name, category, backend);
}

static uint32_t define_counter(const char *backend, const char *name, const char *unit)
{
	return INTERN(DEFINE_LABEL, 0, name, "counter", backend, unit);
}

static uint32_t define_device(const char *key, const char *name)
{
	return INTERN(DEFINE_DEVICE, 0, name, key);
}

static void describe_device(uint32_t device, const char *property, uint64_t value)
{
	const int saved = errno;
	char digits[24];

	snprintf(digits, sizeof(digits), "%" PRIu64, value);
	INTERN(DEFINE_PROPERTY, device, property, digits);
	errno = saved;
}

static uint32_t define_track(uint32_t device, const char *name)
{
	return INTERN(DEFINE_TRACK, device, name);
}

static uint32_t define_thread(int32_t tid)
{
	return INTERN(DEFINE_THREAD, (uint32_t)tid, NULL);
}

GPUPROF_PRINTF(1, 2) static void warn(const char *format, ...)
{
	const int saved = errno;
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	INTERN(DEFINE_WARNING, 0, text);
	errno = saved;
}

static void lose(const char *cause, uint64_t records, uint64_t messages)
{
	process_lock();
	spool_count_loss(cause, records, messages);
	process_unlock();
}

static double budget(void)
{
	return process.session->budget_ppm / 1e6;
}

static void spend(int64_t ns, bool avoidable)
{
	struct thread *thread = thread_get();

	/* In lumps, since every process of the run shares the sum. */
	if (thread && (thread->spent_ns[avoidable] += ns) >= SPENDING_LUMP_NS)
		thread_settle(thread);
}

const struct gpuprof_recorder recorder_api = {
	.size = sizeof(recorder_api),
	.abi_major = GPUPROF_ABI_MAJOR,
	.abi_minor = GPUPROF_ABI_MINOR,
	.text = define_text,
	.label = define_label,
	.counter_label = define_counter,
	.device = define_device,
	.track = define_track,
	.thread_track = define_thread,
	.call_begin = call_begin,
	.call_end = call_end,
	.call_end_with = call_end_with,
	.current_call = current_call,
	.new_correlation = new_correlation,
	.write = write_entry,
	.range_push = range_push,
	.range_pop = range_pop,
	.current_range = current_range,
	.recording = recording,
	.set_paused = pause_set,
	.internal_begin = internal_begin,
	.internal_end = internal_end,
	.warn = warn,
	.lose = lose,
	.option = process_option,
	.budget = budget,
	.spend = spend,
	.call_label = define_call,
	.range_push_named = range_push_named,
	.range_pop_outer = range_pop_outer,
	.range_push_with = range_push_with,
	.call_stack = stacks_take,
	.provide_stacks = stacks_provide,
	.this_thread = stacks_this_thread,
	.location = stacks_define_location,
	.stack = stacks_define,
	.announce_call = announce_call,
	.announce_command = announce_command,
	.withdraw_command = announce_withdraw,
	.describe_device = describe_device,
	.paused = pause_holds,
	.on_resume = pause_add_listener,
	.note_gap = stacks_note_gap,
	.on_gap = stacks_listen_for_gaps,
};

GPUPROF_EXPORT const struct gpuprof_recorder *gpuprof_recorder_open(uint32_t abi_major);

const struct gpuprof_recorder *gpuprof_recorder_open(uint32_t abi_major)
{
	return abi_major == GPUPROF_ABI_MAJOR && process_start() ? &recorder_api : NULL;
}
