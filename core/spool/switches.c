/* Writes the times of a run's switches, and turns them into the facts of its pauses. */
#include "spool/switches.h"

#include "base/file.h"
#include "capture/format/facts.h"

#include <inttypes.h>

bool switches_note(const char *folder, uint32_t from, uint32_t to, int64_t ns)
{
	const int fd = switches_open(folder, O_WRONLY);
	bool noted = true;

	if (fd < 0)
		return false;
	for (uint32_t number = from; number != to; number++)
		noted &=
			!file_write_at(fd, &ns, sizeof(ns), switches_slot(number + 1) * sizeof(ns));
	close(fd);
	return noted;
}

bool switches_are_noted(const char *folder)
{
	char *path = xprintf("%s/" SWITCHES_FILE, folder);
	const bool exists = access(path, F_OK) == 0;

	free(path);
	return exists;
}

/* Returns 0 if it is unknown. */
static int64_t switches_time(int fd, uint32_t number)
{
	int64_t ns = 0;

	return file_read_at(fd, &ns, sizeof(ns), switches_slot(number) * sizeof(ns)) ? 0 : ns;
}

void switches_describe(byte_vec *facts, const char *folder, const struct session *session,
		       struct period kept)
{
	const uint32_t count = session->switches;
	const int fd = switches_open(folder, O_RDONLY);

	for (uint64_t number = count - MIN(count, SPOOL_MAX_SWITCHES - 1); number <= count;
	     number++) {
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
