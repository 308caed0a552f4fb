noinst_LTLIBRARIES += plugins/sinks/libcommon.la
plugins_sinks_libcommon_la_SOURCES = plugins/sinks/common.c plugins/sinks/common.h

plugin_LTLIBRARIES += plugins/text.la plugins/csv.la plugins/json.la

plugins_text_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_text_la_LIBADD = plugins/sinks/libcommon.la
plugins_text_la_SOURCES = \
	plugins/sinks/answer.c \
	plugins/sinks/changes.c \
	plugins/sinks/grid.c \
	plugins/sinks/grid.h \
	plugins/sinks/page.c \
	plugins/sinks/page.h \
	plugins/sinks/readable.c \
	plugins/sinks/readable.h \
	plugins/sinks/sections.c \
	plugins/sinks/sparkline.c \
	plugins/sinks/text.c

plugins_csv_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_csv_la_LIBADD = plugins/sinks/libcommon.la
plugins_csv_la_SOURCES = plugins/sinks/csv.c

plugins_json_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_json_la_LIBADD = plugins/sinks/libcommon.la
plugins_json_la_SOURCES = plugins/sinks/json.c
