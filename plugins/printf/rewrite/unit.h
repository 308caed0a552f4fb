/*
 * A translation unit as one text, with its headers put in and each branch of an #if marked.
 *
 * Conditions depend on the device's compiler, so they are not worked out here. That compiler is
 * asked: branches_question makes a small program whose kernels' names say which marks it passed.
 */
#ifndef PRINTF_UNIT_H
#define PRINTF_UNIT_H

#include "lexer.h"

#define BRANCH_MARK "gpuprof_branch_"
#define BRANCH_DIRECTIVES " if ifdef ifndef elif elifdef elifndef else "
#define INCLUDE_DIRECTIVES " include include_next import "
#define UNSEEN_HEADER "a header is named by a macro, or was not found in just one place"
/* In #line, for the program's own source. */
#define OWN_FILE "<source>"

struct header {
	const char *name, *text;
};

/* What the program gave the compiler. */
struct input {
	const char *source, *options;
	const struct header *headers;
	size_t header_count;
	bool from_disk; /* other headers are looked for there */
};

struct unit {
	const char *text, *options;
	uint32_t branches;
	bool names_printf;
	const char *unseen; /* the place of an #include, under no #if, that was not followed */
};

/* flatten.c */
struct unit unit_flatten(struct arena *arena, const struct input *input);
/* Reads #line, or its short form. Leaves *file alone if the directive names none. */
bool line_directive(struct arena *arena, const struct token *hash, uint32_t *line,
		    const char **file);

/* What the #line directives before it make of a line of the text. */
const char *place_of_line(struct arena *arena, const char *text, uint32_t line);

/* options.c */
struct options {
	VEC(const char *) folders;
	text_list directives; /* -D and -U */
	text_list quoted; /* each -D that is not among them, on a line */
};

struct options options_parse(struct arena *arena, const char *text);

/* headers.c. `from` is the including header's name, or NULL. Without a text if there is none. */
struct header header_find(struct arena *arena, const struct input *input,
			  const struct options *options, const char *name, const char *from);

/* branches.c */
const char *branches_question(struct arena *arena, const struct unit *unit, const char *prelude);
/* From CL_PROGRAM_KERNEL_NAMES, a flag for each branch. */
const bool *branches_answer(struct arena *arena, const struct unit *unit, const char *names);
/* Adds lines that fail the build on a device that takes other branches. */
void branches_assert(struct arena *arena, text_list *out, const struct unit *unit,
		     const bool *taken);

#endif
