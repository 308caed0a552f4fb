/* Keeps the findings in their order, and makes their table. */
#include "analysis/findings/findings.h"

#include "host/places.h"
#include "host/text.h"

struct entry {
	struct gpuprof_finding finding;
	bool explained; /* by another, which has the better advice */
};

struct findings {
	struct evidence evidence;
	VEC(struct entry) found;
	string_vec texts;
};

static struct findings *findings_of(const struct analysis *analysis)
{
	return analysis_state(analysis, &finding_analyser);
}

const struct evidence *findings_evidence(const struct analysis *analysis)
{
	return &findings_of(analysis)->evidence;
}

const char *findings_keep(const struct analysis *analysis, char *text)
{
	strings_add(&findings_of(analysis)->texts, text);
	return text;
}

/* Beside a hang, the speed of the steps before it matters little. */
static bool ranks_before(const struct gpuprof_finding *a, const struct gpuprof_finding *b)
{
	const int hang = COMPARE(strcmp(a->id, "hang") == 0, strcmp(b->id, "hang") == 0);

	if (hang)
		return hang > 0;
	return a->step_cost_ns != b->step_cost_ns ? a->step_cost_ns > b->step_cost_ns
						  : a->cost_ns > b->cost_ns;
}

static bool explains(const struct gpuprof_finding *cause, const struct gpuprof_finding *symptom)
{
	return cause->explains && text_find(symptom->id, cause->explains) >= 0;
}

void findings_add(const struct analysis *analysis, const struct gpuprof_finding *finding)
{
	struct findings *findings = findings_of(analysis);
	struct entry added = {*finding};

	vec_each (other, &findings->found) {
		other->explained |= explains(finding, &other->finding);
		added.explained |= explains(&other->finding, finding);
	}

	struct entry *place = vec_add(&findings->found);

	for (; place > findings->found.at && ranks_before(finding, &place[-1].finding); place--)
		*place = place[-1];
	*place = added;
}

void findings_advise(const struct analysis *analysis, const char *id, const char *advice)
{
	vec_each (entry, &findings_of(analysis)->found) {
		if (strcmp(entry->finding.id, id) == 0)
			entry->finding.advice = advice;
	}
}

static void follow(void *state, const struct activity *activity)
{
	evidence_add(&((struct findings *)state)->evidence, activity);
}

static void finish(const struct analysis *analysis, void *state)
{
	evidence_finish(&((struct findings *)state)->evidence);
}

static const struct gpuprof_column columns[] = {
	{"id", GPUPROF_TYPE_TEXT},
	{"text", GPUPROF_TYPE_TEXT},
	{"cost_ns", GPUPROF_TYPE_NS},
	{"advice", GPUPROF_TYPE_TEXT},
	{"start_ns", GPUPROF_TYPE_NS},
	{"duration_ns", GPUPROF_TYPE_NS},
	{"name", GPUPROF_TYPE_TEXT},
	{"device", GPUPROF_TYPE_TEXT},
	{"file", GPUPROF_TYPE_TEXT},
	{"line", GPUPROF_TYPE_INTEGER},
	{"function", GPUPROF_TYPE_TEXT},
	{"place", GPUPROF_TYPE_TEXT},
	{"source", GPUPROF_TYPE_TEXT},
	{"step_cost_ns", GPUPROF_TYPE_NS},
	{"predicted_period_ns", GPUPROF_TYPE_NS},
	{"situation", GPUPROF_TYPE_TEXT},
};

static int rows(const struct analysis *analysis, void *state, gpuprof_row_fn each, void *context)
{
	const struct findings *findings = state;
	int status = 0;

	for (size_t i = 0; i < findings->found.count && !status; i++) {
		const struct gpuprof_finding *found = &findings->found.at[i].finding;

		if (findings->found.at[i].explained)
			continue;

		const struct gpuprof_location site =
			found->stack ? *found->stack->site : (struct gpuprof_location){0};
		char *place = found->stack ? location_place(&site) : NULL;
		const struct gpuprof_cell cells[LENGTH(columns)] = {
			cell_text(found->id),
			cell_text(found->text),
			cell_if(found->cost_ns > 0, (uint64_t)found->cost_ns),
			cell_text(found->advice),
			cell_if(found->name, (uint64_t)found->start_ns),
			cell_if(found->name, (uint64_t)found->duration_ns),
			cell_text(found->name),
			cell_text(found->device),
			cell_text(site.file),
			cell_if(site.line, site.line),
			cell_text(site.function),
			cell_text(place),
			cell_text(site.text),
			cell_if(found->step_cost_ns > 0, (uint64_t)found->step_cost_ns),
			cell_if(found->predicted_period_ns > 0,
				(uint64_t)found->predicted_period_ns),
			cell_text(found->situation),
		};

		status = each(context, cells);
		free(place);
	}
	return status;
}

static void release(void *state)
{
	struct findings *findings = state;

	strings_free(&findings->texts);
	vec_free(&findings->found);
	evidence_free(&findings->evidence);
}

static const struct table tables[] = {TABLE("findings", "Findings", 0, columns, rows)};

const struct analyser finding_analyser = {
	sizeof(struct findings), .follow = follow, .finish = finish,
	.free = release,	 TABLES(tables),
};
