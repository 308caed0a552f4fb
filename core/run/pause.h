/* Pausing a whole run: by `ctl`, --delay, --duration, or [core] pause_signal. */
#ifndef RUN_PAUSE_H
#define RUN_PAUSE_H

#include "config/value.h"
#include "run/session.h"

enum pause_switch {
	SWITCH_PAUSE,
	SWITCH_RESUME,
	SWITCH_TOGGLE,
};

/*
 * The one way to change `switches`, for any process or signal handler. It notes the time in the
 * spool's folder, and wakes the samplers and the schedule. False if the session was in that state
 * already.
 */
bool pause_switch(struct session *session, const char *folder, enum pause_switch wanted);
/* Whether a switch has paused it. --paused alone has not. */
bool pause_is_on(const struct session *session);
/* Whether a switch has paused it, or it started paused and no process has resumed yet. */
bool pause_lets_samplers_rest(const struct session *session);
/* If samplers may rest, sleeps while `sampler_bell` is `heard`, for `ns` at most. */
void pause_sleep(struct session *session, uint32_t heard, int64_t ns);

/* The signal that the setting names, 0 if it is unset, or -1 after saying why. */
int pause_signal_named(const struct value *setting);
/* From here on, each such signal is a switch. gpuprof takes it: the recorder has no handler. */
void pause_listen(int number, const struct spool_folder *spool);
/* The signal stays harmless. */
void pause_forget(void);

#endif
