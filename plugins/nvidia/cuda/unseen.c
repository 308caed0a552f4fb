/*
 * Counts the commands of a gap for which CUPTI was detached. The driver numbers each kernel whether
 * or not anybody looks, so the first record after the gap tells how many there were. If none comes,
 * the program's pace has to do.
 */
#include "probe.h"

/* Between two kernels that were launched in a row, the number grows by no more. */
#define LONGEST_STEP 8
/* How much faster than before the program may run, if that pace was detached or was not. */
#define SPREAD_OF_KNOWN 1.25
#define SPREAD_OF_GUESS 2
/* What an attached CUPTI takes of a bare launch's time. */
#define IDLE_LAUNCH_NS 550

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool is_open; /* a gap's commands are still to be told */
static bool has_ended;
static struct work_clock ticks;
static int64_t blind_ns, paused_ns, ended_ns;
static double commands_per_ns, spread;
static uint64_t counted; /* of the gap's commands, by their calls */
static uint64_t counted_by_end; /* of all commands */
/* These go with the lock of the buffers. */
static int64_t last_grid;
static uint64_t commands, grids;

void unseen_begin(void)
{
	pthread_mutex_lock(&lock);
	ticks = work_clock_start(clock_ns());
	blind_ns = paused_ns = 0;
	has_ended = false;
	is_open = true;
	if (spread != SPREAD_OF_KNOWN) {
		const double seen = habits_commands_per_ns();

		commands_per_ns = seen / MAX(1 - seen * IDLE_LAUNCH_NS, 0.5);
		spread = SPREAD_OF_GUESS;
	}
	pthread_mutex_unlock(&lock);
}

void unseen_pass_time(bool paused)
{
	pthread_mutex_lock(&lock);
	*(paused ? &paused_ns : &blind_ns) += work_clock_advance(&ticks, clock_ns());
	pthread_mutex_unlock(&lock);
}

void unseen_end(void)
{
	pthread_mutex_lock(&lock);
	counted = stretches_gap_commands(&stretches);
	counted_by_end = stretches.commands;
	ended_ns = clock_ns();
	has_ended = true;
	pthread_mutex_unlock(&lock);
}

static void tell_by_pace(double likely_per_ns)
{
	const double most = commands_per_ns * spread * (double)blind_ns;

	stretches_add_unseen(&stretches,
			     (struct command_count){likely_per_ns * (double)blind_ns, 0, most},
			     has_ended);
	is_open = false;
}

/* No graph came before the gap, and each of its commands will stand for a replay. */
static double pace_of_replays(void)
{
	return MIN(commands_per_ns, (double)(stretches.commands - counted_by_end) /
					    (double)MAX(clock_ns() - ended_ns, 1));
}

/* Copies have no number, so there may have been more or fewer of those than beside the kernels. */
static void tell_by_number(int64_t kernels)
{
	const double ratio = (double)MAX(commands, 1) / (double)MAX(grids, 1);
	const double all = MAX((double)kernels * ratio - (double)counted, 0);
	const double doubt = all * (ratio > 1 ? 1 - 1 / ratio : 1 - ratio) / 4;
	const double usual = all * (double)blind_ns / (double)MAX(blind_ns + paused_ns, 1);

	stretches_add_unseen(&stretches,
			     paused_ns ? (struct command_count){usual, 0, all + doubt}
				       : (struct command_count){all, all - doubt, all + doubt},
			     true);
	commands_per_ns = usual / (double)MAX(blind_ns, 1);
	spread = SPREAD_OF_KNOWN;
	is_open = false;
}

void unseen_note_copy(void)
{
	commands++;
}

void unseen_note_kernel(int64_t grid)
{
	if (is_open) {
		pthread_mutex_lock(&lock);
		if (is_open && has_ended && grid > last_grid && last_grid)
			tell_by_number(grid - last_grid - 1);
		else if (is_open && has_ended)
			tell_by_pace(grid ? commands_per_ns : pace_of_replays());
		pthread_mutex_unlock(&lock);
	}
	commands++;
	grids += grid > last_grid && grid - last_grid <= LONGEST_STEP ? (uint64_t)(grid - last_grid)
								      : 1;
	last_grid = MAX(last_grid, grid);
}

void unseen_finish(void)
{
	if (pthread_mutex_trylock(&lock) != 0)
		return;
	if (is_open && !has_ended && !attachment_is_ready() && !paused_ns)
		blind_ns += work_clock_advance(&ticks, clock_ns());
	if (is_open)
		tell_by_pace(commands_per_ns);
	pthread_mutex_unlock(&lock);
}
