/* gpuprof's side of the spool folder; see spool/layout.h. */
#ifndef RUN_SESSION_H
#define RUN_SESSION_H

#include "loader/registry.h"
#include "spool/layout.h"

struct spool_folder {
	char *path;
	const char *parent; /* as the user gave it */
	uint64_t run_id;
	bool made;
	struct session *session;
	size_t size;
};

/* Chooses a private folder in `parent`, and then makes it. Both return 0, or -1 after saying why.
 */
int spool_folder_name(struct spool_folder *folder, const char *parent);
int spool_folder_create(struct spool_folder *folder, const plugin_vec *backends, const char *stacks,
			bool paused);
/* Sleeps until the bell differs from `heard`, for `ns` or a fraction of a second at most. */
void session_wait(struct session *session, uint32_t heard, int64_t ns);
void spool_folder_close(struct spool_folder *folder, bool keep);

#endif
