/*
 * A thread that sweeps until no command is held, for a program that has released its objects and
 * may now only wait for a destructor callback. A callback of ours would not do: NVIDIA's runtime
 * crashes if a context's last reference goes on its callback thread.
 */
#ifndef PROBE_POLLER_H
#define PROBE_POLLER_H

#pragma GCC visibility push(hidden)

/* Does nothing if no command is held, or the thread is running. */
void poller_start(void);
/* After a command is held. A slower such thread finds the one that a stuck program waits for. */
void poller_watch(void);
/* For exit: once it returns, the threads make no more calls. */
void poller_stop(void);
void poller_after_fork(void);

#pragma GCC visibility pop

#endif
