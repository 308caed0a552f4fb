/* The recorder's life in one process: joining the session, fork and exit. */
#include "recorder/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct fork_page outside_session = {OWNED};

struct process process = {.page = &outside_session, .off = OFF_FOR_GOOD};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int holder_errno, holder_cancel_state;

void process_lock(void)
{
	const int saved = errno;
	int cancel_state = 0;

	process_notice_fork();
	/* open() and close() are cancellation points, and the call around them may not be one. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&lock);
	holder_errno = saved;
	holder_cancel_state = cancel_state;
}

void process_unlock(void)
{
	const int saved = holder_errno, cancel_state = holder_cancel_state;

	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved;
}

static void leave_parent(void)
{
	spool_forget();
	dictionary_forget_spool();
	announce_forget_spool();
	threads_after_fork();
	process.start_ns = clock_ns();
	process.paused_ns = 0;
	process.resumed_ticks = clock_ticks(process.tsc);
	process.page->ownership = OWNED;
	process.page->fast = process.tsc;
}

/* The next record would do the same, but this lets go of the parent's spool at once. */
static void after_fork_in_child(void)
{
	leave_parent();
	process_unlock();
}

/* In a child that ran no fork handler. It may have started threads of its own by now. */
void process_claim(void)
{
	const int saved = errno;

	if (atomic_compare_exchange_strong(&process.page->ownership, &(uint32_t){INHERITED},
					   CLAIMING)) {
		/* A thread that was left behind in the parent may hold it. */
		pthread_mutex_init(&lock, NULL);
		leave_parent();
	}
	while (process.page->ownership != OWNED)
		sched_yield();
	errno = saved;
}

static bool map_fork_page(bool tsc)
{
	struct fork_page *page = mmap(NULL, sizeof(*page), PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		return false;
	/* Before Linux 4.14 this fails, and only the fork handlers are left. */
	madvise(page, sizeof(*page), MADV_WIPEONFORK);
	*page = (struct fork_page){OWNED, tsc};
	process.page = page;
	return true;
}

static struct session *map_session(const char *folder)
{
	char path[PATH_MAX];
	struct stat info;
	struct session *session = MAP_FAILED;

	snprintf(path, sizeof(path), "%s/" SESSION_FILE, folder);

	const int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);

	if (fd < 0)
		return NULL;

	const size_t size = fstat(fd, &info) == 0 ? (size_t)info.st_size : 0;

	errno = EBADMSG;
	if (size >= sizeof(*session))
		session = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (session == MAP_FAILED)
		return NULL;
	if (session->magic == SESSION_MAGIC &&
	    session->options_size <= size - offsetof(struct session, options))
		return session;
	munmap(session, size);
	return NULL;
}

/*
 * The recorder's one use of stderr, for when there is no session to tell. It comes before main(),
 * so descriptor 2 is not yet some file of the program's. A closed pipe must not kill it.
 */
static void complain(const char *folder)
{
	const int error = errno;
	sigset_t raised, before, pending;

	sigemptyset(&raised);
	sigaddset(&raised, SIGPIPE);
	sigaddset(&raised, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &raised, &before);
	sigpending(&pending);
	if (dprintf(STDERR_FILENO,
		    "gpuprof: warning: process %d is not recorded: cannot open %s: %s\n", getpid(),
		    folder, strerror(error)) < 0 &&
	    !sigismember(&pending, SIGPIPE) && !sigismember(&pending, SIGXFSZ))
		sigtimedwait(&raised, NULL, &(const struct timespec){0});
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void join_session(void)
{
	const char *folder = secure_getenv(SESSION_VARIABLE);

	if (!folder)
		return;

	struct session *session = map_session(folder);

	if (!session) {
		/* No folder means that the run is over, and this process has outlived it. */
		if (errno != ENOENT)
			complain(folder);
		return;
	}
	process.folder = strdup(folder);
	if (!process.folder || !pause_map_switches() || !map_fork_page(session->tsc) ||
	    !threads_start() ||
	    pthread_atfork(process_lock, process_unlock, after_fork_in_child) != 0) {
		session->failure = ENOMEM;
		session->failed++;
		return;
	}
	process.session = session;
	process.tsc = session->tsc;
	process.is_sampler = getenv(SAMPLER_VARIABLE) != NULL;
	spool_mark_predecessor();
	pause_join();
}

bool process_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const int saved = errno;

	pthread_once(&once, join_session);
	errno = saved;
	return process.session != NULL;
}

__attribute__((constructor)) static void on_load(void)
{
	process_start();
}

/* Recording goes on after this: other libraries' destructors may still make calls. */
__attribute__((destructor)) static void on_exit_handlers(void)
{
	process_notice_fork();

	struct spool_header *header = process.header;

	if (current_thread)
		thread_settle(current_thread);
	if (header) {
		header->end_ns = clock_ns();
		header->ending = SPOOL_EXITED;
	}
}

const char *process_option(const char *plugin, const char *name)
{
	const struct session *session = process.session;
	char key[256];
	const int length = snprintf(key, sizeof(key), "%s.%s=", plugin, name);

	for (const char *at = session->options; at < session->options + session->options_size;
	     at += strlen(at) + 1) {
		if (strncmp(at, key, (size_t)length) == 0)
			return at + length;
	}
	return NULL;
}
