# Only the core sees core/: a plugin gets include/ alone, like anybody else's.
CORE_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/core $(INIH_CFLAGS) $(ZSTD_CFLAGS)

noinst_LIBRARIES = core/libcore.a
core_libcore_a_CPPFLAGS = $(CORE_CPPFLAGS)
core_libcore_a_SOURCES = \
	core/analysis/analysis.c \
	core/analysis/analysis.h \
	core/analysis/breakdown.c \
	core/analysis/counters.c \
	core/analysis/devices.c \
	core/analysis/errors.c \
	core/analysis/health.c \
	core/analysis/histogram.c \
	core/analysis/histogram.h \
	core/analysis/listing.c \
	core/analysis/run.c \
	core/analysis/tally.c \
	core/base/clock.h \
	core/base/file.c \
	core/base/file.h \
	core/base/hash.h \
	core/base/log.c \
	core/base/log.h \
	core/base/map.c \
	core/base/map.h \
	core/base/mem.c \
	core/base/mem.h \
	core/base/text.c \
	core/base/text.h \
	core/capture/catalog.c \
	core/capture/catalog.h \
	core/capture/column.c \
	core/capture/column.h \
	core/capture/decode.c \
	core/capture/decode.h \
	core/capture/encode.c \
	core/capture/encode.h \
	core/capture/facts.c \
	core/capture/facts.h \
	core/capture/format.c \
	core/capture/format.h \
	core/capture/index.c \
	core/capture/packer.c \
	core/capture/packer.h \
	core/capture/scan.c \
	core/capture/scan.h \
	core/capture/source.c \
	core/capture/source.h \
	core/capture/spool_reader.c \
	core/capture/spool_reader.h \
	core/capture/timebase.c \
	core/capture/timebase.h \
	core/capture/writer.c \
	core/capture/writer.h \
	core/config/config.c \
	core/config/config.h \
	core/config/ini.c \
	core/config/plain.c \
	core/config/plain.h \
	core/config/value.c \
	core/config/value.h \
	core/loader/home.c \
	core/loader/home.h \
	core/loader/host.c \
	core/loader/plugin.c \
	core/loader/plugin.h \
	core/loader/registry.c \
	core/loader/registry.h \
	core/pipeline/merge.c \
	core/pipeline/merge.h \
	core/pipeline/pipeline.c \
	core/pipeline/pipeline.h \
	core/pipeline/range_store.c \
	core/pipeline/range_store.h \
	core/pipeline/ranges.c \
	core/pipeline/ranges.h \
	core/run/capture_file.c \
	core/run/capture_file.h \
	core/run/environment.c \
	core/run/environment.h \
	core/run/program.c \
	core/run/program.h \
	core/run/recording.c \
	core/run/recording.h \
	core/run/samplers.c \
	core/run/samplers.h \
	core/run/session.c \
	core/run/session.h
CORE_LIBS = core/libcore.a $(INIH_LIBS) $(ZSTD_LIBS) -lltdl

gpuprof_CPPFLAGS = $(CORE_CPPFLAGS)
gpuprof_LDADD = $(CORE_LIBS)
gpuprof_SOURCES = \
	core/cli/arguments.c \
	core/cli/cli.h \
	core/cli/context.c \
	core/cli/doctor.c \
	core/cli/help.c \
	core/cli/list.c \
	core/cli/main.c \
	core/cli/output.c \
	core/cli/output.h \
	core/cli/report.c \
	core/cli/report.h \
	core/cli/run.c \
	core/cli/survey.c

lib_libgpuprof_recorder_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/core
lib_libgpuprof_recorder_la_LDFLAGS = $(GUEST_LDFLAGS)
lib_libgpuprof_recorder_la_SOURCES = \
	core/recorder/api.c \
	core/recorder/dictionary.c \
	core/recorder/internal.h \
	core/recorder/layout.h \
	core/recorder/marks.c \
	core/recorder/process.c \
	core/recorder/ranges.c \
	core/recorder/spool.c \
	core/recorder/thread.c

BUILT_SOURCES = paths.h
CLEANFILES = paths.h
FROM_BIN = realpath --canonicalize-missing --no-symlinks --relative-to="$(bindir)"
SYSTEM_CONFIG = $(sysconfdir)/gpuprof/gpuprof.ini

paths.h: Makefile
	$(AM_V_GEN){ \
		echo "#define LIBTOOL_FOLDER \"$(objdir)\""; \
		echo "#define LIBRARY_FOLDER \"$(pkglibdir)\""; \
		echo "#define LIBRARY_FOLDER_FROM_BIN \"$$($(FROM_BIN) "$(pkglibdir)")\""; \
		echo "#define SYSTEM_CONFIG \"$(SYSTEM_CONFIG)\""; \
		echo "#define SYSTEM_CONFIG_FROM_BIN \"$$($(FROM_BIN) "$(SYSTEM_CONFIG)")\""; \
	} >$@
