if WITH_STACKS
noinst_LTLIBRARIES += plugins/stacks/libpython.la
plugin_LTLIBRARIES += plugins/stacks.la plugins/stacks-probe.la

plugins_stacks_libpython_la_SOURCES = \
	plugins/stacks/cache.h \
	plugins/stacks/locations.h \
	plugins/stacks/memory.c \
	plugins/stacks/memory.h \
	plugins/stacks/mode.h \
	plugins/stacks/python/autograd.c \
	plugins/stacks/python/autograd.h \
	plugins/stacks/python/code.c \
	plugins/stacks/python/code.h \
	plugins/stacks/python/frames.c \
	plugins/stacks/python/frames.h \
	plugins/stacks/python/layout.c \
	plugins/stacks/python/layout.h \
	plugins/stacks/roster.h

plugins_stacks_la_CPPFLAGS = $(AM_CPPFLAGS) $(DW_CFLAGS)
plugins_stacks_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_stacks_la_LIBADD = plugins/stacks/libpython.la $(HOST_LIBS) $(DW_LIBS)
plugins_stacks_la_SOURCES = \
	plugins/stacks/operators.c \
	plugins/stacks/operators.h \
	plugins/stacks/plugin.c \
	plugins/stacks/sampler/doze.c \
	plugins/stacks/sampler/doze.h \
	plugins/stacks/sampler/look.c \
	plugins/stacks/sampler/perf.c \
	plugins/stacks/sampler/perf.h \
	plugins/stacks/sampler/rules.c \
	plugins/stacks/sampler/rules.h \
	plugins/stacks/sampler/sampler.c \
	plugins/stacks/sampler/sampler.h \
	plugins/stacks/sampler/states.c \
	plugins/stacks/sampler/states.h \
	plugins/stacks/sampler/threads.c \
	plugins/stacks/sampler/threads.h \
	plugins/stacks/sampler/unwind.c \
	plugins/stacks/sampler/unwind.h \
	plugins/stacks/symbols/binary.c \
	plugins/stacks/symbols/lines.c \
	plugins/stacks/symbols/names.c \
	plugins/stacks/symbols/ownership.c \
	plugins/stacks/symbols/resolve.c \
	plugins/stacks/symbols/symbols.h

# libunwind is opened at run time, so only its header is used.
plugins_stacks_probe_la_CPPFLAGS = $(AM_CPPFLAGS) $(UNWIND_CFLAGS)
plugins_stacks_probe_la_LDFLAGS = $(GUEST_LDFLAGS)
plugins_stacks_probe_la_LIBADD = plugins/stacks/libpython.la $(GUEST_LIBS)
plugins_stacks_probe_la_SOURCES = \
	plugins/stacks/probe/callers.c \
	plugins/stacks/probe/enrol.c \
	plugins/stacks/probe/interpreter.c \
	plugins/stacks/probe/modules.c \
	plugins/stacks/probe/probe.c \
	plugins/stacks/probe/probe.h \
	plugins/stacks/probe/traces.c \
	plugins/stacks/probe/unwinder.c
endif
