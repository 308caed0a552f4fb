/* Opens a capture again and again while it is written, at a cost that does not grow with it. */
#ifndef CAPTURE_READ_FOLLOWER_H
#define CAPTURE_READ_FOLLOWER_H

#include "capture/read/source.h"

struct follower {
	char *path;
	int fd; /* stays on the capture if that is removed; may be -1 */
	char *id; /* of the run */
	bool trimmed; /* keep_last bounds its blocks, and moves them */
	struct block_list known;
};

void follower_start(struct follower *follower, const char *path, bool trimmed);
/* All that has been recorded by now, less what was forgotten. NULL after saying why. */
struct source *follower_open(struct follower *follower);
/* Later sources need not have what this one has from before `ns`, on the capture's clock. */
void follower_forget(struct follower *follower, const struct source *source, int64_t ns);
void follower_free(struct follower *follower);

#endif
