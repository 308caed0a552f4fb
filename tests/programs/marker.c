/*
 * Acts out its arguments, with no OpenCL. It is also compiled as C++.
 *
 *   push NAME   pop   counter NAME VALUE   pause   resume   sleep MS
 *   ranges COUNT    that many ranges, each with another inside
 *   names COUNT     that many ranges, each of its own name
 *   threads COUNT   that many threads in turn, each with one range
 *   crowd COUNT N   up to 64 busy threads at once, and one that pauses and resumes N times
 *   fork            the child goes on; the parent waits for it and then goes on too
 *   _Fork, clone    the same, without fork handlers
 *   close           closes every descriptor above 2, and changes folder
 *   nofiles         can open no file from then on
 *   daemon          forks twice into a new session; only the grandchild goes on
 *   await           prints "ready" and reads a line
 *   peak            prints its peak resident memory in KiB
 *   stop            stops itself, as an editor does on Ctrl-Z
 *   hang            prints "ready" and sleeps
 */
#include <gpuprof/mark.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void *short_thread(void *data)
{
	gpuprof_range_push("thread");
	return data;
}

static void repeat(const char *verb, long count)
{
	for (long i = 0; i < count; i++) {
		pthread_t thread;
		char name[32];

		if (strcmp(verb, "threads") == 0) {
			if (pthread_create(&thread, NULL, short_thread, NULL) != 0)
				exit(1);
			pthread_join(thread, NULL);
		} else if (strcmp(verb, "names") == 0) {
			snprintf(name, sizeof(name), "name %ld", i);
			gpuprof_range_push(name);
			gpuprof_range_pop();
		} else {
			gpuprof_range_push("a");
			gpuprof_range_push("b");
			gpuprof_range_pop();
			gpuprof_range_pop();
		}
	}
}

static void *crowd_member(void *data)
{
	repeat("names", 1000);
	repeat("ranges", 5000);
	repeat("threads", 10);
	gpuprof_counter("done", 1);
	return data;
}

static void *flicker(void *count)
{
	for (long i = 0; i < (long)count; i++) {
		gpuprof_pause();
		gpuprof_resume();
	}
	return NULL;
}

static void run_crowd(long count, long flickers)
{
	pthread_t threads[65];

	for (long i = 0; i <= count && i < 65; i++) {
		if (pthread_create(&threads[i], NULL, i ? crowd_member : flicker, (void *)flickers))
			exit(1);
	}
	for (long i = 0; i <= count && i < 65; i++)
		pthread_join(threads[i], NULL);
}

/* Returns how many words it took. */
static int act(char **words)
{
	const char *verb = words[0];

	if (strcmp(verb, "pop") == 0) {
		gpuprof_range_pop();
	} else if (strcmp(verb, "pause") == 0) {
		gpuprof_pause();
	} else if (strcmp(verb, "resume") == 0) {
		gpuprof_resume();
	} else if (strcmp(verb, "fork") == 0) {
		if (fork() > 0)
			wait(NULL);
	} else if (strcmp(verb, "_Fork") == 0 || strcmp(verb, "clone") == 0) {
		if ((*verb == '_' ? _Fork() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) > 0)
			wait(NULL);
	} else if (strcmp(verb, "close") == 0) {
		closefrom(3);
		return chdir("/") + 1;
	} else if (strcmp(verb, "nofiles") == 0) {
		const struct rlimit none = {0, 0};

		return setrlimit(RLIMIT_NOFILE, &none) + 1;
	} else if (strcmp(verb, "daemon") == 0) {
		if (fork() != 0 || setsid() < 0 || fork() != 0)
			exit(0);
	} else if (strcmp(verb, "await") == 0) {
		puts("ready");
		fflush(stdout);
		getchar();
	} else if (strcmp(verb, "peak") == 0) {
		struct rusage usage;

		getrusage(RUSAGE_SELF, &usage);
		printf("%ld\n", usage.ru_maxrss);
	} else if (strcmp(verb, "stop") == 0) {
		raise(SIGTSTP);
	} else if (strcmp(verb, "hang") == 0) {
		puts("ready");
		fflush(stdout);
		sleep(60);
	} else if (strcmp(verb, "crowd") == 0) {
		run_crowd(strtol(words[1], NULL, 10), strtol(words[2], NULL, 10));
		return 3;
	} else if (strcmp(verb, "counter") == 0) {
		gpuprof_counter(words[1], strtod(words[2], NULL));
		return 3;
	} else {
		if (strcmp(verb, "push") == 0)
			gpuprof_range_push(words[1]);
		else if (strcmp(verb, "sleep") == 0)
			usleep((useconds_t)strtol(words[1], NULL, 10) * 1000);
		else
			repeat(verb, strtol(words[1], NULL, 10));
		return 2;
	}
	return 1;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc;)
		i += act(argv + i);
	return 0;
}
