VIEWER_LIBS = plugins/viewers/libviewers.la plugins/sinks/libcommon.la -lm
EMBED = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(SHELL) $(srcdir)/plugins/viewers/embed.sh
EXTRA_DIST += plugins/viewers/embed.sh plugins/viewers/schema.sql

noinst_LTLIBRARIES += plugins/viewers/libviewers.la
plugins_viewers_libviewers_la_SOURCES = \
	plugins/viewers/buffer.c \
	plugins/viewers/buffer.h \
	plugins/viewers/embedded.h \
	plugins/viewers/identity.c \
	plugins/viewers/identity.h \
	plugins/viewers/lanes.c \
	plugins/viewers/lanes.h \
	plugins/viewers/reading.c \
	plugins/viewers/reading.h \
	plugins/viewers/store.c \
	plugins/viewers/store.h

plugin_LTLIBRARIES += plugins/perfetto.la plugins/chrome.la plugins/paraver.la

plugins_perfetto_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_perfetto_la_LIBADD = $(VIEWER_LIBS)
plugins_perfetto_la_SOURCES = plugins/viewers/perfetto.c plugins/viewers/protobuf.h

plugins_chrome_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_chrome_la_LIBADD = $(VIEWER_LIBS)
plugins_chrome_la_SOURCES = plugins/viewers/chrome.c

plugins_paraver_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_paraver_la_LIBADD = $(VIEWER_LIBS)
plugins_paraver_la_SOURCES = plugins/viewers/paraver.c

if WITH_SQLITE
plugin_LTLIBRARIES += plugins/sqlite.la
plugins_sqlite_la_CPPFLAGS = $(AM_CPPFLAGS) $(SQLITE_CFLAGS)
plugins_sqlite_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_sqlite_la_LIBADD = $(VIEWER_LIBS) $(SQLITE_LIBS)
plugins_sqlite_la_SOURCES = plugins/viewers/sqlite.c
nodist_plugins_sqlite_la_SOURCES = plugins/viewers/schema.c
endif

CLEANFILES += plugins/viewers/schema.c
plugins/viewers/schema.c: $(srcdir)/plugins/viewers/schema.sql plugins/viewers/embed.sh
	$(EMBED) embedded_schema $(srcdir)/plugins/viewers/schema.sql >$@.new && mv $@.new $@

include tests/viewers/Makefile.inc
