OPENCL_HOOK_CPPFLAGS = -I$(srcdir)/plugins/opencl/include
EXTRA_DIST += plugins/opencl/probe/versions.map

if WITH_OPENCL
plugin_LTLIBRARIES += plugins/opencl.la plugins/opencl-probe.la
pkginclude_HEADERS += plugins/opencl/include/gpuprof/opencl-hook.h

plugins_opencl_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_opencl_la_SOURCES = \
	plugins/opencl/inventory.c \
	plugins/opencl/inventory.h \
	plugins/opencl/opencl.h \
	plugins/opencl/plugin.c \
	plugins/opencl/survey.c \
	plugins/opencl/survey.h

plugins_opencl_probe_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_HOOK_CPPFLAGS)
plugins_opencl_probe_la_LDFLAGS = $(GUEST_LDFLAGS) \
	-Wl,--version-script=$(srcdir)/plugins/opencl/probe/versions.map
plugins_opencl_probe_la_LIBADD = $(GUEST_LIBS)
plugins_opencl_probe_la_SOURCES = \
	plugins/opencl/inventory.c \
	plugins/opencl/probe/builds.c \
	plugins/opencl/probe/calls.def \
	plugins/opencl/probe/calls.h \
	plugins/opencl/probe/chain.c \
	plugins/opencl/probe/clocks.c \
	plugins/opencl/probe/clocks.h \
	plugins/opencl/probe/command.c \
	plugins/opencl/probe/command.h \
	plugins/opencl/probe/command_buffers.c \
	plugins/opencl/probe/device.c \
	plugins/opencl/probe/device.h \
	plugins/opencl/probe/device_key.c \
	plugins/opencl/probe/device_properties.c \
	plugins/opencl/probe/hide_profiling.c \
	plugins/opencl/probe/dlsym.c \
	plugins/opencl/probe/entrance.c \
	plugins/opencl/probe/entrance.h \
	plugins/opencl/probe/errors.c \
	plugins/opencl/probe/extensions.c \
	plugins/opencl/probe/extensions.def \
	plugins/opencl/probe/extensions.h \
	plugins/opencl/probe/loader.c \
	plugins/opencl/probe/memory.c \
	plugins/opencl/probe/memory.h \
	plugins/opencl/probe/missing.c \
	plugins/opencl/probe/poller.c \
	plugins/opencl/probe/poller.h \
	plugins/opencl/probe/probe.h \
	plugins/opencl/probe/queues.c \
	plugins/opencl/probe/queues.h \
	plugins/opencl/probe/rebind.c \
	plugins/opencl/probe/collect.c \
	plugins/opencl/probe/collect.h \
	plugins/opencl/probe/timed.c \
	plugins/opencl/probe/waits.c \
	plugins/opencl/probe/work.c \
	plugins/opencl/probe/work.h
endif
