/* Writes the times of a run's switches, and turns them into the facts of its pauses. */
#include "spool/switches.h"

#include "base/file.h"
#include "capture/format/facts.h"

#include <inttypes.h>

/* Only the latest are described, so that the facts fit in a block. */
#define MOST_SWITCHES (1U << 18)

void switches_note(const char *folder, uint32_t from, uint32_t to, int64_t ns)
{
	const int fd = switches_open(folder, O_WRONLY | O_CREAT);

	if (fd < 0)
		return;
	for (uint32_t number = from; number != to; number++)
		file_write_at(fd, &ns, sizeof(ns), number * sizeof(ns));
	close(fd);
}

void switches_describe(byte_vec *facts, const char *folder, const struct session *session,
		       struct period kept)
{
	const uint32_t count = session->switches;
	const int fd = switches_open(folder, O_RDONLY);

	for (uint64_t number = count - MIN(count, MOST_SWITCHES); number <= count; number++) {
		if (!session_is_paused(session, (uint32_t)number))
			continue;

		const int64_t start_ns =
			number ? switches_time(fd, (uint32_t)number) : session->first.ns;
		const int64_t end_ns =
			number < count ? switches_time(fd, (uint32_t)number + 1) : TIME_LIMIT;

		if (start_ns && end_ns > kept.start_ns && start_ns < kept.end_ns)
			facts_add(facts, "pause", "%" PRId64 " %" PRId64, start_ns, end_ns);
	}
	if (fd >= 0)
		close(fd);
}
