/* Naming and creating the file that a run writes. */
#ifndef RUN_CAPTURE_FILE_H
#define RUN_CAPTURE_FILE_H

#include <stdbool.h>
#include <stdint.h>

struct capture_file {
	char *path;
	char *old_path; /* where an earlier capture goes, if there is one */
	char *older_path; /* where the file that had that name waits, if there was one */
	bool moved;
	int fd;
};

/* The caller frees it. */
char *host_name(void);

/* Expands %p, %h, %r, %t, %u and %%, and keeps any other percent sign. The caller frees it. */
char *name_expand(const char *pattern);
/* The same, but another percent sign gives NULL after saying why. NULL gives a fresh name. */
char *capture_name(const char *pattern, const char *program);
/* Returns 0, or -1 after saying why. */
int capture_file_create(struct capture_file *file, const char *path);
/*
 * Puts it back if the program has removed it, as `make clean` might; or else at `refuge`, which
 * becomes its path. Returns 0, or -1 after saying why.
 */
int capture_file_restore(struct capture_file *file, const char *refuge);
/* For a run that has started: drops the file that an earlier capture has replaced. */
void capture_file_commit(const struct capture_file *file);
/* For a run that never started: leaves things as they were. */
void capture_file_undo(const struct capture_file *file);
void capture_file_close(struct capture_file *file);

#endif
