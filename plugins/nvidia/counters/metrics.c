/* The default hardware counters, and the parsing of a user's list. */
#include "metrics.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define OF_PEAK ".avg.pct_of_peak_sustained_elapsed"

static const struct preset {
	const char *alias, *name;
	const char *other; /* how some chips spell it */
} presets[] = {
	{"sm_active", "sm__cycles_active" OF_PEAK, NULL},
	{"tensor_active", "sm__pipe_tensor_cycles_active_realtime" OF_PEAK,
	 "sm__pipe_tensor_cycles_active" OF_PEAK},
	{"dram_read", "dram__bytes_read.sum", "dram__bytes_op_read.sum"},
	{"dram_write", "dram__bytes_write.sum", "dram__bytes_op_write.sum"},
	{"pcie_read", "pcie__read_bytes.sum", NULL},
	{"pcie_write", "pcie__write_bytes.sum", NULL},
};

/* NULL if the chip has no such metric. */
static const char *unit_of(const struct chip *chip, const char *name)
{
	PARAMETERS(Profiler_Host_GetMetricProperties, about, .pHostObject = chip->metrics,
		   .pMetricName = name);

	if (profiler.cuptiProfilerHostGetMetricProperties(&about))
		return NULL;
	return about.pDimUnit ? about.pDimUnit : "";
}

/* Amounts become rates, so that they do not depend on the period. */
static struct shown show_as(const char *alias, const char *name, const char *unit)
{
	const bool amount = fnmatch("*.@(sum|avg|min|max)", name, FNM_EXTMATCH) == 0;

	if (strcmp(unit, "percent") == 0)
		return (struct shown){alias, "%", false};
	if (strcmp(unit, amount ? "byte" : "byte/second") == 0)
		return (struct shown){alias, "B/s", amount};
	return (struct shown){alias, amount ? "1/s" : unit, amount};
}

static bool add(const struct chip *chip, struct metrics *metrics, const char *alias,
		const char *name)
{
	const char *unit = unit_of(chip, name);

	for (size_t i = 0; i < metrics->count; i++) {
		if (strcmp(metrics->shown[i].name, alias) == 0)
			return true;
	}
	if (!unit || metrics->count == MAX_METRICS)
		return false;
	metrics->names[metrics->count] = name;
	metrics->shown[metrics->count++] = show_as(alias, name, unit);
	return true;
}

static bool add_word(const struct chip *chip, struct metrics *metrics, const char *word)
{
	const bool all = strcasecmp(word, "default") == 0;
	bool any = false;

	for (const struct preset *preset = presets; preset < presets + LENGTH(presets); preset++) {
		if (all || strcasecmp(word, preset->alias) == 0)
			any |= add(chip, metrics, preset->alias, preset->name) ||
			       (preset->other && add(chip, metrics, preset->alias, preset->other));
	}
	return any || add(chip, metrics, word, word);
}

int metrics_choose(const struct gpuprof_host *host, const struct chip *chip,
		   struct metrics *metrics)
{
	const char *origin = host->origin(host, "counters");
	char *rest = metrics->words = strdup(host->text(host, "counters"));

	if (!rest)
		return -ENOMEM;
	for (const char *word; (word = strsep(&rest, ", \t"));) {
		if (*word && !add_word(chip, metrics, word))
			return host->fail(host, EINVAL,
					  "%s: %s cannot sample '%s'; see gpuprof nvidia metrics",
					  origin, chip->card.name, word);
	}

	/* In one call: each would start a pass of its own. */
	PARAMETERS(Profiler_Host_ConfigAddMetrics, all, .pHostObject = chip->metrics,
		   .ppMetricNames = metrics->names, .numMetrics = metrics->count);

	if (!metrics->count || profiler.cuptiProfilerHostConfigAddMetrics(&all))
		return host->fail(host, EINVAL,
				  "%s: give whole metrics, each with an ending such as .sum; "
				  "gpuprof nvidia metrics NAME shows them",
				  origin);
	return 0;
}

static void print_metric(const struct chip *chip, const char *name, CUpti_MetricType type,
			 bool whole)
{
	PARAMETERS(Profiler_Host_GetMetricProperties, about, .pHostObject = chip->metrics,
		   .pMetricName = name);
	PARAMETERS(Profiler_Host_GetSubMetrics, forms, .pHostObject = chip->metrics,
		   .metricType = type, .pMetricName = name);
	const bool described = !profiler.cuptiProfilerHostGetMetricProperties(&about);

	printf("%-56s %s\n", name, described && about.pDescription ? about.pDescription : "");
	if (!whole || profiler.cuptiProfilerHostGetSubMetrics(&forms))
		return;
	for (size_t i = 0; i < forms.numOfSubmetrics; i++)
		printf("  %s%s\n", name, forms.ppSubMetrics[i]);
}

int metrics_print(const struct gpuprof_host *host, const struct chip *chip, const char *glob)
{
	size_t printed = 0;

	if (!glob) {
		printf("%s (%s). `counters = default` is:", chip->card.name, chip->name);
		for (size_t i = 0; i < LENGTH(presets); i++)
			printf(" %s", presets[i].alias);
		puts("\nThe names below need an ending, such as .sum; give a GLOB to see them.\n");
	}
	for (CUpti_MetricType type = 0; type < CUPTI_METRIC_TYPE__COUNT; type++) {
		PARAMETERS(Profiler_Host_GetBaseMetrics, all, .pHostObject = chip->metrics,
			   .metricType = type);
		const int status =
			profiler_check(host, chip, profiler.cuptiProfilerHostGetBaseMetrics(&all));

		if (status)
			return status;
		for (size_t i = 0; i < all.numMetrics; i++) {
			if (glob && fnmatch(glob, all.ppMetricNames[i], 0) != 0)
				continue;
			print_metric(chip, all.ppMetricNames[i], type, glob != NULL);
			printed++;
		}
	}
	return printed || !glob ? 0 : host->fail(host, ENOENT, "no metric matches '%s'", glob);
}
