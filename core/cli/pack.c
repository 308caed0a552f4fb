/* `gpuprof pack`: finishes captures that their own gpuprof could not. */
#include "base/log.h"
#include "capture/read/salvage.h"
#include "cli/cli.h"
#include "pipeline/range_index.h"

#include <signal.h>

int subcommand_pack(struct context *context)
{
	const struct arguments *arguments = &context->arguments;
	int status = 0;

	if (!arguments->operand_count) {
		log_error("pack needs a capture: gpuprof pack FILE.gpuprof");
		return EXIT_USAGE;
	}
	signal(SIGXFSZ, SIG_IGN);
	for (size_t i = 0; i < arguments->operand_count; i++) {
		if (salvage(arguments->operands[i]) < 0)
			status = EXIT_FAILURE;
		else
			range_index_save(arguments->operands[i], 0);
	}
	return status;
}
