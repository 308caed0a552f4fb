/*
 * A backend makes records: with a probe inside the program, a sampler beside it, or both.
 * Callbacks are optional, and return 0 or what host->fail returned.
 */
#ifndef GPUPROF_BACKEND_H
#define GPUPROF_BACKEND_H

#include <gpuprof/plugin.h>
#include <gpuprof/record.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

struct gpuprof_recorder;

/* The environment that the program will start with. */
struct gpuprof_launch {
	uint32_t size;
	/*
	 * A path to `file`, which is in the plugin's folder, free of spaces and colons so that it
	 * can stand in a list. NULL if the file is missing; host->fail has then been called.
	 */
	const char *(*locate)(const struct gpuprof_launch *launch, const char *file);
	void (*preload)(const struct gpuprof_launch *launch, const char *path);
	void (*set)(const struct gpuprof_launch *launch, const char *name, const char *value);
	/* Adds to the end of a list joined by ':', keeping what the user had in it. */
	void (*append)(const struct gpuprof_launch *launch, const char *name, const char *value);
	/* Since ABI 1.2. Is it under --paused, --delay, --duration or --budget? */
	bool has_gaps;
};

/* What a sampler works with. It has a process to itself. */
struct gpuprof_sampling {
	uint32_t size;
	int32_t pid; /* the root of the profiled process tree; 0 under `record` without -p */
	const struct gpuprof_recorder *recorder;
	/*
	 * Sleeps. Returns false, early, when the run is over: take a last sample and return.
	 * The program is held back until the first call, so set up before it.
	 */
	bool (*wait)(const struct gpuprof_sampling *sampling, int64_t ns);
	/*
	 * Since ABI 1.2. While the run is paused, what a sampler writes is dropped, unless it ended
	 * before the pause. One that has no buffer to drain should then call `rest` in place of
	 * `wait`, and skip its work. That sleeps until the run resumes, for a quarter of a second
	 * at most, and returns as `wait` does. `paused` also holds under --paused until the first
	 * resume, but that drops nothing.
	 */
	bool (*paused)(const struct gpuprof_sampling *sampling);
	bool (*rest)(const struct gpuprof_sampling *sampling);
};

/* If it cannot run, that is a warning even where its backend was asked for by name. */
#define GPUPROF_SAMPLER_OPTIONAL 1U

/* Since ABI 1.2. One of several samplers of a backend. */
struct gpuprof_sampler {
	uint32_t size;
	uint32_t flags;
	const char *name; /* for messages, which put the backend's before it */
	/* Called in gpuprof, like `check`. Without it, the sampler is always started. */
	bool (*wanted)(const struct gpuprof_host *host);
	int (*sample)(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling);
};

enum gpuprof_verdict {
	GPUPROF_VERDICT_OK = 0,
	GPUPROF_VERDICT_NOTE = 1, /* limits what can be measured */
	GPUPROF_VERDICT_PROBLEM = 2, /* makes `gpuprof doctor` fail */
};

/* Where `list devices` and `doctor` collect answers. */
struct gpuprof_survey {
	uint32_t size;
	/* `selector` is what a user would put in the INI file to choose it. */
	void (*device)(const struct gpuprof_survey *survey, const char *selector, const char *name,
		       const char *details);
	void (*finding)(const struct gpuprof_survey *survey, uint32_t verdict, const char *format,
			...) GPUPROF_PRINTF(3, 4);
};

/* The backend changes what the program does, so `backends = auto` leaves it out. */
#define GPUPROF_BACKEND_INTRUSIVE 1U
/*
 * Since ABI 1.1. The backend keeps within --budget, and tells the recorder what it spends.
 * If the probe of any other traces the program, the report says that it did not.
 */
#define GPUPROF_BACKEND_BUDGET 2U

typedef void (*gpuprof_location_fn)(void *context, const struct gpuprof_location *location);

struct gpuprof_backend {
	uint32_t size;
	uint32_t flags;
	int32_t order; /* lower is prepared first, and so is nearer to the program */
	const char *needs; /* the name of a backend that this one builds on */

	/* Can it run here? Called at every start: be quick, and start no GPU runtime. */
	int (*check)(const struct gpuprof_host *host);
	/*
	 * Puts the probe into the program's environment. Leaves no thread or child behind. A
	 * failure stops the run. But -ENODEV, for a setting whose device is absent, is only a note
	 * unless the user named the backend: the run goes on with what has been prepared.
	 */
	int (*prepare)(const struct gpuprof_host *host, const struct gpuprof_launch *launch);

	/* These three each run in a child process, and may start a runtime. */
	int (*sample)(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling);
	int (*list_devices)(const struct gpuprof_host *host, const struct gpuprof_survey *survey);
	int (*doctor)(const struct gpuprof_host *host, const struct gpuprof_survey *survey);

	/* `gpuprof NAME VERB ARG...`, with VERB in argv[0]. Returns the exit status. */
	int (*command)(const struct gpuprof_host *host, int argc, char **argv);
	const char *command_help; /* a line for each verb */

	/*
	 * Since ABI 1.2. Samplers beside `sample`, each in a process of its own, so that none waits
	 * for another or dies with it. One that cannot run stops a run only if none of the
	 * backend's others runs. The list ends with NULL.
	 */
	const struct gpuprof_sampler *const *samplers;
	/*
	 * Since ABI 1.2. Makes this the backend that takes stacks, which [core] stacks chooses, and
	 * not [core] backends. Called in gpuprof for each location that was recorded. It gives
	 * `each` all that it can find out, once for each inlined call, innermost first.
	 */
	void (*resolve)(const struct gpuprof_host *host, const struct gpuprof_location *recorded,
			gpuprof_location_fn each, void *context);
};

#ifdef __cplusplus
}
#endif

#endif
