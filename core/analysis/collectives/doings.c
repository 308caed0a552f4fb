/* Sums time by name and line, and picks the largest sums. */
#include "analysis/collectives/doings.h"

#define LISTED_OF_EACH_KIND 24

struct sum {
	struct doing doing;
	struct held_sum time;
};

void doings_add(struct doings *doings, enum doing_kind kind, const struct gpuprof_record *record,
		int64_t ns)
{
	if (!doings->collectives)
		return;

	/* An idle thread that works for another, as autograd's does, has copies of its samples. */
	const uintptr_t key[] = {(uintptr_t)record->label->id * DOING_KINDS + kind,
				 kind == DOING_SAMPLE ? (uintptr_t)record->track->tid : 0,
				 (uintptr_t)(record->stack ? record->stack->site : NULL)};
	bool added = false;
	struct sum *sum = map_get(&doings->sums, key, sizeof(key), sizeof(*sum), &added);

	if (added)
		sum->doing = (struct doing){kind, record->label->name, site_of(record->stack)};
	held_sum_add(&sum->time, doings->collectives, ns);
}

static int compare_doings(const void *left, const void *right)
{
	const struct doing *a = left, *b = right;

	if (a->ns != b->ns)
		return COMPARE(b->ns, a->ns);
	return a->site.line != b->site.line ? COMPARE(a->site.line, b->site.line)
					    : strcmp(a->name, b->name);
}

void doings_list(const struct doings *doings, struct part *part)
{
	VEC(struct doing) all = {0};
	size_t listed[DOING_KINDS] = {0};

	vec_each (item, &doings->sums.values) {
		struct sum sum = *(const struct sum *)*item;

		sum.doing.ns = held_sum_read(&sum.time, doings->collectives);
		*vec_add(&all) = sum.doing;
	}
	vec_sort(&all, compare_doings);
	vec_each (doing, &all) {
		if (doing->ns > 0 && listed[doing->kind]++ < LISTED_OF_EACH_KIND)
			*vec_add(&part->doings) = *doing;
	}
	vec_free(&all);
}
