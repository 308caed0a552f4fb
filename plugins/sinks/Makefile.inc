noinst_LTLIBRARIES += plugins/sinks/libcommon.la
plugins_sinks_libcommon_la_SOURCES = lib/host/utf8.c lib/host/utf8.h

plugin_LTLIBRARIES += plugins/text.la plugins/csv.la plugins/json.la

plugins_text_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_text_la_LIBADD = plugins/sinks/libcommon.la
plugins_text_la_SOURCES = \
	plugins/sinks/text/headline.c \
	plugins/sinks/text/diff.c \
	plugins/sinks/text/grid.c \
	plugins/sinks/text/grid.h \
	plugins/sinks/text/page.c \
	plugins/sinks/text/page.h \
	plugins/sinks/text/cells.c \
	plugins/sinks/text/cells.h \
	plugins/sinks/text/sections.c \
	plugins/sinks/text/sparkline.c \
	plugins/sinks/text/text.c

plugins_csv_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_csv_la_LIBADD = plugins/sinks/libcommon.la
plugins_csv_la_SOURCES = plugins/sinks/csv/csv.c

plugins_json_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_json_la_LIBADD = plugins/sinks/libcommon.la
plugins_json_la_SOURCES = plugins/sinks/json/json.c
