/* Moves what one window's gaps have left into the next. */
#include "analysis/gap_debts.h"

#include <math.h>

void gap_debts_hand_over(const struct gap_debts *debts, struct gaps *gaps)
{
	vec_each (debt, &debts->list) {
		vec_each (process, &gaps->source->processes) {
			if (source_process_number(*process) != debt->process)
				continue;

			struct sampling *sampling =
				gaps_open_sampling(gaps, &(*process)->public, debt->backend);

			sampling->counts.owed = debt->owed;
			sampling->counts.doubt = debt->doubt;
			sampling->inherits = debt->owed > 0;
		}
	}
}

static void add_debt(struct gap_debts *debts, const struct source_process *process,
		     const struct sampling *sampling)
{
	const struct amount left = sampling->unplaced;
	const double owed = left.usual + sampling->counts.owed;

	if (process->running && !sampling->counted && fabs(owed) >= 1)
		*vec_add(&debts->list) =
			(struct gap_debt){source_process_number(process),
					  xstrdup(sampling->backend), owed, left.most - left.usual};
}

void gap_debts_renew(struct gap_debts *debts, const struct gaps *gaps)
{
	struct gap_debts left = {0};

	vec_each (process, &gaps->source->processes) {
		const struct process_gaps *own = gaps_of(gaps, &(*process)->public);

		for (size_t i = 0; own && i < own->samplings.count; i++)
			add_debt(&left, *process, own->samplings.at[i]);
	}
	gap_debts_free(debts);
	*debts = left;
}

void gap_debts_free(struct gap_debts *debts)
{
	vec_each (debt, &debts->list)
		free(debt->backend);
	vec_free(&debts->list);
}
