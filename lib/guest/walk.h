/* dl_iterate_phdr, kept apart from forks. */
#ifndef GUEST_WALK_H
#define GUEST_WALK_H

#include <link.h>

#pragma GCC visibility push(hidden)

void walk_watch_forks(void);
int walk_libraries(int (*each)(struct dl_phdr_info *library, size_t size, void *context),
		   void *context);

#pragma GCC visibility pop

#endif
