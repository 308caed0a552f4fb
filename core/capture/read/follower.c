/* Remembers which of a growing capture's blocks still matter, so that only new ones are scanned. */
#include "capture/read/follower.h"

#include "base/log.h"
#include "capture/format/facts.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_TRIES 3

void follower_start(struct follower *follower, const char *path, bool trimmed)
{
	*follower = (struct follower){.path = xstrdup(path), .trimmed = trimmed};
	follower->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool is_replaced(const struct follower *follower)
{
	struct stat held, named;

	return follower->trimmed && stat(follower->path, &named) == 0 &&
	       fstat(follower->fd, &held) == 0 && held.st_ino != named.st_ino;
}

static struct source *open_once(struct follower *follower)
{
	if (follower->fd < 0 || is_replaced(follower)) {
		if (follower->fd >= 0)
			close(follower->fd);
		follower->fd = open(follower->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	}

	const int fd = follower->fd < 0 ? -1 : fcntl(follower->fd, F_DUPFD_CLOEXEC, 0);

	if (fd >= 0)
		return source_open_known(follower->path, fd,
					 follower->trimmed ? NULL : &follower->known);
	log_error("cannot open %s: %s", follower->path, strerror(errno));
	return NULL;
}

struct source *follower_open(struct follower *follower)
{
	struct source *source = open_once(follower);

	/* What leaves the spool during a trim goes to the new file. */
	for (int tries = 1; source && tries < MOST_TRIES && is_replaced(follower); tries++) {
		source_close(source);
		source = open_once(follower);
	}
	if (!source)
		return NULL;

	const char *id = facts_text(&source->captures.at[0]->facts, "id", "");

	follower->id = follower->id ? follower->id : xstrdup(id);
	if (strcmp(id, follower->id) == 0)
		return source;
	log_error("%s now holds another run", follower->path);
	source_close(source);
	return NULL;
}

static bool is_past(const struct source_capture *capture, const struct block_header *header,
		    int64_t ns)
{
	if (header->type == BLOCK_RECORDS || header->type == BLOCK_OPEN_RANGES)
		return header->last_ns < ns;
	if (header->type != BLOCK_PROCESS && header->type != BLOCK_STACKS)
		return false;

	const struct source_process *process =
		map_find(&capture->processes, &header->process, sizeof(header->process));

	/* Losses count from the start of the run. */
	return process && process->ended && process->end_ns < ns &&
	       !facts_next(&process->facts, "lost", NULL);
}

void follower_forget(struct follower *follower, const struct source *source, int64_t ns)
{
	struct block_list *known = &follower->known;
	size_t kept = 0;

	vec_each (block, &known->blocks) {
		if (!is_past(source->captures.at[0], &block->header, ns))
			known->blocks.at[kept++] = *block;
	}
	known->blocks.count = kept;
}

void follower_free(struct follower *follower)
{
	if (follower->fd >= 0)
		close(follower->fd);
	vec_free(&follower->known.blocks);
	free(follower->path);
	free(follower->id);
}
