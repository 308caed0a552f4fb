/* Handles the signal that pauses and resumes recording. */
#include "run/pause.h"

#include "base/log.h"
#include "host/memory.h"

#include <errno.h>
#include <signal.h>

static struct session *session;
static _Atomic bool listening;

static int realtime_signal(const char *name)
{
	char *end = NULL;

	if (strcasecmp(name, "RTMIN") == 0)
		return SIGRTMIN;
	if (strncasecmp(name, "RTMIN+", strlen("RTMIN+")) != 0)
		return -1;

	const unsigned long offset = strtoul(name + strlen("RTMIN+"), &end, 10);

	return *end || offset > (unsigned long)(SIGRTMAX - SIGRTMIN) ? -1 : SIGRTMIN + (int)offset;
}

int pause_signal_named(const struct value *setting)
{
	static const struct {
		const char *name;
		int number;
	} usable[] = {{"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"HUP", SIGHUP}, {"URG", SIGURG}};

	if (!setting->text)
		return 0;

	const char *name = setting->text + (strncasecmp(setting->text, "SIG", 3) == 0 ? 3 : 0);
	char *end = NULL;
	const long number = strtol(setting->text, &end, 10);

	for (size_t i = 0; i < LENGTH(usable); i++) {
		if (strcasecmp(name, usable[i].name) == 0 || (!*end && number == usable[i].number))
			return usable[i].number;
	}
	if (!*end && number >= SIGRTMIN && number <= SIGRTMAX)
		return (int)number;
	if (realtime_signal(name) > 0)
		return realtime_signal(name);
	return log_error("%s: '%s' cannot be the pause signal; use USR1, USR2, HUP, URG or RTMIN+N",
			 setting->origin, setting->text);
}

static void on_signal(int number)
{
	const int saved = errno;

	if (listening) {
		session->switched_ns = clock_ns();
		session->switched_ticks = clock_ticks(session->tsc);
		session->switches++;
	}
	errno = saved;
}

void pause_listen(int number, struct session *shared)
{
	const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
	sigset_t only;

	session = shared;
	listening = true;
	sigaction(number, &action, NULL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
}

bool pause_is_on(void)
{
	const uint32_t switches = session ? session->switches : 0;

	return switches && session_is_paused(session, switches);
}

void pause_forget(void)
{
	listening = false;
}
