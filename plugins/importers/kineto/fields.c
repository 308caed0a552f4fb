/* Reads JSON's numbers without a detour through a double. */
#include "fields.h"

#include <math.h>

#define MOST_DIGITS \
	UINT64_C(1000000000000000000) /* one more digit fits after a number below it \
				       */
#define LONGEST_NUMBER 64
#define LONGEST_TEXT 1024

static bool is_digit(char c)
{
	return (unsigned char)(c - '0') <= 9;
}

/* A number as it is written: `digits` times ten to the power of `exponent`. */
struct decimal {
	bool negative;
	uint64_t digits;
	int exponent;
};

/* Digits past those that fit are dropped. `place` is 0 before the point, and -1 after it. */
static inline const char *read_digits(const char *at, const char *end, struct decimal *number,
				      int place)
{
	const char *const start = at;
	uint64_t digits = number->digits;

	for (; at < end && is_digit(*at) && digits < MOST_DIGITS; at++)
		digits = digits * 10 + (uint64_t)(*at - '0');
	number->digits = digits;
	number->exponent += place * (int)(at - start);
	for (; at < end && is_digit(*at); at++)
		number->exponent += place + 1;
	return at;
}

static inline bool read_decimal(const struct json_field *field, struct decimal *number)
{
	if (!field || !field->length || field->length >= LONGEST_NUMBER)
		return false;

	const char *at = field->text, *end = at + field->length;

	*number = (struct decimal){.negative = *at == '-'};
	at += number->negative;
	if (at == end || !is_digit(*at))
		return false;
	at = read_digits(at, end, number, 0);
	if (at < end && *at == '.')
		at = read_digits(at + 1, end, number, -1);
	if (end - at >= 2 && (*at == 'e' || *at == 'E')) {
		const int sign = at[1] == '-' ? -1 : 1;
		struct decimal power = {0};

		at = read_digits(at + 1 + (at[1] == '-' || at[1] == '+'), end, &power, 0);
		number->exponent += sign * (int)MIN(power.digits, 999);
	}
	return at == end && is_digit(end[-1]);
}

/* Rounds to the nearest. `exact` refuses a number that needs it. */
static inline bool scale(struct decimal number, int places, bool exact, int64_t *value)
{
	uint64_t last = 0;

	for (places += number.exponent; places > 0 && number.digits; places--) {
		if (__builtin_mul_overflow(number.digits, 10, &number.digits))
			return false;
	}
	for (; places < 0 && (number.digits || last); places++) {
		last = number.digits % 10;
		number.digits /= 10;
		if (last && exact)
			return false;
	}
	number.digits += last >= 5;
	if (number.digits > INT64_MAX)
		return false;
	*value = number.negative ? -(int64_t)number.digits : (int64_t)number.digits;
	return true;
}

bool field_integer(const struct json_field *field, int64_t *value)
{
	struct decimal number;

	return read_decimal(field, &number) && scale(number, 0, true, value);
}

bool field_microseconds(const struct json_field *field, int64_t *ns)
{
	struct decimal number;

	return read_decimal(field, &number) && scale(number, 3, false, ns);
}

bool field_real(const struct json_field *field, double *value)
{
	struct decimal number;
	char text[LONGEST_NUMBER] = "";

	if (!read_decimal(field, &number))
		return false;
	*value = strtod(memcpy(text, field->text, field->length), NULL);
	return isfinite(*value);
}

int64_t field_count(struct json_fields fields, const char *key)
{
	int64_t value = -1;

	return field_integer(field_find(fields, key), &value) ? MAX(value, -1) : -1;
}

/* A file that was indented holds the same arrays as one that was not. */
static const char *compact(struct draft *draft, const struct json_field *field)
{
	char text[LONGEST_TEXT];
	size_t length = 0;
	bool quoted = false, escaped = false;

	for (size_t i = 0; i < field->length && length < sizeof(text); i++) {
		const char c = field->text[i];

		quoted ^= c == '"' && !escaped;
		escaped = c == '\\' && !escaped;
		if (quoted || (unsigned char)c > ' ')
			text[length++] = c;
	}
	return draft_copy(draft, text, length);
}

const char *field_numbers(struct draft *draft, const struct json_field *field)
{
	char text[LONGEST_TEXT];
	size_t length = 0;

	for (size_t i = 0; field && i < field->length && length < sizeof(text); i++) {
		text[length] = field->text[i];
		length += (unsigned char)field->text[i] > '"';
	}
	return field ? draft_copy(draft, text, length) : NULL;
}

void field_add(struct draft *draft, const char *key, const struct json_field *field)
{
	struct gpuprof_attribute number = {key};

	if (!field)
		return;
	if (field->type == JSON_TEXT) {
		draft_text(draft, key, field->text);
	} else if (field_integer(field, &number.as.sint)) {
		number.type = number.as.sint < 0 ? GPUPROF_ATTRIBUTE_INT : GPUPROF_ATTRIBUTE_UINT;
		draft_add(draft, number);
	} else if (field_real(field, &number.as.real)) {
		number.type = GPUPROF_ATTRIBUTE_REAL;
		draft_add(draft, number);
	} else {
		draft_text(draft, key, compact(draft, field));
	}
}
