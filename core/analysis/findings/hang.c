/* Lists the calls and commands that were in progress at the end, and judges whether they hung. */
#include "analysis/findings/hang.h"

#include "analysis/collectives/collectives.h"
#include "analysis/findings/findings.h"
#include "guest/clock.h"
#include "host/units.h"

/* Long enough to be a hang, provided that it is over twice the longest of its name that ended. */
#define LEAST_WAIT_NS (NS_PER_S / 2)
/* For a call that has no command to wait for, and so may just be slow, as builds are. */
#define LEAST_CALL_NS (30 * NS_PER_S)

/* Memory must not grow with the commands that a program abandons. */
#define MOST_WAITING 65536
/* From about here on, the recorder may have had no room to announce some. */
#define MANY_COMMANDS 1024

struct open_span {
	struct gpuprof_record record; /* without attributes and text */
	const struct gpuprof_track *thread; /* its own, or the one that enqueued it; may be NULL */
	const struct open_span *awaited; /* of a call; may be NULL */
};

struct hangs {
	VEC(struct open_span) open; /* by start */
	VEC(int64_t) longest_ns; /* of those that ended, by label id */
	uint64_t waiting; /* commands that were not seen to start */
	bool in_window; /* of a series */
	char *text;
};

_Static_assert(LEAST_WAIT_NS / 2 >= LONG_SPAN_NS, "feed must see every span that is so long");

static void feed(void *state, const struct gpuprof_record *const *records, size_t count)
{
	struct hangs *hangs = state;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *span = records[i];

		if (span->kind != GPUPROF_SPAN)
			continue;
		if (!(span->flags & GPUPROF_UNFINISHED)) {
			if (span->whole_ns >= LEAST_WAIT_NS / 2) {
				int64_t *longest_ns = vec_slot(&hangs->longest_ns, span->label->id);

				*longest_ns = MAX(*longest_ns, span->whole_ns);
			}
		} else if (gpuprof_is_command(span)) {
			if (!(span->flags & GPUPROF_UNTIMED) || ++hangs->waiting <= MOST_WAITING)
				*vec_add(&hangs->open) = (struct open_span){*span};
		} else if (role_of(span->label) >= IS_CALL) {
			*vec_add(&hangs->open) = (struct open_span){*span, span->track};
		}
	}
}

static bool is_call(const struct open_span *span)
{
	return !span->record.track->device;
}

static bool is_running(const struct open_span *span)
{
	return !(span->record.flags & GPUPROF_UNTIMED);
}

static int note_threads(void *context, const struct gpuprof_record *const *records, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *call = records[i];
		const uint64_t key[] = {call->track->process->id, call->correlation};
		struct open_span **command = call->correlation && call->track->tid
						     ? map_find(context, key, sizeof(key))
						     : NULL;

		if (command && !(*command)->thread)
			(*command)->thread = call->track;
	}
	return 0;
}

/* It takes another pass, which only a run that left commands behind pays for. */
static void find_threads(const struct analysis *analysis, struct hangs *hangs)
{
	struct map commands = {0};
	int64_t until_ns = 0;

	vec_each (span, &hangs->open) {
		const uint64_t key[] = {span->record.track->process->id, span->record.correlation};

		if (is_call(span) || !span->record.correlation)
			continue;
		*(struct open_span **)map_get(&commands, key, sizeof(key), sizeof(void *), NULL) =
			span;
		until_ns = span->record.start_ns + 1;
	}
	if (until_ns)
		pipeline_read(analysis->pipeline, 0, until_ns, note_threads, &commands);
	map_free(&commands);
}

/* Of a process or of a thread. `first` is its oldest running command, or else its oldest. */
struct backlog {
	const struct open_span *first;
	size_t count;
};

static struct backlog *backlog_of(struct map *backlogs, const void *owner)
{
	return map_get(backlogs, &owner, sizeof(owner), sizeof(struct backlog), NULL);
}

static void add_to(struct backlog *backlog, const struct open_span *command)
{
	if (!backlog->count++ || (is_running(command) && !is_running(backlog->first)))
		backlog->first = command;
}

/* A thread waits for its own commands, unless only those of another thread run. */
static void match_calls(struct hangs *hangs, struct map *backlogs)
{
	vec_each (span, &hangs->open) {
		if (is_call(span))
			continue;
		add_to(backlog_of(backlogs, span->record.track->process), span);
		add_to(backlog_of(backlogs, span->thread), span);
	}
	vec_each (span, &hangs->open) {
		if (!is_call(span) || role_of(span->record.label) == IS_BUILD)
			continue;

		const struct open_span *own = backlog_of(backlogs, span->thread)->first;
		const struct open_span *any =
			backlog_of(backlogs, span->record.track->process)->first;

		span->awaited = own && (is_running(own) || !is_running(any)) ? own : any;
	}
}

static bool is_overdue(struct hangs *hangs, const struct open_span *span)
{
	/* A window is too short to show how long others of its name take. */
	const bool may_be_slow = hangs->in_window || (is_call(span) && !span->awaited &&
						      role_of(span->record.label) != IS_WAIT);

	return span->record.whole_ns >= (may_be_slow ? LEAST_CALL_NS : LEAST_WAIT_NS) &&
	       span->record.whole_ns > 2 * *vec_slot(&hangs->longest_ns, span->record.label->id);
}

/* A wait for a device tells more than any other call, and a call more than a command alone. */
static int weight(const struct open_span *span)
{
	return is_call(span) + (span->awaited != NULL) +
	       (span->awaited && is_running(span->awaited));
}

GPUPROF_PRINTF(2, 3) static void say(char **text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *more = xvprintf(format, arguments), *before = *text;
	va_end(arguments);
	*text = xprintf("%s%s", before ? before : "", more);
	free(before);
	free(more);
}

static void say_command(char **text, const struct open_span *command, size_t others)
{
	const struct gpuprof_record *span = &command->record;

	say(text, "%s %s, which ", role_of(span->label) == IS_KERNEL ? "the kernel" : "the command",
	    figure_name(span->label->name).text);
	if (is_running(command))
		say(text, "had been running for at least %s",
		    figure_time((double)span->whole_ns).text);
	else
		say(text, "was not seen to start");
	if (others)
		say(text, "; %s%s more %s unfinished", others >= MANY_COMMANDS ? "at least " : "",
		    figure_count(others).text, others == 1 ? "command was" : "commands were");
}

static char *describe(const struct open_span *span, struct map *backlogs, size_t other_threads)
{
	const struct gpuprof_record *record = &span->record;
	const struct gpuprof_process *process = record->track->process;
	const struct open_span *command = is_call(span) ? span->awaited : span;
	char *text = NULL;

	if (is_call(span))
		say(&text, "Thread %d of process %d", record->track->tid, process->pid);
	else
		say(&text, "Process %d", process->pid);
	if (process->rank >= 0)
		say(&text, " (rank %d)", process->rank);
	if (is_call(span))
		say(&text, " had been in %s for %s, since %s%s",
		    figure_name(record->label->name).text,
		    figure_time((double)record->whole_ns).text,
		    figure_time((double)record->start_ns).text, command ? ", waiting for " : "");
	else
		say(&text, " had not seen the end of ");
	if (command)
		say_command(&text, command, backlog_of(backlogs, process)->count - 1);
	say(&text, ".");
	if (other_threads)
		say(&text, " %s more %s stuck in a call.", figure_count(other_threads).text,
		    other_threads == 1 ? "thread was" : "threads were");
	return text;
}

static const char *advice_for(const struct open_span *command)
{
	if (!command)
		return "No command is known to be pending: look for an event that nothing sets, or "
		       "a deadlock in a callback or the runtime.";
	if (!is_running(command))
		return "Look at what it depends on, such as an event that nothing sets.";
	return "Look for a loop in it that never ends, or a barrier or a peer that is never "
	       "reached.";
}

static void finish(const struct analysis *analysis, void *state)
{
	struct hangs *hangs = state;
	const struct open_span *worst = NULL;
	struct map backlogs = {0};
	size_t threads = 0;

	if (hangs->waiting > MOST_WAITING)
		source_warn(analysis->pipeline->source,
			    "the table `unfinished` leaves out %s commands that had not started",
			    figure_count(hangs->waiting - MOST_WAITING).text);
	hangs->in_window = analysis->pipeline->cut.of_series;
	find_threads(analysis, hangs);
	match_calls(hangs, &backlogs);
	vec_each (span, &hangs->open) {
		if (!is_overdue(hangs, span))
			continue;
		threads += is_call(span);
		worst = !worst || weight(span) > weight(worst) ? span : worst;
	}
	if (worst && analysis_sees_all(analysis) && !collectives_hang(analysis)->text) {
		const struct open_span *command = is_call(worst) ? worst->awaited : worst;
		const struct gpuprof_record *example = &(command ? command : worst)->record;

		hangs->text = describe(worst, &backlogs, threads - is_call(worst));
		findings_add(analysis,
			     &(struct gpuprof_finding){
				     .id = "hang",
				     .text = hangs->text,
				     .advice = advice_for(command),
				     .cost_ns = worst->record.duration_ns,
				     .stack = worst->record.stack,
				     .name = example->label->name,
				     .start_ns = example->start_ns,
				     .duration_ns = example->duration_ns,
				     .device = command ? example->track->device->name : NULL,
			     });
	}
	map_free(&backlogs);
}

static const struct gpuprof_column columns[] = {
	{"name", GPUPROF_TYPE_TEXT},	  {"category", GPUPROF_TYPE_TEXT},
	{"pid", GPUPROF_TYPE_INTEGER},	  {"start_ns", GPUPROF_TYPE_NS},
	{"file", GPUPROF_TYPE_TEXT},	  {"line", GPUPROF_TYPE_INTEGER},
	{"function", GPUPROF_TYPE_TEXT},  {"duration_ns", GPUPROF_TYPE_NS},
	{"tid", GPUPROF_TYPE_INTEGER},	  {"rank", GPUPROF_TYPE_INTEGER},
	{"waits_for", GPUPROF_TYPE_TEXT}, {"device", GPUPROF_TYPE_TEXT},
	{"track", GPUPROF_TYPE_TEXT},
};

static int rows(const struct analysis *analysis, void *state, gpuprof_row_fn each, void *context)
{
	static const struct gpuprof_location nowhere;
	const struct hangs *hangs = state;
	int status = 0;

	for (size_t i = 0; i < hangs->open.count && !status; i++) {
		const struct open_span *open = &hangs->open.at[i];
		const struct gpuprof_record *span = &open->record;
		const struct gpuprof_track *track = span->track;
		const struct gpuprof_location *site =
			span->stack && span->stack->site ? span->stack->site : &nowhere;
		const struct gpuprof_cell cells[LENGTH(columns)] = {
			cell_text(span->label->name),
			cell_text(span->label->category),
			cell_number((uint64_t)track->process->pid),
			cell_number((uint64_t)span->start_ns),
			cell_text(site->file),
			cell_if(site->line, site->line),
			cell_text(site->function),
			cell_if(is_running(open), (uint64_t)span->duration_ns),
			cell_if(open->thread, open->thread ? (uint64_t)open->thread->tid : 0),
			cell_if(track->process->rank >= 0, (uint64_t)track->process->rank),
			cell_text(open->awaited ? open->awaited->record.label->name : NULL),
			cell_text(track->device ? track->device->name : NULL),
			cell_text(track->name),
		};

		status = each(context, cells);
	}
	return status;
}

static void release(void *state)
{
	struct hangs *hangs = state;

	vec_free(&hangs->open);
	vec_free(&hangs->longest_ns);
	free(hangs->text);
}

static const struct table tables[] = {
	TABLE("unfinished", "In progress at the end", 0, columns, rows)};

const struct analyser hang_analyser = {
	sizeof(struct hangs), .feed = feed,   .finish = finish,
	.free = release,      TABLES(tables), .needs = HOLDS_LONG_SPAN,
};
