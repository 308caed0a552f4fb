/* The handler of fatal signals that restores a card. */
#include "rescue.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

static void (*armed)(void *context);
static void *armed_context;
static sigset_t taken;

static bool ends_the_process(int number)
{
	return number != SIGCHLD && number != SIGCONT && number != SIGURG && number != SIGWINCH &&
	       number != SIGTSTP && number != SIGTTIN && number != SIGTTOU;
}

/* The signal is blocked in here, and takes its default course on return. */
static void handle(int number)
{
	armed(armed_context);
	signal(number, SIG_DFL);
	raise(number);
}

void rescue_arm(void (*rescue)(void *context), void *context)
{
	struct sigaction action = {.sa_handler = handle}, old;

	armed = rescue;
	armed_context = context;
	sigfillset(&action.sa_mask);
	sigemptyset(&taken);
	for (int number = 1; number < NSIG; number++) {
		if (ends_the_process(number) && sigaction(number, NULL, &old) == 0 &&
		    old.sa_handler == SIG_DFL && sigaction(number, &action, NULL) == 0)
			sigaddset(&taken, number);
	}
}

void rescue_disarm(void)
{
	for (int number = 1; number < NSIG; number++) {
		if (sigismember(&taken, number) == 1)
			signal(number, SIG_DFL);
	}
}
