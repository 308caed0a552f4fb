# The support library, in two halves. Whatever links one keeps only the functions that it uses.
GUEST_LIBS = lib/libgpuprof-guest.la
HOST_LIBS = lib/libgpuprof-host.la
SUPPORT_CFLAGS = $(AM_CFLAGS) -ffunction-sections -fdata-sections
noinst_LTLIBRARIES += $(GUEST_LIBS) $(HOST_LIBS)

lib_libgpuprof_guest_la_CFLAGS = $(SUPPORT_CFLAGS)
lib_libgpuprof_guest_la_SOURCES = \
	lib/guest/arena.c \
	lib/guest/budget.c \
	lib/guest/demangle.c \
	lib/guest/handles.c \
	lib/guest/imports.c \
	lib/guest/launchers.c \
	lib/guest/name_fields.c \
	lib/guest/origins.c \
	lib/guest/stretches.c \
	lib/guest/threads.c \
	lib/guest/walk.c

guestdir = $(pkgincludedir)/support/guest
guest_HEADERS = \
	lib/guest/arena.h \
	lib/guest/budget.h \
	lib/guest/clock.h \
	lib/guest/clock_map.h \
	lib/guest/demangle.h \
	lib/guest/handles.h \
	lib/guest/hash.h \
	lib/guest/imports.h \
	lib/guest/launchers.h \
	lib/guest/macros.h \
	lib/guest/name_fields.h \
	lib/guest/next_dlsym.h \
	lib/guest/origins.h \
	lib/guest/relaxed.h \
	lib/guest/stretches.h \
	lib/guest/threads.h \
	lib/guest/uuid.h \
	lib/guest/vec.h \
	lib/guest/walk.h \
	lib/guest/work_clock.h

lib_libgpuprof_host_la_CFLAGS = $(SUPPORT_CFLAGS)
lib_libgpuprof_host_la_LIBADD = $(GUEST_LIBS) -lm
lib_libgpuprof_host_la_SOURCES = \
	lib/host/buffer.c \
	lib/host/file_kinds.c \
	lib/host/map.c \
	lib/host/memory.c \
	lib/host/operators.c \
	lib/host/places.c \
	lib/host/symbols.c \
	lib/host/tables.c \
	lib/host/text.c \
	lib/host/units.c \
	lib/host/utf8.c

hostdir = $(pkgincludedir)/support/host
host_HEADERS = \
	lib/host/buffer.h \
	lib/host/file_kinds.h \
	lib/host/heap.h \
	lib/host/map.h \
	lib/host/memory.h \
	lib/host/operators.h \
	lib/host/places.h \
	lib/host/symbols.h \
	lib/host/tables.h \
	lib/host/text.h \
	lib/host/units.h \
	lib/host/utf8.h

# Libtool's archives of them are position-independent, as a plugin needs.
archivedir = $(libdir)
archive_DATA = lib/$(objdir)/libgpuprof-guest.a lib/$(objdir)/libgpuprof-host.a
$(archive_DATA): lib/$(objdir)/%.a: lib/%.la ;

SUPPORT_PC = gpuprof-guest.pc gpuprof-host.pc
SUPPORT_UNINSTALLED_PC = gpuprof-guest-uninstalled.pc gpuprof-host-uninstalled.pc
SUPPORT_PC_FIELDS = "Name: gpuprof-$*" "Version: $(VERSION)" "Requires: gpuprof" \
	"Description: The $* half of the static support library for gpuprof's plugins"
pkgconfig_DATA += $(SUPPORT_PC)
noinst_DATA += $(SUPPORT_UNINSTALLED_PC)
CLEANFILES += $(SUPPORT_PC) $(SUPPORT_UNINSTALLED_PC)

$(SUPPORT_PC): gpuprof-%.pc: Makefile
	$(AM_V_GEN)printf '%s\n' $(PC_FOLDERS) $(SUPPORT_PC_FIELDS) \
		'Cflags: -D_GNU_SOURCE -I$${includedir}/gpuprof/support' \
		'Libs: -L$${libdir} -lgpuprof-$*$(if $(filter host,$*), -lm)' >$@

$(SUPPORT_UNINSTALLED_PC): gpuprof-%-uninstalled.pc: Makefile
	$(AM_V_GEN)printf '%s\n' $(SUPPORT_PC_FIELDS) "Cflags: -D_GNU_SOURCE -I$(abs_srcdir)/lib" \
		'Libs: -L$${pcfiledir}/lib/$(objdir) -lgpuprof-$*$(if $(filter host,$*), -lm)' >$@

include lib/signal/Makefile.inc
