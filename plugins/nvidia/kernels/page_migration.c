/*
 * The finding page-migration: faults move the pages of managed memory. Where the moves were not
 * recorded, it is inferred from launches that take many times as long as an equal one did.
 */
#include "findings.h"
#include "gain.h"
#include "host/tables.h"
#include "host/units.h"
#include "names.h"

#include <gpuprof/vocabulary.h>

#define ID "page-migration"
#define LEAST_SHARE 0.10
/* A kernel whose pages are all on the host takes about a hundred times as long. */
#define SUSPECT_FACTOR 10
#define SLOWER_HOST 3
#define LEAST_SUSPECTS 3
#define MAX_SHAPES 65536

static const char *const advice[FRAMEWORKS] = {
	[PLAIN_CUDA] = "Keep the data on one side, or move it in one piece with "
		       "cudaMemPrefetchAsync before each side uses it.",
	[PYTORCH] =
		"Keep the tensors on the GPU, in memory that is not managed, and copy with .to().",
	[JAX] = "Keep the arrays within the card's memory, and turn TF_FORCE_UNIFIED_MEMORY off.",
	[CUPY] = "Do the host's part with CuPy too, or move the array in one piece with "
		 "cupy.cuda.runtime.memPrefetchAsync before each side uses it.",
};
static const char symptom_advice[] = "Mend page-migration first, which accounts for this time too.";
static const char evicted_advice[] =
	"The data does not fit on the card. Work on a part at a time, and finish with each.";

/* What moved without the program asking, in some stretch of time. */
struct moves {
	int64_t busy_ns, until_ns; /* the union of the spans */
	uint64_t in_bytes, out_bytes, evicted_bytes;
};

/* The launches of one kernel with one grid. */
struct shape {
	const struct kernel *kernel;
	uint64_t count, slow_count;
	int64_t least_ns, excess_ns, host_ns;
	int64_t typical_ns; /* the last two, in the representative step */
	int64_t faulting_ns; /* while pages came in */
	struct gpuprof_record example; /* without its attributes */
};

struct card_moves {
	const struct gpuprof_device *device;
	struct moves run, typical;
	struct shape *running;
	struct gpuprof_record launch; /* the latest, which is one of those */
};

struct pass {
	struct kernels *kernels;
	struct loop loop;
	VEC(struct card_moves) cards; /* by device id */
	struct map shapes;
	int64_t until_ns; /* the end of the last command */
	bool recorded; /* there is a migration, of any cause */
};

static bool is_typical(const struct loop *loop, int64_t time_ns)
{
	return time_ns >= loop->typical_start_ns &&
	       time_ns < loop->typical_start_ns + loop->typical_ns;
}

static struct shape *shape_of(struct pass *pass, const struct gpuprof_record *launch)
{
	double blocks = 0;
	const struct kernel *kernel = kernels_find(pass->kernels, launch, &blocks);

	if (!kernel)
		return NULL;

	const double key[] = {kernel->id, blocks};
	struct shape *shape =
		pass->shapes.values.count < MAX_SHAPES
			? map_get(&pass->shapes, key, sizeof(key), sizeof(*shape), NULL)
			: map_find(&pass->shapes, key, sizeof(key));

	if (shape)
		shape->kernel = kernel;
	return shape;
}

static void add_moves(struct moves *moves, const struct gpuprof_record *span, bool evicted)
{
	const int64_t end_ns = span->start_ns + span->duration_ns;
	const bool leaves = strcmp(span->label->category, GPUPROF_CATEGORY_D2H) == 0;

	moves->busy_ns += MAX(end_ns - MAX(span->start_ns, moves->until_ns), 0);
	moves->until_ns = MAX(moves->until_ns, end_ns);
	*(leaves ? &moves->out_bytes : &moves->in_bytes) += span->bytes;
	moves->evicted_bytes += evicted ? span->bytes : 0;
}

static void add_migration(const struct pass *pass, struct card_moves *card,
			  const struct gpuprof_record *span)
{
	const struct gpuprof_attribute *cause =
		record_attribute(span, GPUPROF_MIGRATION_CAUSE, GPUPROF_ATTRIBUTE_TEXT);
	const bool evicted = cause && strcmp(cause->as.text, GPUPROF_MIGRATION_EVICTION) == 0;

	if (cause && strcmp(cause->as.text, GPUPROF_MIGRATION_PREFETCH) == 0)
		return;
	card->device = span->track->device;
	add_moves(&card->run, span, evicted);
	if (is_typical(&pass->loop, span->start_ns))
		add_moves(&card->typical, span, evicted);
	if (card->running && span->start_ns < card->launch.start_ns + card->launch.duration_ns) {
		card->running->faulting_ns += span->duration_ns;
		card->running->example = card->launch;
	}
}

static int read_moves(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct pass *pass = context;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *span = records[i];

		if (span->kind != GPUPROF_SPAN || !span->track->device)
			continue;

		struct card_moves *card = vec_slot(&pass->cards, span->track->device->id);
		struct shape *shape = shape_of(pass, span);

		if (shape) {
			shape->least_ns = shape->count++ ? MIN(shape->least_ns, span->whole_ns)
							 : span->whole_ns;
			card->running = shape;
			card->launch = *span;
		} else if (span->flags & GPUPROF_STATE &&
			   strcmp(span->label->name, GPUPROF_MIGRATION) == 0) {
			pass->recorded = true;
			add_migration(pass, card, span);
		}
	}
	return 0;
}

static int read_suspects(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct pass *pass = context;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *launch = records[i];
		struct shape *shape = shape_of(pass, launch);
		const int64_t idle_ns = MAX(launch->start_ns - pass->until_ns, 0);

		if (gpuprof_is_command(launch))
			pass->until_ns =
				MAX(pass->until_ns, launch->start_ns + launch->duration_ns);
		if (!shape ||
		    launch->duration_ns < MAX(SUSPECT_FACTOR * shape->least_ns, LEAST_COST_NS))
			continue;
		shape->slow_count++;
		shape->excess_ns += launch->duration_ns - shape->least_ns;
		/* The host took the pages in the pause before, and is up to a few times slower at
		 * it. */
		const int64_t host_ns = MIN(idle_ns, SLOWER_HOST * launch->duration_ns);

		shape->host_ns += host_ns;
		if (is_typical(&pass->loop, launch->start_ns))
			shape->typical_ns += launch->duration_ns - shape->least_ns + host_ns;
		shape->example = *launch;
	}
	return 0;
}

/* Takes `text`. The finding stays out unless it matters in the step, or else in the run. */
static void report(const struct pass *pass, const struct gpuprof_analysis *analysis,
		   const struct gpuprof_device *device, const struct shape *shape,
		   struct gpuprof_finding finding, char *text)
{
	const bool in_step =
		finding.step_cost_ns &&
		(double)finding.step_cost_ns >= LEAST_SHARE * (double)pass->loop.typical_ns;
	const bool in_run = (double)finding.cost_ns >=
			    LEAST_SHARE * (double)kernels_active_ns(pass->kernels, device);

	finding.size = sizeof(finding);
	finding.id = ID;
	finding.text = text;
	finding.device = device->name;
	if (shape) {
		finding.name = shape->example.label->name;
		finding.start_ns = shape->example.start_ns;
		finding.duration_ns = shape->example.duration_ns;
		finding.stack = shape->example.stack;
	}
	if (!finding.advice)
		finding.advice = advice[names_framework(pass->kernels, finding.stack)];
	if ((in_step || in_run) && finding.cost_ns >= LEAST_COST_NS)
		analysis->add_finding(analysis, &finding);
	/* Their usual advice would have the host and the GPU fight over the same pages. */
	if (in_step && 2 * finding.step_cost_ns >= pass->loop.typical_ns) {
		analysis->advise(analysis, "host-bound", symptom_advice);
		analysis->advise(analysis, "sync-every-launch", symptom_advice);
	}
	free(text);
}

static void report_recorded(const struct pass *pass, const struct gpuprof_analysis *analysis,
			    const struct card_moves *card)
{
	const struct moves *moves = card->typical.busy_ns ? &card->typical : &card->run;
	const struct shape *worst = NULL;

	vec_each (item, &pass->shapes.values) {
		const struct shape *shape = *item;

		if (shape->kernel->key.device == card->device &&
		    shape->faulting_ns > (worst ? worst->faulting_ns : 0))
			worst = shape;
	}
	report(pass, analysis, card->device, worst,
	       (struct gpuprof_finding){
		       .advice = moves->evicted_bytes > moves->in_bytes / 2 ? evicted_advice : NULL,
		       .cost_ns = card->run.busy_ns,
		       .step_cost_ns = MIN(card->typical.busy_ns, pass->loop.period_ns),
	       },
	       xprintf("Page faults move %s of managed memory to the GPU and %s back in %s, which "
		       "takes %s.%s%s%s",
		       figure_bytes((double)moves->in_bytes).text,
		       figure_bytes((double)moves->out_bytes).text,
		       moves == &card->run ? "the run" : "a step",
		       figure_time((double)moves->busy_ns).text, worst ? " The kernel " : "",
		       worst ? figure_name(worst->example.label->name).text : "",
		       worst ? " waits for them." : ""));
}

static void infer(struct pass *pass, const struct gpuprof_analysis *analysis)
{
	const struct shape *worst = NULL;

	analysis->report->records(analysis->report, 0, INT64_MAX, read_suspects, pass);
	vec_each (item, &pass->shapes.values) {
		const struct shape *shape = *item;

		if (shape->slow_count >= MAX(LEAST_SUSPECTS, shape->count / 2) &&
		    shape->excess_ns > (worst ? worst->excess_ns : 0))
			worst = shape;
	}
	if (!worst)
		return;
	report(pass, analysis, worst->kernel->key.device, worst,
	       (struct gpuprof_finding){.cost_ns = worst->excess_ns + worst->host_ns,
					.step_cost_ns =
						MIN(worst->typical_ns, pass->loop.period_ns)},
	       xprintf("The program has managed memory, and %s of %s equal launches of %s take %s "
		       "where one took %s. They probably wait for pages, as the host does in the "
		       "pause before each; "
		       "this capture has no record of migrations.",
		       figure_count(worst->slow_count).text, figure_count(worst->count).text,
		       figure_name(worst->example.label->name).text,
		       figure_time((double)worst->excess_ns / (double)worst->slow_count +
				   (double)worst->least_ns)
			       .text,
		       figure_time((double)worst->least_ns).text));
}

static bool has_managed_memory(const struct gpuprof_analysis *analysis)
{
	static const char *const signs[] = {GPUPROF_MIGRATION, "managed_allocated",
					    "cudaMallocManaged", "cuMemAllocManaged"};

	for (size_t i = 0; i < analysis->label_count; i++) {
		for (size_t j = 0; j < LENGTH(signs); j++) {
			if (strcmp(analysis->labels[i]->name, signs[j]) == 0)
				return true;
		}
	}
	return false;
}

void page_migration_find(struct kernels *kernels, const struct gpuprof_analysis *analysis)
{
	if (!has_managed_memory(analysis))
		return;

	struct pass pass = {kernels, loop_read(analysis)};
	const struct card_moves *worst = NULL;

	analysis->report->records(analysis->report, 0, INT64_MAX, read_moves, &pass);
	vec_each (card, &pass.cards)
		worst = card->run.busy_ns > (worst ? worst->run.busy_ns : 0) ? card : worst;
	if (worst)
		report_recorded(&pass, analysis, worst);
	else if (!pass.recorded)
		infer(&pass, analysis);
	vec_free(&pass.cards);
	map_free(&pass.shapes);
}
