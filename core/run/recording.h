/* Runs a program under the backends, or their samplers alone, and writes the capture. */
#ifndef RUN_RECORDING_H
#define RUN_RECORDING_H

#include "capture/write/retention.h"
#include "loader/registry.h"
#include "run/companion.h"
#include "run/schedule.h"

#include <sys/types.h>

/* As in env(1). */
enum {
	EXIT_OWN_FAILURE = 125,
	EXIT_CANNOT_EXECUTE = 126,
	EXIT_NOT_FOUND = 127,
};

#define DESCENDANTS_WARNING \
	"descendants of the program are still running, and are no longer recorded"

struct recording_plan {
	char *const *command; /* NULL for the samplers alone */
	const char *capture_path, *recorder;
	const plugin_vec *plugins; /* all that are installed */
	const plugin_vec *backends;
	const char *const *report_paths; /* ends with NULL; may be NULL */
	const char *stacks; /* the setting, for the probe that takes them; may be NULL */
	bool paused;
	struct retention_limits limits;
	int pause_signal; /* 0 for none */
	int32_t budget_ppm; /* 0 for none */
	struct schedule_times times; /* without a command, the duration ends the recording */
	pid_t pid; /* and so does the end of this process; 0 for none */
	struct companion *companions; /* a list; they are told once the program runs */
};

struct recording_result {
	bool ran; /* and so there is a wait status */
	char *capture_path; /* where it is in the end, or NULL if nowhere; the caller frees it */
	bool descendants; /* some outlive the program */
	int wait_status;
	int failure; /* 0, or one of the exit statuses above; the cause has been said */
};

/* From the section [core]. */
struct retention_limits recording_limits_of(const struct section *core);
struct recording_result recording_run(const struct recording_plan *plan);

#endif
