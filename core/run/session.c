/* Creates the spool's folder and the files that all processes share. */
#include "run/session.h"

#include "base/file.h"
#include "base/log.h"
#include "capture/format/facts.h"
#include "spool/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FIRST_SWITCHES 64
#define WAIT_NS (100 * NS_PER_MS)

/* The kernel uses the counter only if it is steady and the same on all processors. */
static bool can_use_tsc(void)
{
#ifdef __x86_64__
	char *source =
		file_first_line("/sys/devices/system/clocksource/clocksource0/current_clocksource");
	const bool usable = strcmp(source, "tsc") == 0;

	free(source);
	return usable;
#else
	return false;
#endif
}

static void add_options(byte_vec *contents, const struct section *section)
{
	for (size_t i = 0; i < section->options.count; i++) {
		const struct gpuprof_option *option = &section->options.at[i];
		const struct value *value = &section->values[i];
		char *key = xprintf("%s.%s", section->name, option->name);

		if (value->text && option->type >= GPUPROF_OPTION_BOOL &&
		    option->type <= GPUPROF_OPTION_SIZE)
			facts_add(contents, key, "%" PRId64, value->number);
		else if (value->text)
			facts_add(contents, key, "%s", value->text);
		free(key);
	}
}

static int write_session(struct spool_folder *folder, const byte_vec *options, bool paused)
{
	struct session head = {
		.magic = SESSION_MAGIC,
		.run_id = folder->run_id,
		.tsc = can_use_tsc(),
		.start_paused = paused,
		.options_size = (uint32_t)options->count,
	};
	char *path = path_absolute(folder->path, SESSION_FILE);
	const int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int status = fd < 0 ? -errno : 0;

	free(path);
	if (status)
		return status;
	head.first = head.latest = clock_pair_now(head.tsc);
	status = file_write_at(fd, &head, sizeof(head), 0);
	if (!status)
		status = file_write_at(fd, options->at, options->count,
				       offsetof(struct session, options));
	folder->size = sizeof(head) + options->count;
	if (!status) {
		void *mapped = mmap(NULL, folder->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		status = mapped == MAP_FAILED ? -errno : 0;
		folder->session = status ? NULL : mapped;
	}
	close(fd);
	return status;
}

static int create_switches(const struct spool_folder *folder)
{
	const int fd = switches_open(folder->path, O_WRONLY | O_CREAT | O_EXCL);

	if (fd < 0)
		return -errno;

	/* The disk may be full by the time of a pause. */
	const int error = posix_fallocate(fd, 0, FIRST_SWITCHES * sizeof(int64_t));

	close(fd);
	return -error;
}

static int cannot_create(const struct spool_folder *folder, int error)
{
	const bool of_place =
		error != EMFILE && error != ENFILE && error != ENOMEM && error != EFBIG;

	return log_error("cannot create a spool in %s: %s%s", folder->parent, strerror(error),
			 of_place ? "; set [core] spool_dir or TMPDIR" : "");
}

int spool_folder_name(struct spool_folder *folder, const char *parent)
{
	const uint64_t now = (uint64_t)clock_read(CLOCK_REALTIME);
	uint64_t chance[] = {now, now};
	char *whole = path_absolute(NULL, parent);

	/* If it fails, the time stands in. */
	(void)!getrandom(chance, sizeof(chance), GRND_NONBLOCK);
	*folder = (struct spool_folder){
		.path = xprintf("%s/" SPOOL_FOLDER_PREFIX "%012" PRIx64, whole,
				chance[0] & 0xffffffffffff),
		.parent = parent,
		.run_id = chance[1],
	};
	free(whole);
	return access(parent, W_OK | X_OK) == 0 ? 0 : cannot_create(folder, errno);
}

int spool_folder_create(struct spool_folder *folder, const plugin_vec *backends, const char *stacks,
			bool paused)
{
	int status = mkdir(folder->path, 0700) == 0 ? 0 : -errno;
	byte_vec options = {0};

	folder->made = !status;
	if (stacks)
		facts_add(&options, "core.stacks", "%s", stacks);
	vec_each (plugin, backends)
		add_options(&options, (*plugin)->section);
	if (!status)
		status = write_session(folder, &options, paused);
	if (!status)
		status = create_switches(folder);
	vec_free(&options);
	return status ? cannot_create(folder, -status) : 0;
}

void session_wait(struct session *session, uint32_t heard, int64_t ns)
{
	const struct timespec timeout = clock_timespec(MIN(ns, WAIT_NS));

	session->packer_asleep = 1;
	syscall(SYS_futex, &session->bell, FUTEX_WAIT, heard, &timeout, NULL, 0);
	session->packer_asleep = 0;
}

void spool_folder_close(struct spool_folder *folder, bool keep)
{
	const int status = folder->made && !keep ? spool_folder_remove(folder->path) : 0;

	if (status)
		log_warning("cannot remove the spool %s: %s", folder->path, strerror(-status));
	if (folder->session)
		munmap(folder->session, folder->size);
	free(folder->path);
}
