/* Notes calls and commands that are in progress, in slots that the packer reads only at the end. */
#include "recorder/internal.h"

/* A thread takes this many at a time, so that threads do not share a counter at each launch. */
#define TICKET_BLOCK 32
/* How many slots a queued command tries. In a full ring it is the older ones that matter. */
#define FEW_TRIES 2

static struct spool_slot *_Atomic slots;
static _Atomic uint32_t call_slots_taken;
/* A child goes on from its parent's, so a ticket that it inherits matches no slot. */
static _Atomic uint64_t tickets;

/* After the thread's own chunk, since records come first on a disk that is nearly full. */
static struct spool_slot *open_slots(struct thread *thread)
{
	if (thread->chunk || thread_refill(thread)) {
		uint32_t index = 0;

		process_lock();

		struct spool_chunk *chunk = slots ? NULL : spool_claim(CHUNK_SLOTS, &index);

		if (chunk)
			slots = spool_slots(chunk);
		process_unlock();
	}
	return slots;
}

static uint64_t next_ticket(struct thread *thread)
{
	if (thread->ticket % TICKET_BLOCK == 0)
		thread->ticket = atomic_fetch_add(&tickets, TICKET_BLOCK);
	return ++thread->ticket;
}

static inline void fill(struct spool_slot *slot, uint64_t ticket, const struct gpuprof_entry *entry,
			uint8_t parts)
{
	/* A reader that sees any of this sees that the slot's last ticket is gone. */
	atomic_thread_fence(memory_order_release);
	slot->record = (struct spool_record){
		.kind = GPUPROF_SPAN | HAS_STACK,
		.parts = parts | HAS_CORRELATION | HAS_BYTES,
		.flags = (entry->flags & GPUPROF_UNTIMED) | GPUPROF_UNFINISHED,
		.label = entry->label,
		.track = entry->track,
		.range = entry->range > UINT32_MAX ? 0 : (uint32_t)entry->range,
		.start = entry->start_ns,
		.end = entry->start_ns,
	};
	slot->correlation = entry->correlation;
	slot->bytes = entry->bytes;
	slot->stack = entry->stack;
	atomic_store_explicit(&slot->ticket, ticket, memory_order_release);
}

static bool take_call_slot(struct thread *thread)
{
	if (call_slots_taken >= SPOOL_CALL_SLOTS || !open_slots(thread))
		return false;

	const uint32_t index = call_slots_taken++;

	thread->slot = index < SPOOL_CALL_SLOTS ? &slots[SPOOL_COMMAND_SLOTS + index] : NULL;
	return thread->slot != NULL;
}

static inline void fill_call(struct thread *thread, const struct gpuprof_call *call, uint32_t label)
{
	thread->announced = call;
	fill(thread->slot, ++thread->announcements,
	     &(const struct gpuprof_entry){
		     .label = label,
		     .track = thread->track,
		     .range = thread->stack ? thread_range(thread) : thread->range,
		     .start_ns = (int64_t)call->opaque[CALL_START],
		     .stack = thread->stack,
	     },
	     IN_TICKS);
}

NOINLINE static void announce_any_call(struct gpuprof_call *call, uint32_t label)
{
	struct thread *thread = thread_get();

	if (thread->announced)
		return;
	if (!thread->slot) {
		if (!take_call_slot(thread))
			return;
		/* Making the spool takes a while, and is not the call's time. */
		call->opaque[CALL_START] = (uint64_t)clock_ticks(process.tsc);
	}
	fill_call(thread, call, label);
}

void announce_call(struct gpuprof_call *call, uint32_t label)
{
	struct thread *thread = current_thread;

	if (UNLIKELY(!thread || !is_fast() || thread->announced || !thread->slot))
		announce_any_call(call, label);
	else
		fill_call(thread, call, label);
}

uint64_t announce_command(const struct gpuprof_entry *command)
{
	struct thread *thread = thread_get();
	struct spool_slot *ring = slots;

	if (!thread || (UNLIKELY(!ring) && !(ring = open_slots(thread))))
		return 0;
	for (uint32_t tries = command->flags & GPUPROF_UNTIMED ? FEW_TRIES : SPOOL_COMMAND_SLOTS;
	     tries; tries--) {
		const uint64_t ticket = next_ticket(thread);
		struct spool_slot *slot = &ring[ticket % SPOOL_COMMAND_SLOTS];

		if (!atomic_load_explicit(&slot->ticket, memory_order_relaxed) &&
		    atomic_compare_exchange_strong(&slot->ticket, &(uint64_t){0}, SLOT_FILLING)) {
			fill(slot, ticket, command, 0);
			return ticket;
		}
	}
	return 0;
}

void announce_withdraw(uint64_t ticket)
{
	process_notice_fork();

	struct spool_slot *ring = slots;
	struct spool_slot *slot = ticket && ring ? &ring[ticket % SPOOL_COMMAND_SLOTS] : NULL;

	if (slot && atomic_load_explicit(&slot->ticket, memory_order_relaxed) == ticket)
		atomic_store_explicit(&slot->ticket, 0, memory_order_release);
}

void announce_forget_spool(void)
{
	slots = NULL;
	call_slots_taken = 0;
}
