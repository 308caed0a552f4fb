/*
 * How near each kernel brings each part of the card to its peak. Most kernels are shorter than a
 * sample of the hardware counters, so a sample is taken as a mix: each kernel adds its own load for
 * the share of the sample in which it ran. The mix differs from sample to sample, and least squares
 * then tell the kernels apart.
 */
#include "host/tables.h"
#include "kernels.h"
#include "regression.h"

#include <gpuprof/vocabulary.h>

/* Under this share of every peak, a kernel waits more than it works. */
#define BOUND_SHARE 0.6
/* A few samples can fit by chance, so they are taken to scatter by at least this much. */
#define LEAST_SCATTER 0.02
#define LARGEST_ERROR 0.05

enum part {
	DRAM,
	L2,
	L1,
	ISSUE, /* this and the rest compute */
	TENSOR,
	FP64,
	SFU,
	PARTS,
};
_Static_assert(PARTS <= MAX_QUANTITIES, "each part is a quantity");

static const char *const part_names[PARTS] = {"dram", "l2", "l1", "issue", "tensor", "fp64", "sfu"};

static const struct counter {
	const char *name;
	enum part part;
	bool in_bytes; /* per second; or else in percent of the peak */
} counters[] = {
	{"dram_read", DRAM, true},  {"dram_write", DRAM, true}, {"dram_read_share", DRAM},
	{"dram_write_share", DRAM}, {"l2_throughput", L2},	{"l1_throughput", L1},
	{"sm_issue", ISSUE},	    {"tensor_active", TENSOR},	{"fp64_active", FP64},
	{"sfu_active", SFU},
};

/* The kernels that take most time have the terms after these. */
enum {
	OTHER_KERNELS,
	OTHER_COMMANDS,
	FIRST_OWN_TERM,
};

struct running {
	int64_t start_ns, end_ns;
	uint32_t term;
};

struct card_loads {
	const struct gpuprof_device *device;
	struct kernel *kernels[MAX_TERMS];
	uint32_t term_count;
	VEC(struct running) running;
	int64_t start_ns, end_ns; /* of the sample that is being gathered */
	double shares[MAX_QUANTITIES];
	uint32_t gathered, sampled; /* bits of `counters`: of that sample, and of all */
	struct regression regression;
};

struct pass {
	struct kernels *kernels;
	VEC(struct card_loads *) cards; /* by device id */
	VEC(uint32_t) terms; /* by kernel id */
	VEC(uint8_t) counters; /* by label id: 0 until it is judged, and then its index plus 1 */
};

static void close_sample(struct card_loads *card)
{
	double terms[MAX_TERMS] = {0};

	vec_each (command, &card->running) {
		const int64_t ns =
			MIN(command->end_ns, card->end_ns) - MAX(command->start_ns, card->start_ns);

		terms[command->term] +=
			(double)MAX(ns, 0) / (double)(card->end_ns - card->start_ns);
	}
	/* A crash or a limit can leave a sample without some of its counters. */
	card->sampled |= card->gathered;
	if (card->gathered == card->sampled)
		regression_add(&card->regression, terms, card->shares);
	memset(card->shares, 0, sizeof(card->shares));
	card->gathered = 0;
}

static void drop_ended(struct card_loads *card, int64_t now_ns)
{
	size_t kept = 0;

	vec_each (command, &card->running) {
		if (command->end_ns > now_ns)
			card->running.at[kept++] = *command;
	}
	card->running.count = kept;
}

static void add_command(struct pass *pass, struct card_loads *card,
			const struct gpuprof_record *command)
{
	const struct kernel *kernel = kernels_find(pass->kernels, command, NULL);

	if (!card->gathered && card->running.count == card->running.room) {
		drop_ended(card, command->start_ns);
		vec_reserve(&card->running, 2 * card->running.count + 64);
	}
	*vec_add(&card->running) =
		(struct running){command->start_ns, command->start_ns + command->duration_ns,
				 kernel ? pass->terms.at[kernel->id] : OTHER_COMMANDS};
}

static size_t counter_index(struct pass *pass, const struct gpuprof_label *label)
{
	uint8_t *number = vec_slot(&pass->counters, label->id);

	if (!*number) {
		*number = 1;
		while (*number <= LENGTH(counters) &&
		       strcmp(counters[*number - 1].name, label->name) != 0)
			++*number;
	}
	return *number - 1U;
}

static void add_counter(struct pass *pass, struct card_loads *card,
			const struct gpuprof_record *sample)
{
	const size_t index = counter_index(pass, sample->label);

	if (index == LENGTH(counters) || !sample->duration_ns ||
	    sample->duration_ns != sample->whole_ns)
		return;

	const double peak =
		counters[index].in_bytes
			? (double)device_property(card->device, GPUPROF_DEVICE_BANDWIDTH, 0)
			: 100;
	const double share = sample->value / peak;

	if (!isfinite(share))
		return;
	if (card->gathered && (sample->start_ns != card->start_ns || card->gathered & 1U << index))
		close_sample(card);
	if (!card->gathered) {
		card->start_ns = sample->start_ns;
		card->end_ns = sample->start_ns + sample->duration_ns;
		drop_ended(card, sample->start_ns);
	}
	card->shares[counters[index].part] += share;
	card->gathered |= 1U << index;
}

static int read_batch(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct pass *pass = context;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *record = records[i];
		const struct gpuprof_device *device = record->track->device;
		struct card_loads *card = device ? *vec_slot(&pass->cards, device->id) : NULL;

		if (!card)
			continue;
		if (card->gathered && record->start_ns >= card->end_ns)
			close_sample(card);
		if (gpuprof_is_command(record))
			add_command(pass, card, record);
		else if (record->kind == GPUPROF_COUNTER && record->flags & GPUPROF_JOINED)
			add_counter(pass, card, record);
	}
	return 0;
}

static bool has_part(const struct card_loads *card, enum part part)
{
	for (size_t i = 0; i < LENGTH(counters); i++) {
		if (card->sampled & 1U << i && counters[i].part == part)
			return true;
	}
	return false;
}

static struct load load_of(const struct card_loads *card, const struct fit *fit, size_t term)
{
	enum part top = DRAM;
	double errors[PARTS];

	for (enum part part = 0; part < PARTS; part++) {
		errors[part] = MAX(fit->scatter[part], LEAST_SCATTER) * fit->uncertainty[term];
		top = fit->slopes[part][term] > fit->slopes[top][term] ? part : top;
	}

	const double share = fit->slopes[top][term];
	bool sure = errors[top] <= LARGEST_ERROR && share <= 1 + 2 * LARGEST_ERROR;

	/* To say that nothing is busy, every part must have been measured well enough. */
	for (enum part part = 0; share < BOUND_SHARE && part < PARTS; part++)
		sure &= errors[part] <= LARGEST_ERROR && has_part(card, DRAM) &&
			has_part(card, ISSUE);
	if (!sure)
		return (struct load){0};
	return (struct load){share < BOUND_SHARE ? BOUND_LATENCY
			     : top < ISSUE	 ? BOUND_MEMORY
						 : BOUND_COMPUTE,
			     part_names[top], MIN(MAX(share, 0), 1), errors[top]};
}

static void settle(struct card_loads *card)
{
	struct fit fit;

	if (card->gathered)
		close_sample(card);
	regression_solve(&card->regression, &fit);
	for (size_t term = FIRST_OWN_TERM; term < card->term_count; term++)
		card->kernels[term]->load = load_of(card, &fit, term);
}

static void give_terms(struct pass *pass)
{
	kernel_vec sorted = kernels_by_time(pass->kernels);

	vec_each (item, &sorted) {
		struct kernel *kernel = *item;
		const struct gpuprof_device *device = kernel->key.device;
		struct card_loads **card = vec_slot(&pass->cards, device->id);
		uint32_t *term = vec_slot(&pass->terms, kernel->id);

		if (!*card && capability_of(device)) {
			*card = xcalloc(1, sizeof(**card));
			(*card)->device = device;
			(*card)->term_count = FIRST_OWN_TERM;
		}
		if (*card && (*card)->term_count < MAX_TERMS) {
			*term = (*card)->term_count++;
			(*card)->kernels[*term] = kernel;
		}
	}
	vec_free(&sorted);
}

void loads_measure(struct kernels *kernels, const struct gpuprof_analysis *analysis)
{
	struct pass pass = {kernels};

	/* Under a filter, the samples hold the work of commands that are not shown. */
	if (!kernels->counted || analysis->filtered)
		return;
	give_terms(&pass);
	analysis->report->records(analysis->report, 0, INT64_MAX, read_batch, &pass);
	vec_each (card, &pass.cards) {
		if (!*card)
			continue;
		settle(*card);
		vec_free(&(*card)->running);
		free(*card);
	}
	vec_free(&pass.cards);
	vec_free(&pass.terms);
	vec_free(&pass.counters);
}
