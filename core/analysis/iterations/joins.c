/* Converts between times with and without the gaps. */
#include "analysis/iterations/joins.h"

#include "base/period.h"

void joins_add(struct joins *joins, int64_t time_ns)
{
	const int64_t shift_ns = MAX(time_ns - joins->last_ns - 1, joins_shift_ns(joins));

	*vec_add(&joins->all) = (struct join){time_ns - shift_ns, shift_ns};
}

/* NULL before the first. */
static const struct join *latest_by(const struct joins *joins, int64_t time_ns)
{
	const size_t count = COUNT_BEFORE(&joins->all, time_ns + 1);

	return count ? &joins->all.at[count - 1] : NULL;
}

bool joins_between(const struct joins *joins, int64_t from_ns, int64_t to_ns)
{
	const struct join *join = latest_by(joins, to_ns);

	return join && join->time_ns > from_ns;
}

int64_t joins_restore(const struct joins *joins, int64_t time_ns)
{
	const struct join *join = latest_by(joins, time_ns);

	return time_ns + (join ? join->shift_ns : 0);
}
