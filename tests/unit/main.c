/* Runs every group of unit tests that is linked in. */
#include "unit.h"

/* The linker's bounds of the section that UNIT_GROUP fills. */
extern int (*const first_group[])(void) __asm__("__start_unit_groups");
extern int (*const end_of_groups[])(void) __asm__("__stop_unit_groups");

int main(void)
{
	int failed = 0;

	for (int (*const *group)(void) = first_group; group != end_of_groups; group++)
		failed += (*group)();
	return failed != 0;
}
