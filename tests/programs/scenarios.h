/* The scenarios of the `workload` program. Each gets the words after its name, ended by NULL. */
#ifndef TESTS_SCENARIOS_H
#define TESTS_SCENARIOS_H

#include "rig.h"

void scenario_awkward(char **words);
void scenario_commands(char **words);
void scenario_command_buffers(char **words);
void scenario_printing_buffer(char **words);
void scenario_unified_memory(char **words);
void scenario_unseen(char **words);
void scenario_crash(char **words);
void scenario_stuck(char **words);

/* Also the entry point when the program is built as a module. */
__attribute__((visibility("default"))) int workload_main(char **words);

#endif
