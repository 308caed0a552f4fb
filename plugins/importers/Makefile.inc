# What the importers share.
IMPORTER_LIBS = plugins/importers/libcommon.la $(HOST_LIBS)
noinst_LTLIBRARIES += plugins/importers/libcommon.la
plugins_importers_libcommon_la_SOURCES = \
	plugins/importers/common/draft.c \
	plugins/importers/common/draft.h \
	plugins/importers/common/gpu.c \
	plugins/importers/common/gpu.h \
	plugins/importers/common/torch.c \
	plugins/importers/common/torch.h

if WITH_KINETO
# The fuzz target links this too.
noinst_LTLIBRARIES += plugins/importers/libkineto.la
plugins_importers_libkineto_la_CPPFLAGS = $(AM_CPPFLAGS) $(SIMDJSON_CFLAGS)
plugins_importers_libkineto_la_CXXFLAGS = -std=c++17 -fvisibility=hidden $(WARNINGS)
plugins_importers_libkineto_la_SOURCES = \
	plugins/importers/kineto/chrome.c \
	plugins/importers/kineto/devices.c \
	plugins/importers/kineto/fields.c \
	plugins/importers/kineto/fields.h \
	plugins/importers/kineto/kineto.c \
	plugins/importers/kineto/parser.cpp \
	plugins/importers/kineto/parser.h \
	plugins/importers/kineto/stream.c \
	plugins/importers/kineto/stream.h \
	plugins/importers/kineto/trace.c \
	plugins/importers/kineto/trace.h \
	plugins/importers/kineto/worker.c \
	plugins/importers/kineto/worker.h
KINETO_LIBS = plugins/importers/libkineto.la $(IMPORTER_LIBS) $(SIMDJSON_LIBS) -lstdc++ -lpthread

plugin_LTLIBRARIES += plugins/kineto.la
# The C++ library's templates would be exported otherwise.
plugins_kineto_la_LDFLAGS = $(MODULE_LDFLAGS) -Wl,--exclude-libs,ALL
plugins_kineto_la_LIBADD = $(KINETO_LIBS)
plugins_kineto_la_SOURCES = plugins/importers/kineto/plugin.c

check_PROGRAMS += tests/fuzz/trace_json
tests_fuzz_trace_json_SOURCES = tests/fuzz/trace_json.c plugins/importers/kineto/plugin.c
tests_fuzz_trace_json_CPPFLAGS = $(CORE_CPPFLAGS)
tests_fuzz_trace_json_LDADD = $(FUZZ_MAIN) core/libcore.a $(KINETO_LIBS) $(CORE_LIBS)
endif

if WITH_NSYS
plugin_LTLIBRARIES += plugins/nsys.la
plugins_nsys_la_CPPFLAGS = $(AM_CPPFLAGS) $(SQLITE_CFLAGS)
plugins_nsys_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_nsys_la_LIBADD = $(IMPORTER_LIBS) $(SQLITE_LIBS)
plugins_nsys_la_SOURCES = \
	plugins/importers/nsys/activities.c \
	plugins/importers/nsys/database.c \
	plugins/importers/nsys/nsys.h \
	plugins/importers/nsys/nvtx.c \
	plugins/importers/nsys/plugin.c \
	plugins/importers/nsys/target.c
endif
