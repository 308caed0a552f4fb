/* Reads call-frame information through libdw, once for each address. */
#include "rules.h"

#include "../locations.h"
#include "guest/clock.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

/* The mappings are read this often, and sooner after an address that none of them holds. */
#define UPDATE_PERIOD_NS (250 * NS_PER_MS)
#define MISS_PERIOD_NS (20 * NS_PER_MS)
#define MOST_RULES (1U << 17)
#define DWARF_BP 6
#define DWARF_SP 7

static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			 const char *file, const char *link, GElf_Word checksum, char **found)
{
	return -1;
}

static int note_unload(Dwfl_Module *module, void *data, const char *name, Dwarf_Addr base,
		       void *context)
{
	((struct address_space *)context)->unloaded = true;
	return 0;
}

void address_space_update(struct address_space *space, pid_t pid)
{
	static const Dwfl_Callbacks callbacks = {dwfl_linux_proc_find_elf, no_debug_file};
	const int64_t now_ns = clock_ns();

	if (space->session && now_ns < space->read_ns + UPDATE_PERIOD_NS)
		return;
	if (!space->session)
		space->session = dwfl_begin(&callbacks);
	space->read_ns = now_ns;
	dwfl_report_begin(space->session);
	dwfl_linux_proc_report(space->session, pid);
	dwfl_report_end(space->session, note_unload, space);
	if (space->unloaded || space->rules.values.count > MOST_RULES) {
		map_free(&space->rules);
		space->rules = (struct map){0};
	}
	space->unloaded = false;
}

void address_space_free(struct address_space *space)
{
	map_free(&space->rules);
	dwfl_end(space->session);
}

static Dwfl_Module *module_at(const struct address_space *space, uint64_t address)
{
	Dwfl_Module *module = dwfl_addrmodule(space->session, address);
	Dwarf_Addr start = 0, end = 0;

	dwfl_module_info(module, NULL, &start, &end, NULL, NULL, NULL, NULL);
	return address >= start && address < end ? module : NULL;
}

bool address_space_holds(const struct address_space *space, uint64_t address)
{
	return module_at(space, address) != NULL;
}

/* Compilers use few kinds of expression. Any other gives no place. */
static struct place place_of(const Dwarf_Op *operations, size_t count)
{
	struct place place = {0};

	for (const Dwarf_Op *op = operations; op && op < operations + count; op++) {
		const bool extended = op->atom == DW_OP_bregx;
		const uint64_t number = extended ? op->number : (uint64_t)(op->atom - DW_OP_breg0);

		if (op->atom == DW_OP_call_frame_cfa)
			place = (struct place){BASE_FRAME};
		else if (op->atom == DW_OP_plus_uconst && !place.indirect)
			place.offset += (int64_t)op->number;
		else if (op->atom == DW_OP_deref && !place.indirect)
			place.indirect = true;
		else if (number == DWARF_SP || number == DWARF_BP)
			place = (struct place){number == DWARF_SP ? BASE_SP : BASE_BP, false,
					       (int64_t)(extended ? op->number2 : op->number)};
		else
			return (struct place){0};
	}
	return place;
}

static struct place saved_place(Dwarf_Frame *frame, int number)
{
	Dwarf_Op room[3], *operations = NULL;
	size_t count = 0;

	dwarf_frame_register(frame, number, room, &operations, &count);
	return place_of(operations, count);
}

static void read_rule(struct rule *rule)
{
	Dwarf_Addr bias = 0;
	Dwarf_CFI *information = dwfl_module_eh_cfi(rule->module, &bias);
	Dwarf_Frame *frame = NULL;
	Dwarf_Op *operations = NULL;
	size_t count = 0;

	if (dwarf_cfi_addrframe(information, rule->address - bias, &frame) != 0)
		return;
	if (dwarf_frame_cfa(frame, &operations, &count) == 0)
		rule->frame = place_of(operations, count);
	rule->pc = saved_place(frame, dwarf_frame_info(frame, NULL, NULL, NULL));
	rule->bp = saved_place(frame, DWARF_BP);
	free(frame);
}

struct rule *rule_at(struct address_space *space, uint64_t address)
{
	static struct rule of_no_file;
	struct rule *rule = map_find(&space->rules, &address, sizeof(address));
	Dwfl_Module *module = rule ? NULL : module_at(space, address);

	if (rule)
		return rule;
	if (!module) {
		space->read_ns =
			MIN(space->read_ns, clock_ns() + MISS_PERIOD_NS - UPDATE_PERIOD_NS);
		return &of_no_file;
	}
	rule = map_get(&space->rules, &address, sizeof(address), sizeof(*rule), NULL);
	rule->module = module;
	rule->address = address;
#ifdef __x86_64__
	read_rule(rule);
#endif
	return rule;
}

uint32_t rule_location(struct rule *rule, const struct gpuprof_recorder *recorder)
{
	struct gpuprof_location location = {.size = sizeof(location), .module = NO_FILE};
	char build_id[BUILD_ID_TEXT] = "";
	const unsigned char *bytes = NULL;
	Dwarf_Addr bias = 0, note = 0;

	if (rule->location)
		return rule->location;
	if (rule->module && dwfl_module_getelf(rule->module, &bias)) {
		const int size = dwfl_module_build_id(rule->module, &bytes, &note);

		build_id_text(bytes, (size_t)MAX(size, 0), build_id);
		location.module =
			dwfl_module_info(rule->module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
		location.build_id = build_id;
		location.offset = rule->address - bias;
	}
	return rule->location = recorder->location(&location);
}
