/* Runs a function before a signal ends the process. There is one rescue at a time. */
#ifndef PCOUNTER_RESCUE_H
#define PCOUNTER_RESCUE_H

/* `rescue` runs in a signal handler, on any thread. Ignored and handled signals stay so. */
void rescue_arm(void (*rescue)(void *context), void *context);
void rescue_disarm(void);

#endif
