/*
 * Steps from frame to frame by their rules. Of a blocked thread the kernel tells only pc and sp, so
 * the frame pointer has to be searched for, which libdw's and libunwind's own walks cannot do.
 */
#include "unwind.h"

#define MOST_FRAMES 128
#define WORD ((uint64_t)sizeof(uint64_t))
/* The search for a frame pointer goes this far, and expects no longer function or larger frame. */
#define FARTHEST (128U << 10)

struct walk {
	struct address_space *space;
	struct memory *memory;
	const struct snapshot *snapshot;
	struct unwind_memo *memo; /* may be NULL */
};

/* What lies beyond the snapshot is read as it is now. Outer frames change least. */
static uint64_t word_at(const struct walk *walk, uint64_t address)
{
	const struct snapshot *snapshot = walk->snapshot;
	const uint64_t offset = address - snapshot->registers.sp;
	uint64_t value = 0;

	if (offset < snapshot->size && snapshot->size - offset >= WORD)
		memcpy(&value, snapshot->stack + offset, WORD);
	else
		value = memory_word(walk->memory, address);
	if (walk->memo)
		*vec_add(&walk->memo->words) = (struct stack_word){address, value};
	return value;
}

/* Where the call before a return address went, through the linker's stubs; 0 if it is not known. */
static uint64_t callee_of(struct memory *memory, uint64_t after)
{
	const uint64_t target = after + (uint64_t)(int32_t)memory_number(memory, after - 4, 4);
	uint8_t stub[12];

	if (memory_number(memory, after - 6, 2) == 0x15ff) /* call *offset(%rip) */
		return memory_word(memory, target);
	if (memory_number(memory, after - 5, 1) != 0xe8 ||
	    !memory_read(memory, target, stub, sizeof(stub)))
		return 0;

	size_t at = memcmp(stub, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0; /* endbr64 */
	int32_t offset = 0;

	at += stub[at] == 0xf2; /* bnd */
	if (memcmp(stub + at, "\xff\x25", 2) != 0) /* jmp *offset(%rip) */
		return target;
	memcpy(&offset, stub + at + 2, sizeof(offset));
	return memory_word(memory, target + at + 6 + (uint64_t)offset);
}

/*
 * A frame pointer points to the caller's, and then a return address. Dead frames leave such pairs
 * behind too, so one whose call went to just before `pc` is the best.
 */
static uint64_t search_frame_pointer(const struct walk *walk, const struct registers *now)
{
	uint64_t plausible = 0, pair[2];

	for (uint64_t at = (now->sp + 15) & ~(uint64_t)15;
	     at < now->sp + FARTHEST && memory_read(walk->memory, at, pair, sizeof(pair));
	     at += sizeof(pair)) {
		if (!address_space_holds(walk->space, pair[1]))
			continue;

		const uint64_t callee = callee_of(walk->memory, pair[1]);

		if (callee && now->pc - callee < FARTHEST &&
		    rule_at(walk->space, callee)->module == rule_at(walk->space, now->pc)->module &&
		    (!plausible || at - plausible < 32 * WORD))
			return at;
		if (!plausible && pair[0] - at - 1 < FARTHEST &&
		    rule_at(walk->space, pair[1] - 1)->frame.base)
			plausible = at;
	}
	return plausible;
}

static uint64_t address_of(const struct walk *walk, struct place place, const struct registers *now,
			   uint64_t frame)
{
	const uint64_t bases[] = {[BASE_SP] = now->sp, [BASE_BP] = now->bp, [BASE_FRAME] = frame};
	const uint64_t address = bases[place.base] + (uint64_t)place.offset;

	if (!bases[place.base])
		return 0;
	return place.indirect ? word_at(walk, address) : address;
}

static bool step(const struct walk *walk, const struct rule *rule, struct registers *now)
{
	if (rule->frame.base == BASE_BP && !now->bp)
		now->bp = search_frame_pointer(walk, now);

	const uint64_t frame = address_of(walk, rule->frame, now, 0);

	if (frame <= now->sp || !rule->pc.base)
		return false;
	*now = (struct registers){
		word_at(walk, address_of(walk, rule->pc, now, frame)), frame,
		rule->bp.base ? word_at(walk, address_of(walk, rule->bp, now, frame)) : now->bp};
	return now->pc != 0;
}

static uint32_t unwind(const struct walk *walk, const struct gpuprof_recorder *recorder)
{
	struct registers now = walk->snapshot->registers;
	uint32_t locations[MOST_FRAMES];
	size_t count = 0;

	for (bool more = true; more && count < MOST_FRAMES;) {
		/* A return address belongs to what follows the call. */
		struct rule *rule = rule_at(walk->space, now.pc - (count > 0));

		locations[count] = rule_location(rule, recorder);
		more = locations[count] && step(walk, rule, &now);
		count += locations[count] != 0;
	}
	return recorder->stack(locations, count);
}

uint32_t unwind_running(struct address_space *space, const struct gpuprof_recorder *recorder,
			struct memory *memory, const struct snapshot *snapshot)
{
	address_space_update(space, memory->pid);
	return unwind(&(struct walk){space, memory, snapshot}, recorder);
}

static bool memo_holds(const struct unwind_memo *memo, struct memory *memory)
{
	vec_each (word, &memo->words) {
		if (memory_word(memory, word->address) != word->value)
			return false;
	}
	return memo->words.count != 0;
}

uint32_t unwind_blocked(struct address_space *space, const struct gpuprof_recorder *recorder,
			struct memory *memory, uint64_t pc, uint64_t sp, struct unwind_memo *memo)
{
	const struct snapshot snapshot = {{pc, sp}};

	address_space_update(space, memory->pid);
	if (memo->pc == pc && memo->sp == sp && memo_holds(memo, memory))
		return memo->stack;
	memo->pc = pc;
	memo->sp = sp;
	memo->words.count = 0;
	return memo->stack = unwind(&(struct walk){space, memory, &snapshot, memo}, recorder);
}
