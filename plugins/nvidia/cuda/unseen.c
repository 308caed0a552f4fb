/*
 * Counts the commands of a gap for which CUPTI was detached. While it lasts, they are guessed from
 * the program's pace. The driver numbers each kernel whether or not anybody looks, so the first
 * kernel after the gap tells how many there were, and that count replaces the guesses.
 */
#include "probe.h"

/* Between two kernels that were launched in a row, the number grows by no more. */
#define LONGEST_STEP 8
/* How much faster than before the program may run, if that pace was detached or was not. */
#define SPREAD_OF_KNOWN 1.25
#define SPREAD_OF_GUESS 2
/* What an attached CUPTI takes of a bare launch's time. */
#define IDLE_LAUNCH_NS 550
/* No command takes less processor time. */
#define CHEAPEST_COMMAND_NS 1000
/* From this many commands for each kernel, a stretch is mostly copies. */
#define MOSTLY_COPIES 2

struct blind_gap {
	struct work_clock ticks, strict_ticks;
	int64_t start_ns;
	enum sight sight; /* at the last tick */
	int64_t blind_ns, worked_ns; /* the second is the processor time in the first */
	struct command_count guessed;
	int64_t left_out_ns; /* processor time while paused, or under the program's own profiler */
	int64_t ended_ns; /* 0 until it has */
	uint64_t counted; /* of its commands, by their calls */
	uint64_t counted_by_end; /* of all commands */
	int64_t kernels; /* by their numbers, and so with those that were counted or left out */
	uint64_t commands, grids; /* of the stretch after it, which stands for it */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool is_open; /* the gap's commands are still to be told */
static struct blind_gap gap;
/* Commands in a ns of a gap, and in a ns of its processor time. */
static double pace, working_pace, spread;
/* The kernels of a gap before a stretch of copies go to the next gap, whose pace they spoil. */
static double owed_kernels;
static bool owes;
static int64_t last_grid; /* it goes with the lock of the buffers */

/* It starts before the guesses, so that a reader meets it first. */
static void tell(struct command_count count)
{
	count.guessed = gap.guessed.usual;
	stretches_add_unseen(&stretches, count, gap.start_ns - 1,
			     gap.ended_ns ? gap.ended_ns : gap.ticks.advanced_ns);
}

static void guess(int64_t from_ns, int64_t to_ns, int64_t blind_ns, int64_t worked_ns)
{
	const double usual = working_pace * (double)worked_ns;
	const double most = MIN(spread * MAX(pace * (double)blind_ns, usual),
				(double)worked_ns / CHEAPEST_COMMAND_NS);

	gap.blind_ns += blind_ns;
	gap.worked_ns += worked_ns;
	gap.guessed.usual += MIN(usual, most);
	gap.guessed.most += most;
	if (most >= 1)
		stretches_guess_unseen(&stretches,
				       (struct command_count){MIN(usual, most), 0, most}, from_ns,
				       to_ns);
}

/* No graph came before the gap, and each of its commands will stand for a replay. */
static struct command_count at_pace_of_replays(void)
{
	const double replays = (double)(stretches.commands - gap.counted_by_end) *
			       (double)gap.blind_ns / (double)MAX(clock_ns() - gap.ended_ns, 1);

	return (struct command_count){MIN(replays, gap.guessed.usual), 0, gap.guessed.most};
}

static void learn_pace(double commands)
{
	if (owes || !gap.worked_ns || !commands)
		return;
	pace = commands / (double)gap.blind_ns;
	working_pace = commands / (double)gap.worked_ns;
	spread = SPREAD_OF_KNOWN;
}

/* Copies have no number, so there may have been more or fewer of those than beside the kernels. */
static void tell_by_number(void)
{
	const double ratio = (double)gap.commands / (double)gap.grids;
	const double kernels = (double)gap.kernels + owed_kernels;
	const double all = MAX(kernels * ratio - (double)gap.counted, 0);
	const double doubt = all * (ratio > 1 ? 1 - 1 / ratio : 1 - ratio) / 4;

	owed_kernels = 0;
	if (ratio >= MOSTLY_COPIES && all > gap.guessed.most) {
		owed_kernels = gap.left_out_ns ? 0 : (all - gap.guessed.usual) / ratio;
		tell(gap.guessed);
	} else if (gap.left_out_ns) {
		const double share =
			(double)gap.worked_ns / (double)(gap.worked_ns + gap.left_out_ns);

		tell((struct command_count){all * share, 0, all + doubt});
	} else {
		tell((struct command_count){all, all - doubt, all + doubt});
		learn_pace(all);
	}
	owes = owed_kernels > 0;
}

/* Without a kernel, the next one's number tells of this gap's too. */
static void close_gap(void)
{
	if (is_open && gap.grids) {
		tell_by_number();
	} else if (is_open) {
		tell(gap.guessed);
		owes = true;
	}
	is_open = false;
}

void unseen_begin(void)
{
	const struct work_clock now = work_clock_start(clock_ns());
	const double seen = habits_commands_per_ns();

	pthread_mutex_lock(&lock);
	close_gap();
	gap = (struct blind_gap){now, now, now.advanced_ns, SIGHT_BLIND};
	is_open = true;
	if (spread != SPREAD_OF_KNOWN) {
		pace = working_pace = seen / MAX(1 - seen * IDLE_LAUNCH_NS, 0.5);
		spread = SPREAD_OF_GUESS;
	} else if (seen > spread * MAX(pace, working_pace)) {
		/* This may be only another burst, so it raises the bound and not the guess. */
		pace = seen;
	}
	pthread_mutex_unlock(&lock);
}

/* A pause is noticed only at a tick, so a time in which one began or ended counts as half blind. */
static void pass_time(enum sight sight)
{
	const int64_t since_ns = gap.ticks.advanced_ns, now_ns = clock_ns();
	const int64_t passed_ns = work_clock_advance(&gap.ticks, now_ns);
	const int64_t worked_ns = work_clock_advance_strictly(&gap.strict_ticks, now_ns);
	const bool left_out = sight == SIGHT_LEFT_OUT || gap.sight == SIGHT_LEFT_OUT;
	const bool blind = sight == SIGHT_BLIND || (left_out && gap.sight == SIGHT_BLIND);
	const int64_t blind_work_ns = !blind ? 0 : left_out ? worked_ns / 2 : worked_ns;

	gap.sight = sight;
	if (left_out)
		gap.left_out_ns += MAX(worked_ns - blind_work_ns, 1);
	if (blind && !gap.ended_ns)
		guess(since_ns, now_ns, MAX(passed_ns, worked_ns), blind_work_ns);
}

void unseen_pass_time(enum sight sight)
{
	if (!is_open)
		return;
	pthread_mutex_lock(&lock);
	if (!gap.grids)
		pass_time(sight);
	else if (stretches.state != STRETCH_SAMPLE)
		close_gap();
	pthread_mutex_unlock(&lock);
}

void unseen_end(void)
{
	pthread_mutex_lock(&lock);
	if (gap.ended_ns) {
		close_gap();
	} else {
		gap.counted = stretches_gap_commands(&stretches);
		gap.counted_by_end = stretches.commands;
		gap.ended_ns = stretches.resumed_ns;
	}
	pthread_mutex_unlock(&lock);
}

void unseen_note_copy(void)
{
	if (!is_open)
		return;
	pthread_mutex_lock(&lock);
	gap.commands += gap.ended_ns != 0;
	pthread_mutex_unlock(&lock);
}

static void count_kernel(int64_t grid)
{
	const int64_t step = last_grid ? grid - last_grid : 0;

	if (!gap.grids && step <= 0) {
		tell(grid ? gap.guessed : at_pace_of_replays());
		is_open = false;
		return;
	}
	if (!gap.grids)
		gap.kernels = step - 1;
	gap.grids += gap.grids && step > 0 && step <= LONGEST_STEP ? (uint64_t)step : 1;
	gap.commands++;
}

void unseen_note_kernel(int64_t grid)
{
	if (is_open) {
		pthread_mutex_lock(&lock);
		if (is_open && gap.ended_ns)
			count_kernel(grid);
		pthread_mutex_unlock(&lock);
	}
	last_grid = MAX(last_grid, grid);
}

void unseen_finish(enum sight sight)
{
	if (pthread_mutex_trylock(&lock) != 0)
		return;
	if (is_open && !gap.grids)
		pass_time(sight);
	close_gap();
	pthread_mutex_unlock(&lock);
}
