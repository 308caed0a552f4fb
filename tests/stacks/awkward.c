/* Launches from where an unwinder is likely to go wrong. The argument names the scenario. */
#include "../programs/rig.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 200

static const size_t one = 1;
static struct rig rig;
static volatile int32_t depth;

static __attribute__((noinline)) void launch(void)
{
	OK(clEnqueueNDRangeKernel(rig.queue, rig.tick, 1, 0, &one, 0, 0, 0, 0)); /* @launch */
}

/* NOLINTNEXTLINE(misc-no-recursion): that is the scenario */
static __attribute__((noinline)) void recurse(void)
{
	if (++depth < 20000)
		recurse();
	else
		launch();
	depth--;
}

static void *in_thread(void *unused)
{
	launch();
	return unused;
}

/* Their stacks are small, and the process forks while they unwind. */
static void threads(void)
{
	pthread_t all[THREADS];
	pthread_attr_t small;
	int status = 0;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 64 << 10);
	for (size_t i = 0; i < THREADS; i++) {
		OK(pthread_create(&all[i], &small, in_thread, NULL));
		if (i % 10 == 0 && fork() == 0)
			_exit(0);
	}
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(all[i], NULL);
	while (wait(&status) > 0)
		OK(status);
}

/* Code with no unwind tables, which leaves a bad frame pointer while it calls its argument. */
static void generated(void)
{
	static const uint8_t code[] = {0x55, 0xbd, 0x08, 0x10, 0, 0, 0xff, 0xd7, 0x5d, 0xc3};
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof(code));
	OK(mprotect(page, 4096, PROT_READ | PROT_EXEC));
	((void (*)(void (*)(void)))page)(launch);
}

/* The second module takes the place of the first. */
static void unloaded(void)
{
	static const char *const paths[] = {"./first.so", "./second.so"};

	for (size_t i = 0; i < 2; i++) {
		void *module = dlopen(paths[i], RTLD_NOW);
		int (*call)(void (*)(void)) = dlsym(module, "call");

		call(launch);
		dlclose(module);
	}
}

static int lowest_free_descriptor(void)
{
	const int fd = open("/dev/null", O_RDONLY);

	close(fd);
	return fd;
}

/* A signal would cut the sleep short, and a descriptor of the unwinder's would show. */
static void undisturbed(void)
{
	const int before = lowest_free_descriptor();

	launch();
	OK(usleep(100000));
	launch();
	OK(clFinish(rig.queue));
	/* Another thread may have a file open for a moment. */
	for (int32_t tries = 0; lowest_free_descriptor() != before; tries++)
		OK(tries == 500 || usleep(10000));
}

static void killed(void)
{
	launch();
	OK(clFinish(rig.queue));
	raise(SIGKILL);
}

static void syncs(void)
{
	for (int32_t i = 0; i < 2000; i++) {
		launch();
		OK(clFinish(rig.queue)); /* @sync */
	}
}

static void stuck(void)
{
	rig_launch(rig.queue, rig.tick, MADE(clCreateUserEvent(rig.context, &error)), NULL);
	alarm(1);
	OK(clFinish(rig.queue)); /* @stuck */
}

static pthread_mutex_t own_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool locked, forking;

static void lock_for_fork(void)
{
	forking = true;
	pthread_mutex_lock(&own_lock);
}

static void unlock(void)
{
	pthread_mutex_unlock(&own_lock);
}

static void *launch_under_lock(void *unused)
{
	pthread_mutex_lock(&own_lock);
	forking = false;
	locked = true;
	while (!forking)
		usleep(1000);
	for (size_t i = 0; i < 100; i++)
		launch();
	unlock();
	return unused;
}

/* The fork waits for a lock, whose holder is making calls. */
static void fork_handler(void)
{
	pthread_t thread;

	OK(pthread_create(&thread, NULL, launch_under_lock, NULL));
	while (!locked)
		usleep(1000);
	if (fork() == 0)
		_exit(0);
	pthread_join(thread, NULL);
	launch();
}

static void *work(void *unused)
{
	usleep(20000); /* @working */
	return unused;
}

static void joins(void)
{
	for (size_t i = 0; i < 20; i++) {
		pthread_t thread;

		OK(pthread_create(&thread, NULL, work, NULL));
		pthread_join(thread, NULL); /* @joining */
		launch();
		OK(clFinish(rig.queue));
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {{"recurse", recurse},
			 {"threads", threads},
			 {"generated", generated},
			 {"unloaded", unloaded},
			 {"undisturbed", undisturbed},
			 {"killed", killed},
			 {"syncs", syncs},
			 {"stuck", stuck},
			 {"fork_handler", fork_handler},
			 {"joins", joins}};

	pthread_atfork(lock_for_fork, unlock, unlock);
	rig = rig_open(0);
	/* The runtime compiles the kernel now, with a child process and files of its own. */
	rig_launch(rig.queue, rig.tick, NULL, NULL);
	OK(clFinish(rig.queue));
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(scenarios[0]); i++) {
		if (strcmp(argv[1], scenarios[i].name) == 0)
			scenarios[i].run();
	}
	OK(clFinish(rig.queue));
	return 0;
}
