/* Shares a gap's count of commands between the cut and the rest. */
#include "analysis/gap_counts.h"

#include "guest/macros.h"
#include "host/tables.h"

/* Bounds what a damaged capture can claim. */
#define MOST_COMMANDS 1e15

static double number_of(const struct gpuprof_record *record, const char *key, double otherwise)
{
	const struct gpuprof_attribute *found =
		record_attribute(record, key, GPUPROF_ATTRIBUTE_UINT);

	return found ? (double)found->as.uint : otherwise;
}

static struct amount commands_of(const struct gpuprof_record *record)
{
	const double usual = record->value > 0 ? MIN(record->value, MOST_COMMANDS) : 0;

	return (struct amount){usual, MIN(number_of(record, GPUPROF_GAP_LEAST, usual), usual),
			       MAX(number_of(record, GPUPROF_GAP_MOST, usual), usual)};
}

/* Only their number is known, and not when they came. The guess tells the pace before them. */
static struct amount part_of(struct amount whole, double guessed, double part)
{
	const double fastest = MAX(SPREAD_OF_PACE * MAX(whole.usual, guessed), whole.most);

	return (struct amount){whole.usual * part, MAX(whole.least - (1 - part) * fastest, 0),
			       MIN(part * fastest, whole.most)};
}

struct amount commands_in_cut(const struct gpuprof_record *record)
{
	return part_of(commands_of(record), 0, record_part_in_cut(record));
}

/* Earlier windows have had the guesses for the rest of the count. */
static struct amount add_part(struct gap_counts *counts, double more, bool adds_up)
{
	const double part = MIN(counts->part + more, 1);
	const struct amount before = counts->part
					     ? part_of(counts->whole, counts->guessed, counts->part)
					     : (struct amount){0};
	const struct amount after = part ? part_of(counts->whole, counts->guessed, part) : before;

	if (adds_up)
		counts->owed -= (counts->whole.usual - counts->guessed) * (part - counts->part);
	counts->part = part;
	return (struct amount){after.usual - before.usual, after.least - before.least,
			       after.most - before.most};
}

static struct amount take_count(struct gap_counts *counts, const struct gpuprof_record *count,
				bool adds_up)
{
	counts->whole = commands_of(count);
	counts->guessed = MIN(number_of(count, GPUPROF_GAP_GUESSED, 0), MOST_COMMANDS);
	counts->part = 0;
	counts->until_ns = count->start_ns + count->duration_ns;
	counts->follows_guesses = counts->guessed && count->duration_ns < count->whole_ns;
	if (adds_up)
		counts->owed += counts->whole.usual - counts->guessed;
	return add_part(counts, counts->follows_guesses ? 0 : record_part_in_cut(count), adds_up);
}

struct amount gap_counts_take(struct gap_counts *counts, const struct gpuprof_record *gap,
			      bool adds_up)
{
	const bool is_guess = gap->flags & GPUPROF_ESTIMATE;

	/* Windows that add up take each record once, when it has ended. */
	if (adds_up && gap->flags & GPUPROF_CONTINUES)
		return (struct amount){0};
	if (!is_guess && record_attribute(gap, GPUPROF_GAP_MOST, GPUPROF_ATTRIBUTE_UINT))
		return take_count(counts, gap, adds_up);

	const struct amount own = adds_up ? commands_of(gap) : commands_in_cut(gap);

	if (!is_guess || gap->start_ns + gap->duration_ns > counts->until_ns)
		return own;
	return add_part(counts, counts->follows_guesses ? own.usual / counts->guessed : 0, adds_up);
}

/* The bounds hold the cut's own commands too. */
void gap_counts_settle(struct gap_counts *counts, struct amount *commands)
{
	const double taken = MAX(counts->owed, -commands->usual / 2);

	commands->usual += taken;
	commands->least = MIN(commands->least, commands->usual);
	commands->most += MAX(taken, 0) + counts->doubt;
	counts->owed -= taken;
	counts->doubt = 0;
}
