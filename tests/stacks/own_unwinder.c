/* Prints its depth as libunwind finds it, and errno after that. */
#include "../programs/rig.h"

#include <errno.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

static void print_depth(void)
{
	void *addresses[64];

	errno = 0;

	const int depth = unw_backtrace(addresses, 64);

	printf("%d %d\n", depth, errno);
}

int main(void)
{
	print_depth();

	const struct rig rig = rig_open(0);

	rig_launch(rig.queue, rig.tick, NULL, NULL);
	print_depth();
	return clFinish(rig.queue);
}
