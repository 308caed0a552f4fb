/* Walks /proc for the DRM descriptors of a process tree. */
#include "tree.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define REST_PER_SEARCH 50
#define DRM_FOLDER "/dev/dri/"

typedef void (*number_fn)(struct tree *tree, pid_t pid, int number);

/* Calls `each` for the numbered entries of a folder. Returns 0 or -errno. */
static int list_numbers(struct tree *tree, pid_t pid, const char *folder, number_fn each)
{
	char path[64] = "/proc";

	if (pid)
		snprintf(path, sizeof(path), "/proc/%d/%s", pid, folder);

	DIR *listing = opendir(path);

	if (!listing)
		return -errno;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		const char *name = entry->d_name;
		uint64_t number = 0;

		if (take_number(&name, &number))
			each(tree, pid, (int)number);
	}
	closedir(listing);
	return 0;
}

static void add_process(struct tree *tree, pid_t unused, int pid)
{
	if (pid != getpid())
		*vec_add(&tree->members) = pid;
}

static void add_member(struct tree *tree, pid_t pid)
{
	for (size_t i = 0; i < tree->members.count; i++) {
		if (tree->members.at[i] == pid)
			return;
	}
	add_process(tree, 0, pid);
}

static void add_children(struct tree *tree, pid_t pid, int thread)
{
	char path[64], *word = NULL;
	size_t size = 0;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/children", pid, thread);

	FILE *file = fopen(path, "re");

	if (!file)
		return;
	while (getdelim(&word, &size, ' ', file) > 0)
		add_member(tree, (pid_t)strtol(word, NULL, 10));
	free(word);
	fclose(file);
}

/* By the link's text, as stat could hang on a file of a dead server. */
static void add_if_drm(struct tree *tree, pid_t pid, int fd)
{
	char path[64], target[sizeof(DRM_FOLDER) - 1];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);
	if (readlink(path, target, sizeof(target)) == sizeof(target) &&
	    memcmp(target, DRM_FOLDER, sizeof(target)) == 0)
		*vec_add(&tree->descriptors) = (struct descriptor){pid, fd};
}

static bool is_child_of_gpuprof(pid_t pid)
{
	char text[512];
	const char *name_end =
		read_text(text, sizeof(text), "/proc/%d/stat", pid) > 0 ? strrchr(text, ')') : NULL;

	return name_end && strlen(name_end) > 3 && strtol(name_end + 3, NULL, 10) == getppid();
}

/* One that is ending has none, and the kernel then gives its descriptor folder to root. */
static bool has_memory(pid_t pid)
{
	char text[32];

	return read_text(text, sizeof(text), "/proc/%d/statm", pid) > 0 && *text != '0';
}

/* Members stay until they end, as one whose parent ends leaves the kernel's tree. */
static void find_members(struct tree *tree)
{
	size_t kept = 0;

	if (!tree->next_search_ns) {
		add_member(tree, tree->root);
		/* gpuprof adopts the orphans of a program that it started. */
		if (is_child_of_gpuprof(tree->root))
			add_member(tree, getppid());
	}
	for (size_t i = 0; i < tree->members.count; i++) {
		if (list_numbers(tree, tree->members.at[i], "task", add_children) < 0)
			tree->members.at[i] = 0;
	}
	for (size_t i = 0; i < tree->members.count; i++) {
		if (tree->members.at[i])
			tree->members.at[kept++] = tree->members.at[i];
	}
	tree->members.count = kept;
}

void tree_refresh(struct tree *tree)
{
	if (clock_ns() < tree->next_search_ns)
		return;

	const int64_t before_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);

	if (tree->root) {
		find_members(tree);
	} else {
		tree->members.count = 0;
		list_numbers(tree, 0, NULL, add_process);
	}
	tree->descriptors.count = 0;
	for (size_t i = 0; i < tree->members.count; i++) {
		if (list_numbers(tree, tree->members.at[i], "fd", add_if_drm) == -EACCES)
			tree->denied |= tree->members.at[i] == tree->root && has_memory(tree->root);
	}
	tree->next_search_ns =
		clock_ns() + REST_PER_SEARCH * (clock_read(CLOCK_THREAD_CPUTIME_ID) - before_ns);
}

void tree_free(struct tree *tree)
{
	vec_free(&tree->members);
	vec_free(&tree->descriptors);
}

bool tree_can_follow(void)
{
	return access("/proc/thread-self/children", R_OK) == 0;
}
