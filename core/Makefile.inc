# Only the core sees core/: a plugin gets include/ and lib/, like anybody else's.
CORE_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/core $(INIH_CFLAGS) $(ZSTD_CFLAGS)

noinst_LIBRARIES = core/libcore.a
core_libcore_a_CPPFLAGS = $(CORE_CPPFLAGS)
core_libcore_a_SOURCES =
CORE_LIBS = core/libcore.a $(HOST_LIBS) $(SIGNAL_LIBS) $(INIH_LIBS) $(ZSTD_LIBS) -lltdl -lm

include core/analysis/Makefile.inc
include core/base/Makefile.inc
include core/capture/Makefile.inc
include core/cli/Makefile.inc
include core/config/Makefile.inc
include core/import/Makefile.inc
include core/kit/Makefile.inc
include core/loader/Makefile.inc
include core/pipeline/Makefile.inc
include core/recorder/Makefile.inc
include core/report/Makefile.inc
include core/run/Makefile.inc
include core/spool/Makefile.inc
include core/summary/Makefile.inc

BUILT_SOURCES += paths.h
CLEANFILES += paths.h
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
