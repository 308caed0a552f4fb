/* Reads and changes the slots in which the dynamic linker puts the addresses of a library's
 * imports. */
#ifndef GUEST_IMPORTS_H
#define GUEST_IMPORTS_H

#include <link.h>
#include <stdbool.h>

struct import {
	const struct dl_phdr_info *library;
	const char *name;
	void **slot;
	bool is_call; /* it belongs to the PLT, and otherwise holds an address that the code takes
		       */
};

#pragma GCC visibility push(hidden)

/* Both give 0 if the dynamic section has no such entry. */
size_t dynamic_value(const ElfW(Dyn) * section, ElfW(Sxword) tag);
const void *dynamic_address(const ElfW(Dyn) * section, ElfW(Addr) base, ElfW(Sxword) tag);

/* These three are for a callback of dl_iterate_phdr, whose lock keeps the library mapped. */
bool library_holds(const struct dl_phdr_info *library, const void *address);
void imports_each(const struct dl_phdr_info *library,
		  void (*each)(const struct import *import, void *context), void *context);
/* Does nothing if the slot no longer holds `old`, or cannot be made writable. */
void import_replace(const struct import *import, void *old, void *address);

#pragma GCC visibility pop

#endif
