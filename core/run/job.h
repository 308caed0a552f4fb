/* The cluster job that this process is a rank of, as its launcher's variables tell. */
#ifndef RUN_JOB_H
#define RUN_JOB_H

#include <stdbool.h>
#include <stdint.h>

struct job {
	int32_t rank; /* -1 outside a job */
	int32_t size; /* 0 if the launcher does not say */
	uint32_t launcher; /* enum launcher */
	bool alone_on_host;
	const char *folder; /* where it was started; NULL if the launcher does not say */
	char id[64]; /* the same for all ranks, and fit for a file's name; may be empty */
};

struct job job_find(void);

/* A launcher that does not give the size may have started others too. */
static inline bool job_has_peers(const struct job *job)
{
	return job->rank >= 0 && job->size != 1;
}

#endif
