/* The build options that bear on the preprocessor. */
#include "unit.h"

#define BLANKS " \t\r\n"

struct word {
	char *text; /* without its quotes */
	bool plain; /* it had no quote and no backslash */
};

static struct word next_word(struct arena *arena, const char **at)
{
	text_list text = {0};
	bool plain = true;

	text_put(arena, &text, "");
	*at += strspn(*at, BLANKS);
	for (char quote = 0; **at && (quote || !strchr(BLANKS, **at)); ++*at) {
		plain &= !strchr("\"'\\", **at);
		if (**at == '\\' && (*at)[1])
			text_add(arena, &text, ++*at, 1);
		else if (quote ? **at == quote : **at == '"' || **at == '\'')
			quote = (char)(quote ? 0 : **at);
		else
			text_add(arena, &text, *at, 1);
	}
	return (struct word){text.at, plain};
}

struct options options_parse(struct arena *arena, const char *text)
{
	struct options options = {0};

	text_put(arena, &options.directives, "");
	text_put(arena, &options.quoted, "");
	while (*text) {
		struct word word = next_word(arena, &text);

		if (word.text[0] != '-' || !word.text[1] || !strchr("DIU", word.text[1]))
			continue;

		const char letter = word.text[1];

		word.text += 2;
		if (!*word.text)
			word = next_word(arena, &text);

		const int name = (int)strcspn(word.text, "=");

		/* Runtimes differ in how they read quotes, so such a macro is left to them. */
		if (letter == 'I')
			*list_add(arena, &options.folders) = word.text;
		else if (letter == 'D' && word.plain)
			text_printf(arena, &options.directives, "#define %.*s %s\n", name,
				    word.text, word.text[name] ? word.text + name + 1 : "1");
		else if (letter == 'D')
			text_printf(arena, &options.quoted, "%s\n", word.text);
		else if (word.plain)
			text_printf(arena, &options.directives, "#undef %s\n", word.text);
	}
	return options;
}
