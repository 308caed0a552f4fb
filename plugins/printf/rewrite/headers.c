/* Finds the header that an #include names. */
#include "unit.h"

#include <sys/stat.h>

static struct header given(const struct input *input, const char *name)
{
	for (size_t i = 0; i < input->header_count; i++) {
		if (strcmp(input->headers[i].name, name) == 0)
			return input->headers[i];
	}
	return (struct header){0};
}

static struct header on_disk(struct arena *arena, const struct input *input, const char *path)
{
	text_list text = {0};
	struct stat status;

	if (input->from_disk && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	    text_load(arena, &text, path) && strlen(text.at) == text.count)
		return (struct header){path, text.at};
	return (struct header){0};
}

static struct header beside(struct arena *arena, const struct input *input, const char *name,
			    const char *from)
{
	const char *slash = strrchr(from, '/');
	const char *path =
		arena_printf(arena, "%.*s%s", slash ? (int)(slash + 1 - from) : 0, from, name);

	return given(input, from).text ? given(input, path) : on_disk(arena, input, path);
}

struct header header_find(struct arena *arena, const struct input *input,
			  const struct options *options, const char *name, const char *from)
{
	const bool relative = *name != '/';
	struct header found =
		from && relative ? beside(arena, input, name, from) : (struct header){0};

	if (!found.text)
		found = given(input, name);
	if (found.text)
		return found;
	for (size_t i = 0; relative && !found.text && i < options->folders.count; i++)
		found = on_disk(arena, input,
				arena_printf(arena, "%s/%s", options->folders.at[i], name));

	const struct header here = on_disk(arena, input, name);

	/* Runtimes differ in whether the current folder comes first. */
	if (found.text && here.text && strcmp(found.text, here.text) != 0)
		return (struct header){0};
	return found.text ? found : here;
}
