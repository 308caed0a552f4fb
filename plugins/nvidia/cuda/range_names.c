/* Makes the name and the attributes of a range out of its message. */
#include "range_names.h"

#include "probe.h"

#include <stdio.h>
#include <string.h>

/* The recorder has room for 8 MiB of texts, and kernels' symbols need it more. */
#define KEY_GROUPS 16
#define TEXT_ROOM (128U << 10)

/* 0 once `*spent` is used up. Ids grow, so one above all earlier ones is of a new text. */
static uint32_t intern(struct name_piece piece, _Atomic size_t *spent)
{
	static _Atomic uint32_t newest;
	char text[RANGE_NAME_SIZE];

	if (*spent > TEXT_ROOM) {
		recorder->warn(
			"an attribute of NVTX ranges has too many different texts, and later "
			"ranges lack it");
		return 0;
	}
	snprintf(text, sizeof(text), "%.*s", (int)piece.length, piece.text);

	const uint32_t id = recorder->text(text);

	if (id > newest) {
		newest = id;
		*spent += piece.length + 32;
	}
	return id;
}

static void add_attribute(struct range_name *name, const struct name_field *field)
{
	static _Atomic size_t on_keys, on_values[KEY_GROUPS];
	struct gpuprof_entry_attribute made = {.key = intern(field->key, &on_keys)};

	if (name_piece_is_number(field->value)) {
		made.value = strtoull(field->value.text, NULL, 10);
	} else if (made.key) {
		made.type = GPUPROF_ATTRIBUTE_TEXT;
		made.value = intern(field->value, &on_values[made.key % KEY_GROUPS]);
	}
	if (made.key && (made.value || made.type == GPUPROF_ATTRIBUTE_UINT))
		name->attributes[name->entry.attribute_count++] = made;
}

void range_name_make(struct range_name *name, const char *domain, const char *message)
{
	if (!message || !*message)
		message = "(unnamed)";

	struct name_parts parts;

	name_split(message, &parts);

	const struct name_piece stem = parts.stem, subject = parts.subject;
	const size_t count = parts.count;

	name->entry = (struct gpuprof_entry){
		.size = sizeof(name->entry),
		.name = domain || count ? name->text : message,
		.attributes = name->attributes,
	};
	for (size_t i = 0; i < count && recorder->recording(); i++)
		add_attribute(name, &parts.fields[i]);
	if (domain || count)
		snprintf(name->text, sizeof(name->text), "%.200s%s%.*s%s%.*s", domain ? domain : "",
			 domain ? ":" : "", (int)MIN(stem.length, 800), stem.text,
			 subject.length ? ":" : "", (int)subject.length, subject.text);
}
