/* A recording in progress, and the facts that its capture gives of it. */
#ifndef RUN_DESCRIPTION_H
#define RUN_DESCRIPTION_H

#include "host/map.h"
#include "run/capture_file.h"
#include "run/environment.h"
#include "run/program.h"
#include "run/recording.h"
#include "run/samplers.h"
#include "run/session.h"
#include "run/stop_condition.h"

struct recording {
	const struct recording_plan *plan;
	char *executable;
	struct spool_folder spool;
	struct environment environment;
	struct capture_file file;
	struct program program;
	struct stop_condition stop;
	struct schedule schedule;
	struct samplers samplers;
	struct writer *writer;
	byte_vec facts;
	int64_t end_ns;
	bool descendants, keeps_spool;
};

/* The first two set recording->facts, and the last adds to them. `pids` recorded something. */
void describe_set_up(struct recording *recording);
void describe_run(struct recording *recording);
void describe_ending(struct recording *recording, const struct map *pids);
/* Adds the part of the ending that the session tells, for a dump. */
void describe_session(byte_vec *facts, const struct session *session);
/* Adds what others need to find the run and to steer it; see running.h. */
void describe_running(const struct recording *recording, byte_vec *facts);

#endif
