/*
 * Splits the names of ranges, in two forms:
 *
 *   PyTorch's emit_nvtx   "aten::mul, seq = 45, op_id = 99, sizes = [[2, 3]]" is "aten::mul"
 *   XLA and TensorFlow    "XlaModule:#hlo_module=jit_f,program_id=7#" is "XlaModule:jit_f"
 *
 * In the second form the first value says which module or operation it is, so the name keeps it.
 */
#include "guest/name_fields.h"

#include <string.h>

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
			  struct name_field fields[NAME_FIELDS])
{
	const size_t comma = strlen(form->comma);
	size_t count = 0;

	for (; at < end; at += comma) {
		const struct name_piece key = {at, key_length(at, form)};

		if (!key.length || count == NAME_FIELDS)
			return 0;

		const char *value = at += key.length + strlen(form->equals);

		for (int depth = 0; at < end; at++) {
			if (!depth && starts_with(at, form->comma) && key_length(at + comma, form))
				break;
			depth += (*at == '[' || *at == '(') - (*at == ']' || *at == ')');
		}
		fields[count++] = (struct name_field){key, {value, (size_t)(at - value)}};
		if (at >= end)
			break;
	}
	return count;
}

bool name_piece_is_number(struct name_piece value)
{
	return value.length && value.length < 20 &&
	       strspn(value.text, "0123456789") == value.length &&
	       (*value.text != '0' || value.length == 1);
}

static size_t split_pytorch(struct name_piece *stem, struct name_field fields[NAME_FIELDS])
{
	static const struct form form = {" = ", ", "};
	const char *at = strstr(stem->text, ", seq = ");

	if (!at)
		at = strstr(stem->text, ", op_id = ");

	const size_t count = at ? read_fields(at + 2, stem->text + stem->length, &form, fields) : 0;

	if (!count || at == stem->text || !name_piece_is_number(fields[0].value))
		return 0;
	stem->length = (size_t)(at - stem->text);
	return count;
}

static size_t split_xla(struct name_piece *stem, struct name_piece *subject,
			struct name_field fields[NAME_FIELDS])
{
	static const struct form form = {"=", ","};
	const char *last = stem->text + stem->length - 1;
	const char *at = *last == '#' ? strchr(stem->text, '#') : NULL;
	const size_t count = at && at > stem->text ? read_fields(at + 1, last, &form, fields) : 0;

	if (!count)
		return 0;
	stem->length = (size_t)(at - stem->text) - (at[-1] == ':');
	if (at[-1] == ':' && !name_piece_is_number(fields[0].value))
		*subject = fields[0].value;
	return count;
}

void name_split(const char *name, struct name_parts *parts)
{
	parts->stem = (struct name_piece){name, strlen(name)};
	parts->subject = (struct name_piece){"", 0};
	parts->count = *name ? split_xla(&parts->stem, &parts->subject, parts->fields) : 0;
	if (!parts->count)
		parts->count = split_pytorch(&parts->stem, parts->fields);
}
