/* Lets go of the descriptors that only the program should hold. */
#include "run/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_the_programs(int fd, const char *const *kept)
{
	struct stat info, other;

	/* Our own are all closed on exec. */
	if (fd == STDERR_FILENO || fcntl(fd, F_GETFD) != 0 || fstat(fd, &info) != 0 ||
	    !(S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode)))
		return false;
	for (; kept && *kept; kept++) {
		if (stat(*kept, &other) == 0 && other.st_dev == info.st_dev &&
		    other.st_ino == info.st_ino)
			return false;
	}
	return true;
}

void descriptors_let_go(const char *const *kept)
{
	const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	DIR *listing = nothing < 0 ? NULL : opendir("/proc/self/fd");

	fflush(stdout);
	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		const int fd = (int)strtol(entry->d_name, NULL, 10);

		if (entry->d_name[0] != '.' && is_the_programs(fd, kept))
			dup2(nothing, fd);
	}
	if (listing)
		closedir(listing);
	if (nothing >= 0)
		close(nothing);
}
