/* gpuprof's side of --budget: its value, and the facts from which a report estimates the cost. */
#ifndef RUN_BUDGET_H
#define RUN_BUDGET_H

#include "loader/registry.h"
#include "spool/layout.h"

/* The setting in parts per million, 0 if it is unset, or -1 after saying why. */
int32_t budget_parse(const struct value *setting);
/* Gives the recorder the budget, and what a record costs on this machine. */
void budget_apply(struct session *session, int32_t ppm);
void budget_describe_start(byte_vec *facts, const struct session *session,
			   const plugin_vec *probed);
void budget_describe_end(byte_vec *facts, const struct session *session);

#endif
