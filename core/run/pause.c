/* Pauses and resumes recording, and handles the signal that does so. */
#include "run/pause.h"

#include "base/log.h"
#include "host/memory.h"
#include "spool/switches.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct spool_folder *_Atomic listening;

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

/* By how much `switches` has to grow. */
static uint32_t steps_to(const struct session *session, uint32_t switches, enum pause_switch wanted)
{
	if (wanted == SWITCH_TOGGLE ||
	    session_is_paused(session, switches) != (wanted == SWITCH_PAUSE))
		return 1;
	/* Under --paused, processes may have resumed by themselves. Any change makes them follow.
	 */
	return wanted == SWITCH_PAUSE && !switches ? 2 : 0;
}

bool pause_switch(struct session *session, const char *folder, enum pause_switch wanted)
{
	uint32_t switches = session->switches, steps = 0;

	do {
		steps = steps_to(session, switches, wanted);
		if (!steps)
			return false;
		session->switched_ns = clock_ns();
		session->switched_ticks = clock_ticks(session->tsc);
		if (!switches_note(folder, switches, switches + steps, session->switched_ns))
			session->untimed = true;
	} while (!atomic_compare_exchange_strong(&session->switches, &switches, switches + steps));
	session_wake_samplers(session);
	session_wake_packer(session);
	return true;
}

bool pause_is_on(const struct session *session)
{
	const uint32_t switches = session->switches;

	return switches && session_is_paused(session, switches);
}

bool pause_lets_samplers_rest(const struct session *session)
{
	return pause_is_on(session) ||
	       (session->start_paused && !session->switches && !session->self_resumed);
}

void pause_sleep(struct session *session, uint32_t heard, int64_t ns)
{
	const struct timespec timeout = clock_timespec(ns);

	if (pause_lets_samplers_rest(session))
		syscall(SYS_futex, &session->sampler_bell, FUTEX_WAIT, heard, &timeout, NULL, 0);
}

static void on_signal(int number)
{
	const int saved = errno;
	const struct spool_folder *spool = listening;

	if (spool)
		pause_switch(spool->session, spool->path, SWITCH_TOGGLE);
	errno = saved;
}

void pause_listen(int number, const struct spool_folder *spool)
{
	const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
	sigset_t only;

	listening = spool;
	sigaction(number, &action, NULL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
}

void pause_forget(void)
{
	listening = NULL;
}
