/* The sampler's loop: takes threads from the roster, and looks at each when it is due. */
#include "sampler.h"

#include "doze.h"
#include "guest/clock.h"
#include "threads.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define PERIOD_NS NS_PER_MS
/* For a thread that gives the GPU no work, and a run that has no thread to watch yet. */
#define SLOW_PERIOD_NS (5 * NS_PER_MS)
/* After a pause, threads are about to launch, and the program may record only one step. */
#define EAGER_NS (20 * NS_PER_MS)
/* However many threads there are, it sleeps this many times as long as it works. */
#define REST_FACTOR 9

static int64_t eager_until_ns;

static struct roster *make_roster(void)
{
	char *path = xprintf("%s/" ROSTER_FILE, getenv(ROSTER_DIRECTORY));
	const int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct roster *roster = MAP_FAILED;

	free(path);
	if (fd < 0)
		return NULL;
	/* A store to a page that the disk has no room for would kill the program. */
	errno = posix_fallocate(fd, 0, sizeof(*roster));
	if (!errno)
		roster = mmap(NULL, sizeof(*roster), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (roster == MAP_FAILED)
		return NULL;
	roster->sampler = getpid();
	return roster;
}

/* False if it has nothing new. */
static bool read_roster(struct watch *watch, struct roster *roster)
{
	static uint32_t filled;

	if (filled == roster->filled)
		return false;
	filled = roster->filled;
	for (size_t i = 0; i < ROSTER_SLOTS; i++) {
		if (roster->slots[i].state != SLOT_FILLED)
			continue;

		const struct roster_entry entry = roster->slots[i].entry;

		roster->slots[i].state = SLOT_FREE;
		threads_join(watch, &entry);
	}
	return true;
}

/* At random around the period, so that a loop of the program cannot bias the samples. */
static int64_t jitter(int64_t period_ns)
{
	return period_ns / 2 + random() % period_ns;
}

/* Returns the period of the thread that needs the shortest. */
static int64_t look_at_all(struct watch *watch, int64_t now_ns)
{
	int64_t period_ns = SLOW_PERIOD_NS;

	vec_each (process, &watch->processes) {
		vec_each (item, &(*process)->threads) {
			struct thread *thread = *item;

			if (thread->ended || thread->due_ns > now_ns)
				continue;
			look_at(watch, thread);
			if ((*process)->in_gap)
				thread->due_ns = now_ns + GAP_PERIOD_NS / 2;
			else if (thread->launches)
				period_ns = PERIOD_NS;
			else
				thread->due_ns = now_ns + jitter(SLOW_PERIOD_NS);
		}
	}
	return period_ns;
}

/* It still empties the roster, which would fill up. False when the run is over. */
static bool sit_out_pause(struct watch *watch, struct roster *roster,
			  const struct gpuprof_sampling *sampling)
{
	if (!sampling->paused(sampling))
		return true;
	threads_look_away(watch);
	while (sampling->paused(sampling)) {
		if (!sampling->rest(sampling))
			return false;
		if (read_roster(watch, roster))
			threads_update(watch, clock_ns());
	}
	threads_look_away(watch);
	eager_until_ns = clock_ns() + EAGER_NS;
	return true;
}

/* Each thread takes four descriptors. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

int sample_threads(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling)
{
	static struct watch watch;
	struct roster *roster = make_roster();

	if (!roster)
		return host->fail(host, errno, "it cannot make a file in the spool: %s",
				  strerror(errno));
	watch.recorder = sampling->recorder;
	watch.mode = mode_of(sampling->recorder);
	allow_many_files();
	for (int64_t pause_ns = PERIOD_NS;
	     sampling->wait(sampling, pause_ns) && sit_out_pause(&watch, roster, sampling);) {
		const int64_t now_ns = clock_ns();
		const int64_t used_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);

		read_roster(&watch, roster);
		threads_update(&watch, now_ns);

		const int64_t doze_ns = doze_period(&watch, roster, now_ns);
		const int64_t period_ns = look_at_all(&watch, now_ns);

		pause_ns = jitter(doze_ns ? doze_ns : period_ns);

		const int64_t rest_ns =
			REST_FACTOR * (clock_read(CLOCK_THREAD_CPUTIME_ID) - used_ns);

		/* The first look at a process reads its files, and is no guide to the next. */
		pause_ns = MAX(pause_ns, MIN(rest_ns, 4 * SLOW_PERIOD_NS));
		if (now_ns < eager_until_ns)
			pause_ns = jitter(PERIOD_NS);
		else if (doze_ns)
			pause_ns = doze(&watch, roster, pause_ns) ? jitter(PERIOD_NS) : 0;
	}
	threads_leave(&watch);
	return 0;
}
