/* `gpuprof pack`: finishes captures that their own gpuprof could not, and adds summaries. */
#include "base/log.h"
#include "capture/read/salvage.h"
#include "cli/cli.h"
#include "pipeline/range_index.h"
#include "report/job_report.h"

#include <signal.h>

int subcommand_pack(struct context *context)
{
	const struct arguments *arguments = &context->arguments;
	struct report_plan plan = {0};

	if (!arguments->operand_count) {
		log_error("pack needs a capture: gpuprof pack FILE.gpuprof");
		return EXIT_USAGE;
	}
	signal(SIGXFSZ, SIG_IGN);

	const int refusal = report_plan_analysis(&plan, &context->reporting);
	int status = refusal;

	for (size_t i = 0; !refusal && i < arguments->operand_count; i++) {
		if (salvage(arguments->operands[i]) < 0) {
			status = EXIT_FAILURE;
			continue;
		}
		range_index_save(arguments->operands[i], 0);
		job_summarise(&plan, arguments->operands[i], 0);
	}
	report_plan_free(&plan);
	return status;
}
