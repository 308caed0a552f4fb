lib_libgpuprof_recorder_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/core
lib_libgpuprof_recorder_la_LDFLAGS = $(GUEST_LDFLAGS)
lib_libgpuprof_recorder_la_LIBADD = $(GUEST_LIBS)
lib_libgpuprof_recorder_la_SOURCES = \
	core/recorder/announce.c \
	core/recorder/api.c \
	core/recorder/dictionary.c \
	core/recorder/internal.h \
	core/recorder/marks.c \
	core/recorder/pausing.c \
	core/recorder/pool.c \
	core/recorder/process.c \
	core/recorder/ranges.c \
	core/recorder/sanitizer.c \
	core/recorder/spool.c \
	core/recorder/stacks.c \
	core/recorder/thread.c
