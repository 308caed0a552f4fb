/* Enters a thread in the sampler's roster. It takes no lock, so a forked child can do it at once.
 */
#include "../roster.h"
#include "guest/clock.h"
#include "probe.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static char *directory;
static uint32_t tid_offset;
static struct roster *_Atomic mapped;
static _Atomic uint64_t cookie;
static _Atomic int32_t gaps;

/* The program may clear its environment. */
__attribute__((constructor(101))) static void note_directory(void)
{
	const char *path = secure_getenv(ROSTER_DIRECTORY);
	/* glibc describes the member for debuggers: its bits, its count and its offset. */
	const uint32_t *tid = dlsym(RTLD_DEFAULT, "_thread_db_pthread_tid");

	directory = path ? strdup(path) : NULL;
	tid_offset = tid ? tid[2] : 0;
}

static struct roster *map_roster(void)
{
	const int parent = directory ? open(directory, O_PATH | O_CLOEXEC) : -1;
	const int fd = parent < 0 ? -1 : openat(parent, ROSTER_FILE, O_RDWR | O_CLOEXEC);
	struct roster *roster = MAP_FAILED;
	struct stat info;

	if (fd >= 0 && fstat(fd, &info) == 0 && info.st_size == sizeof(*roster))
		roster = mmap(NULL, sizeof(*roster), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (fd >= 0)
		close(fd);
	if (parent >= 0)
		close(parent);
	return roster == MAP_FAILED ? NULL : roster;
}

/* Under Yama, only an ancestor may read a process's memory, unless the process allows another. */
static void admit_sampler(const struct roster *roster)
{
	static _Atomic pid_t admitted_by;
	const pid_t pid = getpid();

	if (atomic_exchange(&admitted_by, pid) != pid)
		prctl(PR_SET_PTRACER, (unsigned long)roster->sampler);
}

static void note_frames(struct roster_entry *entry)
{
	const struct python_reader reader = {&python};
	const uint64_t thread = interpreter_thread();
	struct python_frame frames[PYTHON_MOST_FRAMES];

	entry->frames = thread ? (uint32_t)python_walk(&reader, thread, frames, LENGTH(frames)) : 0;
	entry->innermost = entry->frames ? frames[0].code : 0;
}

void enrol_note_stack(void)
{
	struct roster *roster = mapped;

	if (roster && !gaps &&
	    atomic_load_explicit(&roster->news, memory_order_relaxed) != STACK_TAKEN &&
	    atomic_exchange(&roster->news, STACK_TAKEN) == STACK_AWAITED)
		syscall(SYS_futex, &roster->news, FUTEX_WAKE, 1, NULL, NULL, 0);
}

void enrol_note_gap(bool begins)
{
	gaps += begins ? 1 : -1;

	struct roster *roster = mapped;

	if (roster)
		roster->gap_changes++;
}

void enrol(bool launches, bool autograd)
{
	const int saved = errno;
	struct roster *roster = mapped;
	uint64_t unset = 0;

	if (!roster)
		mapped = roster = map_roster();
	if (roster && roster->sampler) {
		atomic_compare_exchange_strong(&cookie, &unset, (uint64_t)clock_ns());
		admit_sampler(roster);
	}
	for (size_t i = 0; roster && roster->sampler && i < ROSTER_SLOTS; i++) {
		uint32_t state = SLOT_FREE;

		if (!atomic_compare_exchange_strong(&roster->slots[i].state, &state, SLOT_CLAIMED))
			continue;
		roster->slots[i].entry = (struct roster_entry){
			getpid(),	    gettid(),	      pthread_self(), tid_offset, cookie,
			(uintptr_t)&cookie, (uintptr_t)&gaps, launches,	      autograd,	  python};
		note_frames(&roster->slots[i].entry);
		roster->slots[i].state = SLOT_FILLED;
		roster->filled++;
		break;
	}
	errno = saved;
}
