VIEWER_LIBS = plugins/viewers/libviewers.la plugins/sinks/libcommon.la -lm
EMBED = $(MKDIR_P) $(@D) && $(SHELL) $(srcdir)/plugins/viewers/embed.sh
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
	$(AM_V_GEN)$(EMBED) embedded_schema $(srcdir)/plugins/viewers/schema.sql >$@.new && mv $@.new $@

plugin_LTLIBRARIES += plugins/html.la
plugins_html_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_html_la_LIBADD = $(VIEWER_LIBS)
nodist_plugins_html_la_SOURCES = plugins/viewers/page.c
plugins_html_la_SOURCES = \
	plugins/viewers/html/html.c \
	plugins/viewers/html/names.c \
	plugins/viewers/html/names.h \
	plugins/viewers/html/page.c \
	plugins/viewers/html/page.h \
	plugins/viewers/html/summary.c \
	plugins/viewers/html/summary.h \
	plugins/viewers/html/timeline.c \
	plugins/viewers/html/timeline.h \
	plugins/viewers/html/windows.c \
	plugins/viewers/html/windows.h

PAGE = $(srcdir)/plugins/viewers/page
# Each comes after those whose values it uses as it loads.
PAGE_MODULES = \
	$(PAGE)/types.js \
	$(PAGE)/dom.js \
	$(PAGE)/format.js \
	$(PAGE)/model.js \
	$(PAGE)/palette.js \
	$(PAGE)/paint.js \
	$(PAGE)/ruler.js \
	$(PAGE)/inspect.js \
	$(PAGE)/search.js \
	$(PAGE)/controls.js \
	$(PAGE)/timeline.js \
	$(PAGE)/tables.js \
	$(PAGE)/iterations.js \
	$(PAGE)/verdict.js \
	$(PAGE)/compare.js \
	$(PAGE)/main.js
EXTRA_DIST += $(PAGE)/page.html $(PAGE)/page.css $(PAGE_MODULES)

CLEANFILES += plugins/viewers/page.c
plugins/viewers/page.c: $(PAGE)/page.html $(PAGE)/page.css $(PAGE_MODULES) plugins/viewers/embed.sh
	$(AM_V_GEN)$(EMBED) embedded_markup $(PAGE)/page.html >$@.new
	@$(EMBED) embedded_style $(PAGE)/page.css >>$@.new
	@$(EMBED) embedded_script $(PAGE_MODULES) >>$@.new && mv $@.new $@

include tests/viewers/Makefile.inc
