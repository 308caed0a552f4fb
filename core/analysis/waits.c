/* Charges the time of each blocking call to the commands that it waited for. */
#include "analysis/waits.h"

/* A call as long as this, nearly all of it spent on commands, blocked whatever it is called. */
#define LONG_CALL_NS 100000

static int compare_commands(const void *left, const void *right)
{
	return COMPARE(((const struct wait *)left)->command->id,
		       ((const struct wait *)right)->command->id);
}

/* Sums by command only when the list is full, since a search for each would take quadratic time. */
void waiter_add_unsure(struct waiter *waiter, const struct gpuprof_label *command, int64_t ns)
{
	wait_vec *unsure = &waiter->unsure;
	size_t kept = 0;

	*vec_add(unsure) = (struct wait){waiter->call, command, 1, ns};
	if (unsure->count < unsure->room)
		return;
	vec_sort(unsure, compare_commands);
	vec_each (one, unsure) {
		if (!kept || unsure->at[kept - 1].command != one->command) {
			unsure->at[kept++] = *one;
			continue;
		}
		unsure->at[kept - 1].count += one->count;
		unsure->at[kept - 1].total_ns += one->total_ns;
	}
	unsure->count = kept;
	vec_reserve(unsure, 2 * kept);
}

bool waits_close(struct waits *waits, struct waiter *waiter)
{
	const int64_t length_ns = waiter->end_ns - waiter->start_ns;
	const int64_t rest_ns = length_ns - waiter->covered_ns;
	const bool blocked =
		waiter->blocking || (length_ns >= LONG_CALL_NS && rest_ns < length_ns / 10);

	if (blocked) {
		vec_each (wait, &waiter->unsure)
			waits_add(waits, *wait);
		waits_add(waits, (struct wait){waiter->call, NULL, 1, rest_ns});
	}
	if (blocked && waiter->stack) {
		struct stack_wait *sum = vec_slot(&waits->stacks, waiter->stack->id);

		*sum = (struct stack_wait){waiter->stack, sum->total_ns + length_ns};
	}
	waiter->unsure.count = 0;
	return blocked;
}

static int compare_waits(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;

	return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns)
					  : strcmp(a->call->name, b->call->name);
}

wait_vec waits_list(const struct waits *waits)
{
	wait_vec list = {0};

	vec_each (commands, &waits->calls) {
		vec_each (wait, commands) {
			if (wait->count)
				*vec_add(&list) = *wait;
		}
	}
	vec_sort(&list, compare_waits);
	return list;
}

void waits_free(struct waits *waits)
{
	vec_each (commands, &waits->calls)
		vec_free(commands);
	vec_free(&waits->calls);
	vec_free(&waits->stacks);
}
