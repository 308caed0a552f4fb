/* Finds the members of a JSON object, and reads their values. Each function takes NULL for none. */
#ifndef KINETO_FIELDS_H
#define KINETO_FIELDS_H

#include "../common/draft.h"
#include "parser.h"

static inline bool field_is(const struct json_field *field, const char *key)
{
	return field->key_length == strlen(key) && memcmp(field->key, key, strlen(key)) == 0;
}

static inline const struct json_field *field_find(struct json_fields fields, const char *key)
{
	for (size_t i = 0; i < fields.count; i++) {
		if (field_is(&fields.at[i], key))
			return &fields.at[i];
	}
	return NULL;
}

/* NULL if it is not a string. */
static inline const char *field_text(const struct json_field *field)
{
	return field && field->type == JSON_TEXT ? field->text : NULL;
}

/* These two also take a number in quotes, and one such as 1e3 or 7.0. */
bool field_integer(const struct json_field *field, int64_t *value);
bool field_microseconds(const struct json_field *field, int64_t *ns);
bool field_real(const struct json_field *field, double *value);
/* The member's value if that is a whole number from 0, and otherwise -1. */
int64_t field_count(struct json_fields fields, const char *key);
/* Of arrays that hold only numbers: their text, with no spaces or quotes. It is the draft's. */
const char *field_numbers(struct draft *draft, const struct json_field *field);
/* Adds the value under `key`: a number as one, and anything else as text. */
void field_add(struct draft *draft, const char *key, const struct json_field *field);

#endif
