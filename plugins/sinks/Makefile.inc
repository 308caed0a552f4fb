plugin_LTLIBRARIES += plugins/text.la plugins/csv.la plugins/json.la

plugins_text_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_text_la_LIBADD = $(HOST_LIBS)
plugins_text_la_SOURCES = \
	plugins/sinks/text/added.c \
	plugins/sinks/text/cells.c \
	plugins/sinks/text/cells.h \
	plugins/sinks/text/code.c \
	plugins/sinks/text/diff.c \
	plugins/sinks/text/distinct.c \
	plugins/sinks/text/distinct.h \
	plugins/sinks/text/energy.c \
	plugins/sinks/text/grid.c \
	plugins/sinks/text/grid.h \
	plugins/sinks/text/headline.c \
	plugins/sinks/text/page.c \
	plugins/sinks/text/page.h \
	plugins/sinks/text/sections.c \
	plugins/sinks/text/sparkline.c \
	plugins/sinks/text/step.c \
	plugins/sinks/text/text.c

plugins_csv_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_csv_la_LIBADD = $(HOST_LIBS)
plugins_csv_la_SOURCES = plugins/sinks/csv/csv.c

plugins_json_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_json_la_LIBADD = $(HOST_LIBS)
plugins_json_la_SOURCES = plugins/sinks/json/json.c

# What the formats for viewers share.
VIEWER_LIBS = plugins/sinks/libcommon.la $(HOST_LIBS)
EMBED = $(MKDIR_P) $(@D) && $(SHELL) $(srcdir)/plugins/sinks/common/embed.sh
EXTRA_DIST += plugins/sinks/common/embed.sh plugins/sinks/sqlite/schema.sql

noinst_LTLIBRARIES += plugins/sinks/libcommon.la
plugins_sinks_libcommon_la_SOURCES = \
	plugins/sinks/common/embedded.h \
	plugins/sinks/common/identity.c \
	plugins/sinks/common/identity.h \
	plugins/sinks/common/lanes.c \
	plugins/sinks/common/lanes.h \
	plugins/sinks/common/profile.c \
	plugins/sinks/common/profile.h \
	plugins/sinks/common/protobuf.h \
	plugins/sinks/common/records.c \
	plugins/sinks/common/records.h

plugin_LTLIBRARIES += plugins/perfetto.la plugins/chrome.la plugins/paraver.la

plugins_perfetto_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_perfetto_la_LIBADD = $(VIEWER_LIBS)
plugins_perfetto_la_SOURCES = plugins/sinks/perfetto/perfetto.c

plugins_chrome_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_chrome_la_LIBADD = $(VIEWER_LIBS)
plugins_chrome_la_SOURCES = plugins/sinks/chrome/chrome.c

plugins_paraver_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_paraver_la_LIBADD = $(VIEWER_LIBS)
plugins_paraver_la_SOURCES = plugins/sinks/paraver/paraver.c

plugin_LTLIBRARIES += plugins/folded.la
plugins_folded_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_folded_la_LIBADD = $(VIEWER_LIBS)
plugins_folded_la_SOURCES = plugins/sinks/folded/folded.c

if WITH_PPROF
plugin_LTLIBRARIES += plugins/pprof.la
plugins_pprof_la_CPPFLAGS = $(AM_CPPFLAGS) $(ZLIB_CFLAGS)
plugins_pprof_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_pprof_la_LIBADD = $(VIEWER_LIBS) $(ZLIB_LIBS)
plugins_pprof_la_SOURCES = plugins/sinks/pprof/pprof.c
endif

if WITH_PROMETHEUS
plugin_LTLIBRARIES += plugins/prometheus.la
plugins_prometheus_la_CPPFLAGS = $(AM_CPPFLAGS) $(MICROHTTPD_CFLAGS)
plugins_prometheus_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_prometheus_la_LIBADD = $(HOST_LIBS) $(MICROHTTPD_LIBS)
plugins_prometheus_la_SOURCES = \
	plugins/sinks/prometheus/metrics.c \
	plugins/sinks/prometheus/metrics.h \
	plugins/sinks/prometheus/prometheus.c \
	plugins/sinks/prometheus/series.c \
	plugins/sinks/prometheus/series.h \
	plugins/sinks/prometheus/server.c \
	plugins/sinks/prometheus/server.h
endif

if WITH_TOP
plugin_LTLIBRARIES += plugins/top.la
plugins_top_la_CPPFLAGS = $(AM_CPPFLAGS) $(NCURSES_CFLAGS)
plugins_top_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_top_la_LIBADD = $(HOST_LIBS) $(NCURSES_LIBS)
plugins_top_la_SOURCES = \
	plugins/sinks/top/layout.c \
	plugins/sinks/top/layout.h \
	plugins/sinks/top/screen.c \
	plugins/sinks/top/screen.h \
	plugins/sinks/top/top.c \
	plugins/sinks/top/view.c \
	plugins/sinks/top/view.h
endif

if WITH_SQLITE
plugin_LTLIBRARIES += plugins/sqlite.la
plugins_sqlite_la_CPPFLAGS = $(AM_CPPFLAGS) $(SQLITE_CFLAGS)
plugins_sqlite_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_sqlite_la_LIBADD = $(VIEWER_LIBS) $(SQLITE_LIBS)
plugins_sqlite_la_SOURCES = plugins/sinks/sqlite/sqlite.c
nodist_plugins_sqlite_la_SOURCES = plugins/sinks/sqlite/schema.c
endif

CLEANFILES += plugins/sinks/sqlite/schema.c
plugins/sinks/sqlite/schema.c: $(srcdir)/plugins/sinks/sqlite/schema.sql plugins/sinks/common/embed.sh
	$(AM_V_GEN)$(EMBED) embedded_schema $(srcdir)/plugins/sinks/sqlite/schema.sql >$@.new && mv $@.new $@

plugin_LTLIBRARIES += plugins/parquet.la
plugins_parquet_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_parquet_la_LIBADD = $(VIEWER_LIBS)
plugins_parquet_la_SOURCES = plugins/sinks/parquet/duckdb.h plugins/sinks/parquet/parquet.c

plugin_LTLIBRARIES += plugins/html.la
plugins_html_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_html_la_LIBADD = $(VIEWER_LIBS)
nodist_plugins_html_la_SOURCES = plugins/sinks/html/embedded.c
plugins_html_la_SOURCES = \
	plugins/sinks/html/html.c \
	plugins/sinks/html/names.c \
	plugins/sinks/html/names.h \
	plugins/sinks/html/page.c \
	plugins/sinks/html/page.h \
	plugins/sinks/html/samples.c \
	plugins/sinks/html/samples.h \
	plugins/sinks/html/source.c \
	plugins/sinks/html/source.h \
	plugins/sinks/html/stacks.c \
	plugins/sinks/html/stacks.h \
	plugins/sinks/html/summary.c \
	plugins/sinks/html/summary.h \
	plugins/sinks/html/timeline.c \
	plugins/sinks/html/timeline.h \
	plugins/sinks/html/windows.c \
	plugins/sinks/html/windows.h

PAGE = $(srcdir)/plugins/sinks/html/page
# Each comes after those whose values it uses as it loads.
PAGE_MODULES = \
	$(PAGE)/types.js \
	$(PAGE)/dom.js \
	$(PAGE)/format.js \
	$(PAGE)/address.js \
	$(PAGE)/stacks.js \
	$(PAGE)/model.js \
	$(PAGE)/gaps.js \
	$(PAGE)/palette.js \
	$(PAGE)/kernels.js \
	$(PAGE)/inspect.js \
	$(PAGE)/tables.js \
	$(PAGE)/measure.js \
	$(PAGE)/paint.js \
	$(PAGE)/overlay.js \
	$(PAGE)/ruler.js \
	$(PAGE)/rows.js \
	$(PAGE)/gutter.js \
	$(PAGE)/pointing.js \
	$(PAGE)/search.js \
	$(PAGE)/controls.js \
	$(PAGE)/notes.js \
	$(PAGE)/permalink.js \
	$(PAGE)/timeline.js \
	$(PAGE)/tally.js \
	$(PAGE)/iterations.js \
	$(PAGE)/critical.js \
	$(PAGE)/headline.js \
	$(PAGE)/verdict.js \
	$(PAGE)/profile.js \
	$(PAGE)/flame.js \
	$(PAGE)/source.js \
	$(PAGE)/code.js \
	$(PAGE)/ranks.js \
	$(PAGE)/compare.js \
	$(PAGE)/main.js
PAGE_STYLES = \
	$(PAGE)/colours.css \
	$(PAGE)/page.css \
	$(PAGE)/verdict.css \
	$(PAGE)/timeline.css \
	$(PAGE)/code.css \
	$(PAGE)/tables.css
EXTRA_DIST += $(PAGE)/page.html $(PAGE_STYLES) $(PAGE_MODULES)

CLEANFILES += plugins/sinks/html/embedded.c
plugins/sinks/html/embedded.c: $(PAGE)/page.html $(PAGE_STYLES) $(PAGE_MODULES) plugins/sinks/common/embed.sh
	$(AM_V_GEN)$(EMBED) embedded_markup $(PAGE)/page.html >$@.new
	@$(EMBED) embedded_style $(PAGE_STYLES) >>$@.new
	@$(EMBED) embedded_script $(PAGE_MODULES) >>$@.new && mv $@.new $@

include tests/viewers/Makefile.inc
