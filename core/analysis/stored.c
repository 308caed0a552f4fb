/* Writes and reads varints and strings, with every read checked. */
#include "analysis/stored.h"

#include "capture/format/format.h"

#include <math.h>

#define LONGEST_TIME_NS (INT64_C(1) << 52)
#define LARGEST_REAL 1e100

void store_number(byte_vec *out, uint64_t number)
{
	bytes_add_varint(out, number);
}

void store_signed(byte_vec *out, int64_t number)
{
	store_number(out, zigzag((uint64_t)number));
}

void store_real(byte_vec *out, double number)
{
	uint64_t bits = 0;

	memcpy(&bits, &number, sizeof(bits));
	store_number(out, bits);
}

void store_text(byte_vec *out, const char *text)
{
	store_number(out, text != NULL);
	if (text)
		bytes_add(out, text, strlen(text) + 1);
}

static uint64_t fail(struct stored *in)
{
	in->failed = true;
	in->at = in->end;
	return 0;
}

uint64_t stored_number(struct stored *in)
{
	uint64_t number = 0;

	for (unsigned shift = 0; in->at < in->end && shift < 64; shift += 7) {
		number |= (uint64_t)(*in->at & 0x7f) << shift;
		if (!(*in->at++ & 0x80))
			return number;
	}
	return fail(in);
}

int64_t stored_signed(struct stored *in)
{
	return (int64_t)unzigzag(stored_number(in));
}

int64_t stored_time(struct stored *in)
{
	const int64_t ns = stored_signed(in);

	return ns > -LONGEST_TIME_NS && ns < LONGEST_TIME_NS ? ns : (int64_t)fail(in);
}

double stored_real(struct stored *in)
{
	const uint64_t bits = stored_number(in);
	double number = 0;

	memcpy(&number, &bits, sizeof(number));
	return fabs(number) < LARGEST_REAL ? number : (double)fail(in);
}

size_t stored_count(struct stored *in)
{
	const uint64_t count = stored_number(in);

	return count <= (uint64_t)(in->end - in->at) ? count : fail(in);
}

const char *stored_text(struct stored *in)
{
	if (!stored_number(in))
		return NULL;

	const char *text = (const char *)in->at;
	const uint8_t *end = memchr(text, 0, (size_t)(in->end - in->at));

	if (!end) {
		fail(in);
		return NULL;
	}
	in->at = end + 1;
	return catalog_text(in->catalog, text);
}

const char *stored_name(struct stored *in)
{
	const char *text = stored_text(in);

	if (!text)
		fail(in);
	return text ? text : catalog_text(in->catalog, "");
}

void store_label(byte_vec *out, const struct gpuprof_label *label)
{
	store_text(out, label->name);
	store_text(out, label->category);
	store_text(out, label->backend);
	store_text(out, label->unit);
	store_number(out, label->role);
}

const struct gpuprof_label *stored_label(struct stored *in)
{
	const char *texts[4];

	for (size_t i = 0; i < LENGTH(texts); i++)
		texts[i] = stored_name(in);
	return catalog_give_role(catalog_label_of(in->catalog, texts), stored_number(in));
}
