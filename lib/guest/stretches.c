/* The time that a program works earns credit, tracing spends it, and a gap pays off the debt. */
#include "guest/stretches.h"

#include "guest/clock.h"
#include "guest/hash.h"
#include "guest/macros.h"
/* Threads may overwrite each other's updates, which costs a little precision and no lock. */
#include "guest/relaxed.h"

#include <unistd.h>

/* The rest of the budget is for costs that a probe cannot see, such as upset caches. */
#define AIM 0.6
/* A program starts with the credit of this much time. */
#define HEAD_START_NS (200 * NS_PER_MS)
#define MOST_CREDIT_NS (50.0 * NS_PER_MS)
#define REVIEW_EVERY 16
#define PIECE_NS (100 * NS_PER_MS)

/* A stretch has at least all of these. */
#define LEAST_COMMANDS 16
#define LEAST_COST_NS (2 * NS_PER_MS)
#define LEAST_STEPS 6
/* Switching that took longer was held up, and makes the stretch no longer. */
#define MOST_SWITCHING_NS (30 * NS_PER_MS)
/*
 * A command that is rarer than one in this many is no part of a step. Most such are for logging,
 * and stretches that held six of them would be too few for narrow intervals.
 */
#define RAREST 500

void stretches_start(struct stretches *stretches, const struct gpuprof_recorder *recorder,
		     const char *backend, double share, bool counted)
{
	stretches->recorder = recorder;
	stretches->counted = counted;
	stretches->pid = getpid();
	stretches->gap_label = recorder->label(backend, "gap", GPUPROF_GAP_BUDGET);
	stretches->stretch_label = recorder->label(backend, "stretch", GPUPROF_GAP_BUDGET);
	stretches->clock = work_clock_start(clock_ns());
	stretches->credit_ns = share * HEAD_START_NS;
	stretches->share = share;
}

void stretches_count(struct stretches *stretches, uint64_t key, int64_t cost_ns)
{
	const uint32_t number = (uint32_t)++stretches->commands;
	_Atomic uint32_t *seen = &stretches->last_seen[hash_word(0, key) % STRETCH_KEYS];
	const uint32_t before = GET(*seen);

	SET(stretches->cost_ns, GET(stretches->cost_ns) + cost_ns);
	SET(*seen, number);
	if (!before || number - before > 1U << (STRETCH_OCTAVES - 1))
		return;

	const uint32_t octave = (uint32_t)(31 - __builtin_clz(2 * (number - before - 1) + 1));

	SET(stretches->distances[octave], GET(stretches->distances[octave]) + 1);
}

/* The most commands that a step may have. */
static uint64_t step_length(const struct stretches *stretches)
{
	uint64_t all = 0, longer = 0;
	size_t octave = STRETCH_OCTAVES;

	for (size_t i = 0; i < STRETCH_OCTAVES; i++)
		all += GET(stretches->distances[i]);
	while (octave && longer < MAX(all / RAREST, 2))
		longer += GET(stretches->distances[--octave]);
	return UINT64_C(1) << octave;
}

static void write_record(const struct stretches *stretches, uint16_t kind, uint16_t flags,
			 int64_t start_ns, int64_t end_ns, struct command_count count)
{
	const struct gpuprof_recorder *recorder = stretches->recorder;
	const struct gpuprof_entry_attribute bounds[] = {
		{recorder->text(GPUPROF_GAP_LEAST), GPUPROF_ATTRIBUTE_UINT, (uint64_t)count.least},
		{recorder->text(GPUPROF_GAP_MOST), GPUPROF_ATTRIBUTE_UINT,
		 (uint64_t)count.most + 1},
		{recorder->text(GPUPROF_GAP_GUESSED), GPUPROF_ATTRIBUTE_UINT,
		 (uint64_t)count.guessed},
	};

	recorder->write(&(const struct gpuprof_entry){
		.size = sizeof(struct gpuprof_entry),
		.kind = kind,
		.flags = stretches->counted ? GPUPROF_UNTIMED : flags,
		.label = kind == GPUPROF_GAP ? stretches->gap_label : stretches->stretch_label,
		.start_ns = start_ns,
		.duration_ns = end_ns - start_ns,
		.value = count.usual,
		.attribute_count = count.most > 0 ? LENGTH(bounds) - (count.guessed < 1) : 0,
		.attributes = bounds,
	});
}

/* A gap is written in pieces, for a report of a running or a killed program. */
static void write_piece(struct stretches *stretches, int64_t now_ns)
{
	const uint64_t commands = stretches->commands - stretches->written_commands;

	write_record(stretches, GPUPROF_GAP, 0, stretches->written_ns, now_ns,
		     (struct command_count){(double)commands});
	stretches->written_ns = now_ns;
	stretches->written_commands += commands;
	stretches->gap_commands += commands;
}

static void enter(struct stretches *stretches, enum stretch_state state, int64_t now_ns)
{
	if ((state < STRETCH_GAP) != stretches_trace(stretches) &&
	    GPUPROF_HAS(stretches->recorder, note_gap))
		stretches->recorder->note_gap(state >= STRETCH_GAP);
	stretches->since_ns = now_ns;
	stretches->commands_before = stretches->commands;
	stretches->cost_before_ns = stretches->cost_ns;
	stretches->state = state;
}

/* Its length varies at random, so that no period of the program can bias the stretches. */
static void begin_gap(struct stretches *stretches, double usual_debt_ns, int64_t now_ns)
{
	const double chance = (double)(hash_word(0, (uint64_t)now_ns) % 65536) / 65536;

	stretches->due_at_credit_ns = (chance - 0.5) * usual_debt_ns;
	stretches->written_ns = now_ns;
	stretches->written_commands = stretches->commands;
	stretches->gap_commands = 0;
	stretches->switching_ns = 0;
	enter(stretches, STRETCH_GAP, now_ns);
}

/* A stretch also costs as much as the switching before it, which would else be wasted. */
static void review_sample(struct stretches *stretches, int64_t now_ns)
{
	const uint64_t commands = stretches->commands - stretches->commands_before;
	const int64_t cost_ns = stretches->cost_ns - stretches->cost_before_ns;

	if (commands < LEAST_COMMANDS ||
	    cost_ns < MAX(LEAST_COST_NS, stretches->switching_ns / 2) ||
	    commands < LEAST_STEPS * step_length(stretches))
		return;
	write_record(stretches, GPUPROF_STRETCH, 0, stretches->since_ns, now_ns,
		     (struct command_count){(double)commands});
	for (size_t i = 0; i < STRETCH_OCTAVES; i++)
		SET(stretches->distances[i], GET(stretches->distances[i]) / 2);
	if (stretches->credit_ns >= 0)
		enter(stretches, STRETCH_ALL, now_ns);
	else
		begin_gap(stretches, (double)cost_ns, now_ns);
}

/* However much a gap itself costs, a quarter of the credit is left for stretches. */
static void earn(struct stretches *stretches, int64_t worked_ns)
{
	const int64_t cost_ns = stretches->cost_ns - stretches->charged_ns;
	const double earned_ns = AIM * stretches->share * (double)worked_ns;
	const double net_ns = earned_ns - (double)cost_ns;

	stretches->credit_ns += stretches_trace(stretches) ? net_ns : MAX(net_ns, earned_ns / 4);
	stretches->credit_ns = MIN(stretches->credit_ns, MOST_CREDIT_NS);
	stretches->charged_ns += cost_ns;
	if (stretches->state == STRETCH_GAP && stretches->credit_ns >= stretches->due_at_credit_ns)
		stretches->state = STRETCH_DUE;
}

void stretches_review(struct stretches *stretches)
{
	const int64_t coarse_ns = clock_read(CLOCK_MONOTONIC_COARSE);

	if ((GET(stretches->commands) - GET(stretches->reviewed_commands) < REVIEW_EVERY &&
	     coarse_ns == GET(stretches->reviewed_at_ns)) ||
	    pthread_mutex_trylock(&stretches->lock) != 0)
		return;

	const int64_t now_ns = clock_ns();

	SET(stretches->reviewed_commands, GET(stretches->commands));
	SET(stretches->reviewed_at_ns, coarse_ns);
	earn(stretches, work_clock_advance(&stretches->clock, now_ns));
	if (stretches->state == STRETCH_SAMPLE)
		review_sample(stretches, now_ns);
	else if (stretches->state == STRETCH_ALL && stretches->credit_ns < 0 && !stretches->counted)
		enter(stretches, STRETCH_SAMPLE, now_ns);
	else if (!stretches_trace(stretches) && now_ns - stretches->written_ns >= PIECE_NS)
		write_piece(stretches, now_ns);
	pthread_mutex_unlock(&stretches->lock);
}

bool stretches_resume(struct stretches *stretches)
{
	if (GET(stretches->state) != STRETCH_DUE || pthread_mutex_trylock(&stretches->lock) != 0)
		return false;

	const bool is_due = stretches->state == STRETCH_DUE;

	if (is_due) {
		const int64_t now_ns = clock_ns();

		earn(stretches, work_clock_advance(&stretches->clock, now_ns));
		write_piece(stretches, now_ns);
		stretches->resumed_ns = now_ns;
		enter(stretches, STRETCH_SAMPLE, now_ns);
	}
	pthread_mutex_unlock(&stretches->lock);
	return is_due;
}

/* The first stretch is paid for in advance, so a budget that is too small for any has none. */
bool stretches_run_out(struct stretches *stretches, int64_t called_ns)
{
	if (stretches->state != STRETCH_ALL)
		return !stretches_trace(stretches) && called_ns > GET(stretches->since_ns);
	if (pthread_mutex_trylock(&stretches->lock) != 0)
		return false;
	if (stretches->state == STRETCH_ALL) {
		stretches->charged_ns = stretches->cost_ns;
		stretches->credit_ns = -LEAST_COST_NS;
		begin_gap(stretches, LEAST_COST_NS, clock_ns());
	}
	pthread_mutex_unlock(&stretches->lock);
	return false;
}

void stretches_charge(struct stretches *stretches, int64_t ns)
{
	pthread_mutex_lock(&stretches->lock);
	stretches->credit_ns -= (double)ns;
	stretches->switching_ns = MIN(stretches->switching_ns + ns, MOST_SWITCHING_NS);
	pthread_mutex_unlock(&stretches->lock);
}

void stretches_pass_time(struct stretches *stretches, bool blind)
{
	pthread_mutex_lock(&stretches->lock);

	const int64_t now_ns = clock_ns();

	if (blind)
		earn(stretches, work_clock_advance_strictly(&stretches->clock, now_ns));
	if (!stretches_trace(stretches))
		write_piece(stretches, now_ns);
	pthread_mutex_unlock(&stretches->lock);
}

bool stretches_finish(struct stretches *stretches)
{
	if (stretches->pid != getpid() || pthread_mutex_trylock(&stretches->lock) != 0)
		return false;
	if (!stretches_trace(stretches))
		write_piece(stretches, clock_ns());
	pthread_mutex_unlock(&stretches->lock);
	return true;
}

void stretches_guess_unseen(const struct stretches *stretches, struct command_count count,
			    int64_t start_ns, int64_t end_ns)
{
	write_record(stretches, GPUPROF_GAP, GPUPROF_ESTIMATE, start_ns, end_ns, count);
}

void stretches_add_unseen(const struct stretches *stretches, struct command_count count,
			  int64_t start_ns, int64_t end_ns)
{
	count.most = MAX(count.most, 1); /* so that it has bounds */
	write_record(stretches, GPUPROF_GAP, 0, start_ns, end_ns, count);
}

uint64_t stretches_gap_commands(struct stretches *stretches)
{
	pthread_mutex_lock(&stretches->lock);

	const uint64_t commands = stretches->gap_commands;

	pthread_mutex_unlock(&stretches->lock);
	return commands;
}
