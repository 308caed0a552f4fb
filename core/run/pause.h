/* [core] pause_signal: gpuprof takes the signal, since the recorder may have no handler. */
#ifndef RUN_PAUSE_H
#define RUN_PAUSE_H

#include "config/value.h"
#include "spool/layout.h"

/* The signal that the setting names, 0 if it is unset, or -1 after saying why. */
int pause_signal_named(const struct value *setting);
/* From here on, each such signal pauses or resumes the session. */
void pause_listen(int number, struct session *shared);
/* Whether the signal has paused it. A forked child may ask too. */
bool pause_is_on(void);
/* The signal stays harmless. */
void pause_forget(void);

#endif
