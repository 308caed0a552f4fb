/*
 * fdinfo. A client is an open file, and its id is that file's position, which dup and fork share.
 * The text is the device's file `fdinfo`, in which {id} is the id, {*0.4} is that many times the
 * host's ns, and {1,5,3} is the next item at each read, and then the last.
 */
#include "model.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void client_start(int fd)
{
	char path[PATH_MAX];
	const int tally = openat(AT_FDCWD, model_path(path, "/clients"),
				 O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);

	if (write(tally, "+", 1) == 1)
		lseek(fd, lseek(tally, 0, SEEK_CUR), SEEK_SET);
	close(tally);
}

static void put_item(int out, const char *list, int64_t index)
{
	while (index-- > 0 && list[strcspn(list, ",}")] == ',')
		list += strcspn(list, ",") + 1;
	dprintf(out, "%.*s", (int)strcspn(list, ",}"), list);
}

static void fill_in(int out, const char *text, int64_t id, int64_t index, int64_t now_ns)
{
	for (const char *brace; (brace = strchr(text, '{')); text = strchr(brace, '}') + 1) {
		dprintf(out, "%.*s", (int)(brace - text), text);
		if (brace[1] == 'i')
			dprintf(out, "%" PRId64, id);
		else if (brace[1] == '*')
			dprintf(out, "%.0f", strtod(brace + 2, NULL) * (double)now_ns);
		else
			put_item(out, brace + 1, index);
	}
	dprintf(out, "%s", text);
}

int client_fdinfo(const char *path)
{
	static int64_t reads;
	const char *rest = strncmp(path, "/proc/", 6) == 0 ? strstr(path, "/fdinfo/") : NULL;
	char file[PATH_MAX], address[64];
	struct settings gpu, real, text;

	if (!rest)
		return -1;
	snprintf(file, sizeof(file), "%.*s/fd/%s", (int)(rest - path), path, rest + 8);
	if (!settings_of_link(&gpu, file) || !settings_load(&real, path))
		return -1;
	settings_load(&text, model_path(file, "/sys/devices/model/%s/fdinfo",
					setting_text(&gpu, "address", address)));

	const int64_t id = strtoll(real.text + strlen("\npos:"), NULL, 10);

	/* It is still being opened. */
	if (!id)
		return -1;

	const int out = memfd_create("fdinfo", MFD_CLOEXEC);

	journal("fdinfo %" PRId64, id);
	dprintf(out, "%s", real.text + 1);
	fill_in(out, text.text + 1, id, reads++, model_now());
	lseek(out, 0, SEEK_SET);
	return out;
}
