/* The subcommand `gpuprof printf decode`. */
#ifndef PRINTF_SUBCOMMAND_H
#define PRINTF_SUBCOMMAND_H

#include <gpuprof/plugin.h>

#define DECODE_USAGE "decode [--header 4|8] [--byte-order little|big] BUFFER FORMATS"

int printf_command(const struct gpuprof_host *host, int argc, char **argv);

#endif
