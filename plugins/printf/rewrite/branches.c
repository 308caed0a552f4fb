/* Writes a program that asks the compiler which #if branches it takes. */
#include "unit.h"

#define ANSWER "gpuprof_taken_"
#define PER_KERNEL 32

static void add_parameters(struct arena *arena, text_list *out, const char *joint)
{
	text_put(arena, out, "name");
	for (uint32_t i = 0; i < PER_KERNEL; i++)
		text_printf(arena, out, "%sb%u", joint, i);
}

/* gpuprof_join expands its arguments, and pastes them into one name. */
static void add_joiner(struct arena *arena, text_list *out)
{
	text_put(arena, out, "\n#define gpuprof_paste(");
	add_parameters(arena, out, ",");
	text_put(arena, out, ") ");
	add_parameters(arena, out, "##");
	text_put(arena, out, "\n#define gpuprof_join(");
	add_parameters(arena, out, ",");
	text_put(arena, out, ") gpuprof_paste(");
	add_parameters(arena, out, ",");
	text_put(arena, out, ")\n");
}

static void add_kernel(struct arena *arena, text_list *out, uint32_t first)
{
	for (uint32_t i = first; i < first + PER_KERNEL; i++)
		text_printf(arena, out,
			    "#ifndef " BRANCH_MARK "%u\n#define " BRANCH_MARK "%u 0\n#endif\n", i,
			    i);
	text_printf(arena, out, "__kernel void gpuprof_join(" ANSWER "%u_", first);
	for (uint32_t i = first; i < first + PER_KERNEL; i++)
		text_printf(arena, out, "," BRANCH_MARK "%u", i);
	text_put(arena, out, ")(gpuprof_printf_buffer gpuprof_buffer) {}\n");
}

const char *branches_question(struct arena *arena, const struct unit *unit, const char *prelude)
{
	const token_list tokens = lex(symbols_new(arena), unit->text);
	text_list out = {0};

	text_put(arena, &out, prelude);
	for (const struct token *token = tokens.at; token < tokens.at + tokens.count; token++) {
		if (token->kind == TOKEN_DIRECTIVE &&
		    token_among(token + 1, BRANCH_DIRECTIVES "endif define undef line "))
			text_add(arena, &out, unit->text + token->begin,
				 directive_end(token)->end - token->begin);
	}
	add_joiner(arena, &out);
	for (uint32_t first = 0; first < unit->branches; first += PER_KERNEL)
		add_kernel(arena, &out, first);
	return out.at;
}

const bool *branches_answer(struct arena *arena, const struct unit *unit, const char *names)
{
	bool *taken = arena_alloc(arena, (unit->branches + PER_KERNEL) * sizeof(*taken));

	for (uint32_t first = 0; first < unit->branches; first += PER_KERNEL) {
		const char *start = arena_printf(arena, ANSWER "%u_", first);
		const char *name = strstr(names, start);

		if (!name || strspn(name + strlen(start), "01") != PER_KERNEL)
			arena_fail(arena, "the compiler did not say which #if branches it takes");
		for (uint32_t i = 0; i < PER_KERNEL; i++)
			taken[first + i] = name[strlen(start) + i] == '1';
	}
	return taken;
}

void branches_assert(struct arena *arena, text_list *out, const struct unit *unit,
		     const bool *taken)
{
	for (uint32_t i = 0; i < unit->branches; i++)
		text_printf(arena, out,
			    "#%s " BRANCH_MARK "%u\n#error its devices take different branches\n"
			    "#endif\n",
			    taken[i] ? "ifndef" : "ifdef", i);
}
