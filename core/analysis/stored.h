/* Numbers and texts in a summary. Their layout may change with any release. */
#ifndef ANALYSIS_STORED_H
#define ANALYSIS_STORED_H

#include "capture/format/catalog.h"

void store_number(byte_vec *out, uint64_t number);
void store_signed(byte_vec *out, int64_t number);
void store_real(byte_vec *out, double number);
/* It may be NULL. */
void store_text(byte_vec *out, const char *text);

/* After anything impossible, `failed` is set and all reads give 0, NULL or "". */
struct stored {
	const uint8_t *at, *end;
	struct catalog *catalog; /* keeps the texts */
	bool failed;
};

uint64_t stored_number(struct stored *in);
int64_t stored_signed(struct stored *in);
/* A time, from which sums over a job's ranks cannot overflow. */
int64_t stored_time(struct stored *in);
/* One whose sums and squares are finite. */
double stored_real(struct stored *in);
/* A number of items that follow, each of at least a byte. */
size_t stored_count(struct stored *in);
const char *stored_text(struct stored *in);
/* One that is never NULL. */
const char *stored_name(struct stored *in);

void store_label(byte_vec *out, const struct gpuprof_label *label);
const struct gpuprof_label *stored_label(struct stored *in);

#endif
