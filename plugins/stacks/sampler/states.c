/* Tells a thread's state from the system call that it is blocked in, or the bytes that it moves. */
#include "states.h"

#include "guest/clock.h"
#include "guest/macros.h"

#include <fcntl.h>
#include <gpuprof/record.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A file in the page cache is read without blocking. At this rate, that is most of the work. */
#define BUSY_BYTES_PER_US 256
#define NO_CALL (-1)
#define PROBE_THREAD_PREFIX "gpuprof-"

const char *state_name(enum state state)
{
	static const char *const names[STATES] = {
		[COMPUTING] = "computing",
		[COLLECTING] = GPUPROF_SAMPLE_COLLECTING,
		[READING] = "reading a file",
		[WRITING] = GPUPROF_SAMPLE_WRITING,
		[SLEEPING] = GPUPROF_SAMPLE_SLEEPING,
		[IN_DRIVER] = "in a driver",
		[IN_KERNEL] = "in a system call",
		[WAITING_FOR_LOCK] = "waiting for a lock",
		[WAITING_FOR_GIL] = "waiting for the GIL",
		[WAITING_FOR_INPUT] = "waiting for input",
		[WAITING_TO_WRITE] = "waiting to write",
		[WAITING_FOR_CHILD] = "waiting for a child",
	};

	return names[state];
}

static int open_task_file(pid_t pid, pid_t tid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, tid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

bool states_open(struct state_files *files, pid_t pid, pid_t tid)
{
	*files = (struct state_files){pid, open_task_file(pid, tid, "syscall")};
	if (files->syscall < 0)
		return false;
	files->io = open_task_file(pid, tid, "io");
	files->schedule = open_task_file(pid, tid, "schedstat");
	return true;
}

void states_close(const struct state_files *files)
{
	close(files->syscall);
	if (files->io >= 0)
		close(files->io);
	if (files->schedule >= 0)
		close(files->schedule);
}

static bool read_text(int fd, char *text, size_t room)
{
	const ssize_t size = pread(fd, text, room - 1, 0);

	text[MAX(size, 0)] = '\0';
	return size > 0;
}

bool states_is_gpuprofs(pid_t pid, pid_t tid)
{
	const int fd = tid == pid ? -1 : open_task_file(pid, tid, "comm");
	char name[32] = "";

	if (fd >= 0) {
		read_text(fd, name, sizeof(name));
		close(fd);
	}
	return strncmp(name, PROBE_THREAD_PREFIX, strlen(PROBE_THREAD_PREFIX)) == 0;
}

uint64_t states_switches(struct state_files *files)
{
	const uint64_t before = files->switches;
	char text[80];
	const char *last =
		read_text(files->schedule, text, sizeof(text)) ? strrchr(text, ' ') : NULL;

	files->switches = last ? strtoull(last, NULL, 10) : before;
	return files->switches - before;
}

static bool is_file(pid_t pid, uint64_t fd)
{
	char path[64];
	struct statx info;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, (int)fd);
	return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &info) == 0 &&
	       (S_ISREG(info.stx_mode) || S_ISBLK(info.stx_mode));
}

static enum state state_in(pid_t pid, long call, const uint64_t *arguments)
{
	switch (call) {
	case SYS_futex:
	case SYS_flock:
	case SYS_semtimedop:
		return WAITING_FOR_LOCK;
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
		return SLEEPING;
		/* With no descriptor to watch, these are sleeps. */
#ifdef SYS_select
	case SYS_select:
#endif
	case SYS_pselect6:
		return (int)arguments[0] ? WAITING_FOR_INPUT : SLEEPING;
#ifdef SYS_poll
	case SYS_poll:
#endif
	case SYS_ppoll:
		return (int)arguments[1] ? WAITING_FOR_INPUT : SLEEPING;
	case SYS_read:
	case SYS_readv:
		return is_file(pid, arguments[0]) ? READING : WAITING_FOR_INPUT;
	case SYS_write:
	case SYS_writev:
		return is_file(pid, arguments[0]) ? WRITING : WAITING_TO_WRITE;
	case NO_CALL: /* a page fault */
	case SYS_pread64:
	case SYS_preadv:
	case SYS_preadv2:
	case SYS_openat:
	case SYS_newfstatat:
	case SYS_statx:
	case SYS_getdents64:
		return READING;
	case SYS_pwrite64:
	case SYS_pwritev:
	case SYS_pwritev2:
	case SYS_fsync:
	case SYS_fdatasync:
		return WRITING;
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_accept:
	case SYS_accept4:
	case SYS_connect:
	case SYS_rt_sigtimedwait:
	case SYS_rt_sigsuspend:
		return WAITING_FOR_INPUT;
	case SYS_sendto:
	case SYS_sendmsg:
		return WAITING_TO_WRITE;
	case SYS_wait4:
	case SYS_waitid:
		return WAITING_FOR_CHILD;
	case SYS_ioctl:
		return IN_DRIVER;
	default:
		return IN_KERNEL;
	}
}

static uint64_t count_after(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	return at ? strtoull(at + strlen(key), NULL, 10) : 0;
}

/* A call's bytes count when it returns, so one long read shows only at its end. */
static enum state running_state(struct state_files *files, int64_t now_ns)
{
	const struct state_files before = *files;
	const uint64_t busy =
		(uint64_t)((now_ns - before.counted_ns) / NS_PER_US) * BUSY_BYTES_PER_US;
	char text[128];

	if (!read_text(files->io, text, sizeof(text)))
		return COMPUTING;
	files->bytes_read = count_after(text, "rchar:");
	files->bytes_written = count_after(text, "wchar:");
	files->counted_ns = now_ns;
	if (files->bytes_read - before.bytes_read > busy)
		return READING;
	return files->bytes_written - before.bytes_written > busy ? WRITING : COMPUTING;
}

/* The file has "running", "-1 SP PC", or the call's number, its six arguments, SP and PC. */
bool states_read(struct state_files *files, int64_t now_ns, struct glimpse *seen)
{
	char text[256], *at = text;
	uint64_t words[8] = {0};

	if (!read_text(files->syscall, text, sizeof(text)))
		return false;
	if (*text == 'r') {
		*seen = (struct glimpse){running_state(files, now_ns)};
		return true;
	}

	const long call = strtol(text, &at, 10);

	for (size_t i = call == NO_CALL ? 6 : 0; i < LENGTH(words); i++)
		words[i] = strtoull(at, &at, 16);
	*seen = (struct glimpse){state_in(files->pid, call, words), true, words[7], words[6],
				 words[0]};
	/* A main thread that has exited stays, without a stack, until its process ends. */
	return seen->sp != 0;
}
