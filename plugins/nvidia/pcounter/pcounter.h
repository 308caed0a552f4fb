/* The counter unit of NV40 to GT21x cards, as a source of the NVIDIA backend. */
#ifndef PCOUNTER_H
#define PCOUNTER_H

#include "../source.h"

extern const struct source pcounter_source;

/* clang-format off */
#define PCOUNTER_OPTIONS \
	{"pcounter", GPUPROF_OPTION_TEXT, NULL, \
	 "the PCI address of a driverless NV40 to GT21x card, to sample its counter unit", NULL}, \
	{"pcounter_signals", GPUPROF_OPTION_TEXT, NULL, \
	 "names, globs or DOMAIN:NUMBER; unset is the first four known of each domain", NULL}, \
	{"pcounter_files", GPUPROF_OPTION_PATHS, NULL, \
	 "signal files, such as `gpuprof nvidia discover` writes", NULL}, \
	{"pcounter_period", GPUPROF_OPTION_TIME, "10ms", \
	 "between two samples of the counter unit", NULL},
/* clang-format on */

#define PCOUNTER_VERBS \
	"discover [-o FILE] [--repeats N] [--no-bar1] PCI-ADDRESS\n" \
	"poll PCI-ADDRESS\n"

#endif
