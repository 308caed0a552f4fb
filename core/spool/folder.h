/* The spool's folder, as any command finds it. Plugins may keep files of their own in it. */
#ifndef SPOOL_FOLDER_H
#define SPOOL_FOLDER_H

#include "spool/layout.h"

#define SPOOL_FOLDER_PREFIX "gpuprof-"

/* Reads the members up to `switches`. Returns 0, or -errno: -ESRCH if it is another run's. */
int spool_folder_read_session(const char *folder, uint64_t run_id, struct session *session);
/* Returns 0 or -errno. What a kill leaves of it, spool_folder_remove_if_own accepts. */
int spool_folder_remove(const char *folder);
/* For a folder that a capture names: it has to prove to be that run's, or to hold nothing. */
int spool_folder_remove_if_own(const char *folder, uint64_t run_id);
/* Removes the link of a process that is gone, once its spool is. */
void spool_folder_tidy_link(const char *folder, int32_t pid);

#endif
