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
	const char *frugal; /* what fits on Turing in its place */
	const char *substitute; /* the alias of what `default` takes where there is neither */
	bool extra; /* on Turing it needs a pass of its own */
	bool rare; /* few kernels need it, so it is the first to go if there is no room */
	bool quiet; /* many chips or releases lack it, so that is not noted */
} presets[] = {
	{"sm_active", "sm__cycles_active" OF_PEAK},
	{"tensor_active", "sm__pipe_tensor_cycles_active_realtime" OF_PEAK,
	 "sm__pipe_tensor_cycles_active" OF_PEAK, .extra = true},
	{"dram_read", "dram__bytes_read.sum", "dram__bytes_op_read.sum",
	 .substitute = "dram_read_share"},
	{"dram_write", "dram__bytes_write.sum", "dram__bytes_op_write.sum",
	 .substitute = "dram_write_share"},
	{"pcie_read", "pcie__read_bytes.sum"},
	{"pcie_write", "pcie__write_bytes.sum"},
	{"sm_issue", "sm__inst_executed_realtime" OF_PEAK, "sm__inst_executed" OF_PEAK},
	{"l1_throughput", "l1tex__data_pipe_lsu_wavefronts" OF_PEAK},
	{"l2_throughput", "lts__t_sectors" OF_PEAK, .quiet = true},
	{"fp64_active", "TPC.TriageCompute.sm__pipe_fp64_cycles_active_realtime" OF_PEAK,
	 "sm__pipe_fp64_cycles_active" OF_PEAK, .rare = true, .quiet = true},
	{"sfu_active", "sm__inst_executed_pipe_xu_realtime" OF_PEAK, .rare = true, .quiet = true},
};

/* CUPTI has DRAM's bytes only from CUDA 12.9. */
static const struct preset substitutes[] = {
	{"dram_read_share", "dram__read_throughput" OF_PEAK,
	 .frugal = "dramc__read_throughput" OF_PEAK},
	{"dram_write_share", "dram__write_throughput" OF_PEAK,
	 .frugal = "dramc__write_throughput" OF_PEAK},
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

static bool ends_in(const char *name, const char *pattern)
{
	const char *ending = strrchr(name, '.');

	return ending && fnmatch(pattern, ending + 1, FNM_EXTMATCH) == 0;
}

/*
 * Amounts become rates, so that they do not depend on the period. The rest goes by the name too:
 * from CUDA 13.1, `dimension` is that of what is counted, whatever the ending makes of it.
 */
static struct shown show_as(const char *alias, const char *name, const char *dimension)
{
	struct shown shown = {alias, .per_second = ends_in(name, "@(sum|avg|min|max)")};
	const int counted = (int)strcspn(dimension, "/");
	const bool rate = ends_in(name, "per_second");
	const char *whole = NULL, *per = rate ? "/second" : NULL;

	if (ends_in(name, "@(per_cycle_*|peak_sustained|peak_burst)"))
		per = "/cycle";
	if (ends_in(name, "pct*") || strcmp(dimension, "percent") == 0)
		whole = "%";
	else if ((shown.per_second || rate) &&
		 fnmatch("byte?(/second)", dimension, FNM_EXTMATCH) == 0)
		whole = "B/s";
	else if (shown.per_second)
		whole = "1/s";
	else if (!per)
		whole = dimension;
	else if (!rate && fnmatch("?(*cycle)", dimension, FNM_EXTMATCH) == 0 && !dimension[counted])
		whole = "";
	if (whole)
		snprintf(shown.unit, sizeof(shown.unit), "%s", whole);
	else
		snprintf(shown.unit, sizeof(shown.unit), "%.*s%s", counted, dimension, per);
	shown.per_second &= *shown.unit != '%';
	return shown;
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

static bool add_preset(const struct chip *chip, struct metrics *metrics,
		       const struct preset *preset)
{
	if (metrics->thrift == THRIFT_TURING && preset->frugal)
		return add(chip, metrics, preset->alias, preset->frugal);
	return add(chip, metrics, preset->alias, preset->name) ||
	       (preset->other && add(chip, metrics, preset->alias, preset->other));
}

static bool add_word(const struct chip *chip, struct metrics *metrics, const char *word)
{
	for (size_t i = 0; i < LENGTH(presets) + LENGTH(substitutes); i++) {
		const struct preset *preset =
			i < LENGTH(presets) ? &presets[i] : &substitutes[i - LENGTH(presets)];

		if (strcasecmp(word, preset->alias) == 0)
			return add_preset(chip, metrics, preset);
	}
	return add(chip, metrics, word, word);
}

static void note_lack(struct metrics *metrics, const char *alias, const char *cause,
		      const char *detail)
{
	const size_t used = strlen(metrics->note);

	snprintf(metrics->note + used, sizeof(metrics->note) - used, "%s%s %s%s", used ? "; " : "",
		 alias, cause, detail);
}

static bool add_default(const struct chip *chip, struct metrics *metrics)
{
	for (const struct preset *preset = presets; preset < presets + LENGTH(presets); preset++) {
		if (metrics->thrift == THRIFT_TURING && preset->extra)
			note_lack(metrics, preset->alias, "would need a second pass", "");
		else if ((metrics->thrift && preset->rare) || add_preset(chip, metrics, preset) ||
			 preset->quiet)
			continue;
		else if (preset->substitute && add_word(chip, metrics, preset->substitute))
			note_lack(metrics, preset->alias, "needs CUPTI 12.9, and gives way to ",
				  preset->substitute);
		else
			note_lack(metrics, preset->alias, "is not known for this chip", "");
	}
	metrics->has_default = true;
	return metrics->count > 0;
}

bool metrics_wanted(const struct gpuprof_host *host)
{
	const char *names = host->text(host, "counters");

	return names && strcasecmp(names, "none") != 0 && strcasecmp(names, "no") != 0;
}

int metrics_choose(const struct gpuprof_host *host, const struct chip *chip,
		   struct metrics *metrics)
{
	const char *origin = host->origin(host, "counters");
	char *rest = metrics->words =
		strdup(metrics_wanted(host) ? host->text(host, "counters") : "default");

	if (!rest)
		return -ENOMEM;
	for (const char *word; (word = strsep(&rest, ", \t"));) {
		if (*word && !(strcasecmp(word, "default") == 0 ? add_default(chip, metrics)
								: add_word(chip, metrics, word)))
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
