/* Keeps the list of threads: those that enrol, and the others of their processes. */
#include "threads.h"

#include "guest/clock.h"

#include <dirent.h>
#include <stdio.h>

#define SEARCH_PERIOD_NS (20 * NS_PER_MS)
/* Of one process. Past this, only the threads that enrol are watched. */
#define MOST_THREADS 64

struct python_reader threads_reader(struct watch *watch, const struct process *process)
{
	memory_turn_to(&watch->memory, process->entry.pid);
	return (struct python_reader){&process->entry.python, &watch->memory, watch->recorder,
				      &watch->locations, &watch->line};
}

static bool is_alive(struct watch *watch, const struct roster_entry *entry)
{
	memory_turn_to(&watch->memory, entry->pid);
	return memory_word(&watch->memory, entry->cookie_address) == entry->cookie;
}

static struct thread *thread_get(struct watch *watch, struct process *process, pid_t tid,
				 size_t most)
{
	struct state_files files;

	vec_each (thread, &process->threads) {
		if ((*thread)->tid == tid && !(*thread)->ended)
			return *thread;
	}
	if (process->threads.count >= most || !states_open(&files, process->entry.pid, tid))
		return NULL;

	struct thread *thread = *vec_add(&process->threads) = xcalloc(1, sizeof(*thread));

	thread->process = process;
	thread->tid = tid;
	thread->files = files;
	thread->seen_ns = clock_ns();
	return thread;
}

static struct process *process_get(struct watch *watch, const struct roster_entry *entry)
{
	vec_each (process, &watch->processes) {
		if ((*process)->entry.pid == entry->pid &&
		    (*process)->entry.cookie == entry->cookie)
			return *process;
	}

	struct process *process = *vec_add(&watch->processes) = xcalloc(1, sizeof(*process));

	process->entry = *entry;
	return process;
}

void threads_join(struct watch *watch, const struct roster_entry *entry)
{
	errno = 0;
	if (!is_alive(watch, entry)) {
		if (errno == EPERM && entry->launches)
			watch->recorder->warn(
				"the program's threads cannot be sampled, since its memory may not "
				"be read: idle time goes to the calls around each gap. "
				"`gpuprof doctor` says more");
		return;
	}

	struct process *process = process_get(watch, entry);
	struct thread *thread = thread_get(watch, process, entry->tid, SIZE_MAX);

	/* An interpreter may have been loaded since. */
	process->entry.python = entry->python;
	process->launches |= entry->launches;
	process->searched_ns = 0;
	if (!thread)
		return;
	thread->pthread = entry->pthread;
	thread->launches |= entry->launches;
	thread->autograd = entry->autograd;
	thread->native = entry->launches && !entry->autograd && !entry->frames;
	thread->due_ns = 0;
	if (!process->principal && entry->launches && !entry->autograd)
		process->principal = thread;
}

static void search_interpreter(struct watch *watch, struct process *process)
{
	const struct python_reader reader = threads_reader(watch, process);
	uint64_t state = python_first_thread(&reader);

	vec_each (thread, &process->threads)
		(*thread)->python_thread = 0;
	for (size_t i = 0; state && i < PYTHON_MOST_THREADS; i++) {
		const uint64_t pthread = python_pthread(&reader, state);
		const pid_t tid = (pid_t)memory_number(
			reader.memory, pthread + process->entry.tid_offset, sizeof(tid));
		struct thread *thread =
			pthread && tid > 0 ? thread_get(watch, process, tid, MOST_THREADS) : NULL;

		/* A new state has its creator's id until its thread starts. The oldest is last. */
		if (thread) {
			thread->pthread = pthread;
			thread->python_thread = state;
		}
		state = python_next_thread(&reader, state);
	}
}

static void search_tasks(struct watch *watch, struct process *process)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", process->entry.pid);

	DIR *tasks = process->threads.count < MOST_THREADS ? opendir(path) : NULL;

	for (const struct dirent *task; tasks && (task = readdir(tasks));) {
		const pid_t tid = (pid_t)strtol(task->d_name, NULL, 10);

		if (tid > 0)
			thread_get(watch, process, tid, MOST_THREADS);
	}
	if (tasks)
		closedir(tasks);
}

static void drop_threads(struct watch *watch, struct process *process, bool all)
{
	for (size_t i = process->threads.count; i-- > 0;) {
		struct thread *thread = process->threads.at[i];

		if (!all && !thread->ended)
			continue;
		look_flush(watch, thread);
		states_close(&thread->files);
		perf_close(&thread->perf);
		vec_free(&thread->memo.words);
		process->principal = process->principal == thread ? NULL : process->principal;
		process->threads.at[i] = process->threads.at[--process->threads.count];
		free(thread);
	}
}

static void drop_process(struct watch *watch, size_t index)
{
	struct process *process = watch->processes.at[index];

	drop_threads(watch, process, true);
	vec_free(&process->threads);
	address_space_free(&process->space);
	free(process);
	watch->processes.at[index] = watch->processes.at[--watch->processes.count];
}

void threads_update(struct watch *watch, int64_t now_ns)
{
	for (size_t i = watch->processes.count; i-- > 0;) {
		struct process *process = watch->processes.at[i];

		if (now_ns - process->searched_ns < SEARCH_PERIOD_NS)
			continue;
		process->searched_ns = now_ns;
		if (!is_alive(watch, &process->entry)) {
			drop_process(watch, i);
			continue;
		}
		drop_threads(watch, process, false);
		if (process->entry.python.runtime)
			search_interpreter(watch, process);
		else
			search_tasks(watch, process);
	}
}

void threads_look_away(struct watch *watch)
{
	vec_each (process, &watch->processes) {
		vec_each (thread, &(*process)->threads) {
			perf_close(&(*thread)->perf);
			look_afresh(watch, *thread);
		}
	}
}

void threads_leave(struct watch *watch)
{
	while (watch->processes.count)
		drop_process(watch, 0);
	vec_free(&watch->processes);
}
