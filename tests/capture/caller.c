/*
 * caller FILE THREADS COUNT
 *
 * Each thread makes COUNT recorded calls under a name of its own, as a probe would; every second
 * is announced, and every eighth has its number as its bytes. FILE holds 64-bit words that outlive
 * any kill: the pid, and then how many of each thread's calls have returned.
 */
#include <err.h>
#include <fcntl.h>
#include <gpuprof/recorder.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_THREADS 7

static const struct gpuprof_recorder *recorder;
static _Atomic uint64_t *words;
static uint64_t count;

static void *call(void *data)
{
	_Atomic uint64_t *returned = data;
	struct gpuprof_entry entry = {.size = sizeof(entry)};
	char name[32];

	snprintf(name, sizeof(name), "call %d", (int)(returned - words));
	entry.label = recorder->label("test", GPUPROF_CATEGORY_API, name);
	for (entry.bytes = 1; entry.bytes <= count; entry.bytes++) {
		struct gpuprof_call made;

		if (!recorder->call_begin(&made))
			errx(1, "not recording");
		if (entry.bytes % 2)
			recorder->announce_call(&made, entry.label);
		if (entry.bytes % 8)
			recorder->call_end(&made, entry.label, 0);
		else
			recorder->call_end_with(&made, &entry);
		*returned = entry.bytes;
		/* Lets the packer hand chunks back, even on one processor. */
		if (entry.bytes % 16384 == 0)
			usleep(200);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	const size_t thread_count = argc == 4 ? strtoul(argv[2], NULL, 10) : 0;
	const size_t size = (MAX_THREADS + 1) * sizeof(*words);
	pthread_t threads[MAX_THREADS];

	recorder = gpuprof_recorder_attach();
	if (!recorder || !thread_count || thread_count > MAX_THREADS)
		errx(2, "usage: gpuprof run caller FILE THREADS COUNT");

	const int fd = open(argv[1], O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || ftruncate(fd, (off_t)size) != 0 ||
	    (words = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) == MAP_FAILED)
		err(1, "%s", argv[1]);
	count = strtoull(argv[3], NULL, 10);
	words[0] = (uint64_t)getpid();
	for (size_t i = 0; i < thread_count; i++) {
		if (pthread_create(&threads[i], NULL, call, (void *)&words[i + 1]) != 0)
			errx(1, "cannot start a thread");
	}
	for (size_t i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
