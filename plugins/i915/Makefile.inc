if WITH_I915
plugin_LTLIBRARIES += plugins/i915.la
noinst_LTLIBRARIES += plugins/i915/libparsers.la

# What needs no device, for the fuzz targets and the benchmark too.
plugins_i915_libparsers_la_LIBADD = $(HOST_LIBS)
plugins_i915_libparsers_la_SOURCES = \
	plugins/i915/fdinfo.c \
	plugins/i915/fdinfo.h \
	plugins/i915/i915.c \
	plugins/i915/i915.h \
	plugins/i915/load.c \
	plugins/i915/load.h \
	plugins/i915/oa/decoder.c \
	plugins/i915/oa/decoder.h \
	plugins/i915/oa/metrics.c \
	plugins/i915/oa/metrics.h \
	plugins/i915/oa/publisher.c \
	plugins/i915/oa/publisher.h \
	plugins/i915/oa/records.h \
	plugins/i915/oa/replay.c \
	plugins/i915/oa/replay.h \
	plugins/i915/oa/sets.c \
	plugins/i915/oa/sets.h \
	plugins/i915/oa/summary.c \
	plugins/i915/oa/summary.h \
	plugins/i915/oa/timeline.c \
	plugins/i915/oa/timeline.h \
	plugins/i915/platform.c \
	plugins/i915/platform.h

plugins_i915_la_CPPFLAGS = $(AM_CPPFLAGS) $(DRM_CFLAGS)
plugins_i915_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_i915_la_LIBADD = plugins/i915/libparsers.la $(DRM_LIBS)
plugins_i915_la_SOURCES = \
	plugins/i915/backend.h \
	plugins/i915/device.c \
	plugins/i915/device.h \
	plugins/i915/node.c \
	plugins/i915/node.h \
	plugins/i915/oa/config.c \
	plugins/i915/oa/config.h \
	plugins/i915/oa/kernel.c \
	plugins/i915/oa/kernel.h \
	plugins/i915/oa/stream.c \
	plugins/i915/oa/stream.h \
	plugins/i915/plugin.c \
	plugins/i915/pmu.c \
	plugins/i915/pmu.h \
	plugins/i915/sampler.c \
	plugins/i915/subcommands/decode.c \
	plugins/i915/subcommands/duration.c \
	plugins/i915/subcommands/perfmon.c \
	plugins/i915/subcommands/selftest.c \
	plugins/i915/subcommands/subcommands.h \
	plugins/i915/survey.c \
	plugins/i915/tree.c \
	plugins/i915/tree.h
endif

include tests/i915/Makefile.inc
