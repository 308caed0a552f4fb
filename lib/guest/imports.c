/* Walks a loaded library's relocations. */
#include "guest/imports.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

size_t dynamic_value(const ElfW(Dyn) * section, ElfW(Sxword) tag)
{
	for (; section && section->d_tag != DT_NULL; section++) {
		if (section->d_tag == tag)
			return section->d_un.d_val;
	}
	return 0;
}

const void *dynamic_address(const ElfW(Dyn) * section, ElfW(Addr) base, ElfW(Sxword) tag)
{
	const ElfW(Addr) address = dynamic_value(section, tag);

	/* Some architectures leave the dynamic section unrelocated. */
	return (const void *)(address && address < base ? address + base : address);
}

/* The first of `type` that holds `address`, or with NULL, the first of `type`. */
static const ElfW(Phdr) *
	find_segment(const struct dl_phdr_info *library, ElfW(Word) type, const void *address)
{
	for (size_t i = 0; i < library->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
		const uintptr_t start = library->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == type &&
		    (!address || (uintptr_t)address - start < segment->p_memsz))
			return segment;
	}
	return NULL;
}

bool library_holds(const struct dl_phdr_info *library, const void *address)
{
	return address && find_segment(library, PT_LOAD, address);
}

void imports_each(const struct dl_phdr_info *library,
		  void (*each)(const struct import *import, void *context), void *context)
{
	const ElfW(Addr) base = library->dlpi_addr;
	const ElfW(Phdr) *segment = find_segment(library, PT_DYNAMIC, NULL);
	const ElfW(Dyn) *section = segment ? (const ElfW(Dyn) *)(base + segment->p_vaddr) : NULL;
	const ElfW(Sym) *symbols = dynamic_address(section, base, DT_SYMTAB);
	const char *strings = dynamic_address(section, base, DT_STRTAB);
	const int tables = dynamic_value(section, DT_PLTREL) == DT_RELA ? 2 : 1;

	for (int is_call = 0; symbols && is_call < tables; is_call++) {
		const ElfW(Rela) *all =
			dynamic_address(section, base, is_call ? DT_JMPREL : DT_RELA);
		const size_t count =
			dynamic_value(section, is_call ? DT_PLTRELSZ : DT_RELASZ) / sizeof(*all);

		/* Those that name no symbol come first, and are most. */
		for (size_t i = is_call ? 0 : dynamic_value(section, DT_RELACOUNT);
		     all && i < count; i++) {
			const ElfW(Sym) *symbol =
				&symbols[_ElfW(ELF, __ELF_NATIVE_CLASS, R_SYM)(all[i].r_info)];

			if (symbol->st_name && symbol->st_shndx == SHN_UNDEF && !all[i].r_addend &&
			    all[i].r_offset % sizeof(void *) == 0)
				each(&(struct import){library, strings + symbol->st_name,
						      (void **)(base + all[i].r_offset), is_call},
				     context);
		}
	}
}

void import_replace(const struct import *import, void *old, void *address)
{
	const struct dl_phdr_info *library = import->library;
	const ElfW(Phdr) *segment = find_segment(library, PT_LOAD, import->slot);
	const ElfW(Phdr) *relro = find_segment(library, PT_GNU_RELRO, import->slot);
	const size_t size = (size_t)getpagesize();
	char *page = (char *)((uintptr_t)import->slot & ~(size - 1));
	/* The linker leaves a last page that the segment does not fill writable. */
	const bool sealed = relro && (uintptr_t)page + size <=
					     library->dlpi_addr + relro->p_vaddr + relro->p_memsz;

	if (!segment || !(segment->p_flags & PF_W) ||
	    (sealed && mprotect(page, size, PROT_READ | PROT_WRITE) != 0))
		return;
	__atomic_compare_exchange_n(import->slot, &old, address, false, __ATOMIC_RELEASE,
				    __ATOMIC_RELAXED);
	if (sealed)
		mprotect(page, size, PROT_READ);
}
