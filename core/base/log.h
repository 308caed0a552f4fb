/* What gpuprof says on stderr. Control characters in a message are shown as '?'. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include <gpuprof/plugin.h>

/* Returns -1, for `return log_error(...)`. */
int log_error(const char *format, ...) GPUPROF_PRINTF(1, 2);
void log_warning(const char *format, ...) GPUPROF_PRINTF(1, 2);
void log_note(const char *format, ...) GPUPROF_PRINTF(1, 2);
_Noreturn void log_fatal(const char *message);
/* For a process that works beside the program: it shows no progress, and repeats no message. */
void log_in_background(void);
/* `prepare`, unless it is NULL, is called before each message. */
void log_before_message(void (*prepare)(void *context), void *context);
void log_set_fatal_status(int status);

/* A line of progress, if stderr is a terminal and the work has gone on for a while. */
void progress_begin(const char *what);
void progress_update(uint64_t done, uint64_t total);
void progress_end(void);

#endif
