/* A forged symbol of 200 bytes can take hours to demangle, so a child tries first. */
#include "host/symbols.h"

#include "guest/demangle.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

bool symbols_can_be_demangled(const char *const *symbols, size_t count)
{
	int ends[2];
	char done = 0;

	demangle_start();
	if (pipe2(ends, O_CLOEXEC) != 0)
		return false;

	const pid_t child = fork();

	if (!child) {
		if (setrlimit(RLIMIT_CPU, &(struct rlimit){1, 1}) != 0)
			_exit(1);
		for (size_t i = 0; i < count; i++)
			free(demangle_symbol(symbols[i]));
		_exit(write(ends[1], "!", 1) != 1);
	}
	close(ends[1]);

	const bool finished = TEMP_FAILURE_RETRY(read(ends[0], &done, 1)) == 1;

	close(ends[0]);
	if (child > 0)
		waitpid(child, NULL, 0);
	return finished;
}
