/*
 * Splits the names of ranges, in two forms:
 *
 *   PyTorch's emit_nvtx   "aten::mul, seq = 45, op_id = 99, sizes = [[2, 3]]" is "aten::mul"
 *   XLA and TensorFlow    "XlaModule:#hlo_module=jit_f,program_id=7#" is "XlaModule:jit_f"
 *
 * In the second form the first value says which module or operation it is, so the name keeps it.
 */
#include "range_names.h"

#include "probe.h"

#include <stdio.h>
#include <string.h>

/* The recorder has room for 8 MiB of texts, and kernels' symbols need it more. */
#define KEY_GROUPS 16
#define TEXT_ROOM (128U << 10)

struct piece {
	const char *text;
	size_t length;
};

struct field {
	struct piece key, value;
};

struct form {
	const char *equals, *comma;
};

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* The length of the key at `at`, or 0 if there is none. */
static size_t key_length(const char *at, const struct form *form)
{
	const size_t length = strspn(at, "abcdefghijklmnopqrstuvwxyz_0123456789");

	return starts_with(at + length, form->equals) ? length : 0;
}

/* Returns the number of fields, or 0 if the text is not a list of them, or is too long a one. */
static size_t read_fields(const char *at, const char *end, const struct form *form,
			  struct field fields[RANGE_ATTRIBUTES])
{
	const size_t comma = strlen(form->comma);
	size_t count = 0;

	for (; at < end; at += comma) {
		const struct piece key = {at, key_length(at, form)};

		if (!key.length || count == RANGE_ATTRIBUTES)
			return 0;

		const char *value = at += key.length + strlen(form->equals);

		for (int depth = 0; at < end; at++) {
			if (!depth && starts_with(at, form->comma) && key_length(at + comma, form))
				break;
			depth += (*at == '[' || *at == '(') - (*at == ']' || *at == ')');
		}
		fields[count++] = (struct field){key, {value, (size_t)(at - value)}};
		if (at >= end)
			break;
	}
	return count;
}

/* Only what would be written the same way again, so that "007" stays text. */
static bool is_number(struct piece value)
{
	return value.length && value.length < 20 &&
	       strspn(value.text, "0123456789") == value.length &&
	       (*value.text != '0' || value.length == 1);
}

/* 0 once `*spent` is used up. Ids grow, so one above all earlier ones is of a new text. */
static uint32_t intern(struct piece piece, _Atomic size_t *spent)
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

static void add_attribute(struct range_name *name, const struct field *field)
{
	static _Atomic size_t on_keys, on_values[KEY_GROUPS];
	struct gpuprof_entry_attribute made = {.key = intern(field->key, &on_keys)};

	if (is_number(field->value)) {
		made.value = strtoull(field->value.text, NULL, 10);
	} else if (made.key) {
		made.type = GPUPROF_ATTRIBUTE_TEXT;
		made.value = intern(field->value, &on_values[made.key % KEY_GROUPS]);
	}
	if (made.key && (made.value || made.type == GPUPROF_ATTRIBUTE_UINT))
		name->attributes[name->entry.attribute_count++] = made;
}

static size_t split_pytorch(struct piece *stem, struct field fields[RANGE_ATTRIBUTES])
{
	static const struct form form = {" = ", ", "};
	const char *at = strstr(stem->text, ", seq = ");

	if (!at)
		at = strstr(stem->text, ", op_id = ");

	const size_t count = at ? read_fields(at + 2, stem->text + stem->length, &form, fields) : 0;

	if (!count || at == stem->text || !is_number(fields[0].value))
		return 0;
	stem->length = (size_t)(at - stem->text);
	return count;
}

static size_t split_xla(struct piece *stem, struct piece *subject,
			struct field fields[RANGE_ATTRIBUTES])
{
	static const struct form form = {"=", ","};
	const char *last = stem->text + stem->length - 1;
	const char *at = *last == '#' ? strchr(stem->text, '#') : NULL;
	const size_t count = at && at > stem->text ? read_fields(at + 1, last, &form, fields) : 0;

	if (!count)
		return 0;
	stem->length = (size_t)(at - stem->text) - (at[-1] == ':');
	if (at[-1] == ':' && !is_number(fields[0].value))
		*subject = fields[0].value;
	return count;
}

void range_name_make(struct range_name *name, const char *domain, const char *message)
{
	if (!message || !*message)
		message = "(unnamed)";

	struct piece stem = {message, strlen(message)}, subject = {"", 0};
	struct field fields[RANGE_ATTRIBUTES];
	size_t count = split_xla(&stem, &subject, fields);

	if (!count)
		count = split_pytorch(&stem, fields);
	name->entry = (struct gpuprof_entry){
		.size = sizeof(name->entry),
		.name = domain || count ? name->text : message,
		.attributes = name->attributes,
	};
	for (size_t i = 0; i < count && recorder->recording(); i++)
		add_attribute(name, &fields[i]);
	if (domain || count)
		snprintf(name->text, sizeof(name->text), "%.200s%s%.*s%s%.*s", domain ? domain : "",
			 domain ? ":" : "", (int)MIN(stem.length, 800), stem.text,
			 subject.length ? ":" : "", (int)subject.length, subject.text);
}
