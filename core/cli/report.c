/* `gpuprof report`. */
#include "report/report.h"
#include "base/log.h"
#include "cli/cli.h"

#include <signal.h>
#include <unistd.h>

int subcommand_report(struct context *context)
{
	const struct arguments *arguments = &context->arguments;
	struct report_plan plan = {0};

	if (!arguments->operand_count) {
		log_error("report needs a capture: gpuprof report FILE.gpuprof");
		return EXIT_USAGE;
	}
	signal(SIGXFSZ, SIG_IGN);
	registry_warn_of_failures(&context->plugins);

	int status = report_plan(&plan, &context->reporting, arguments->operands,
				 arguments->operand_count);

	if (!status &&
	    report_write(&plan, arguments->operands, arguments->operand_count, STDOUT_FILENO) < 0)
		status = EXIT_FAILURE;
	report_plan_free(&plan);
	return status;
}
