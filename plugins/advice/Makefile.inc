plugin_LTLIBRARIES += plugins/advice.la

plugins_advice_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_advice_la_LIBADD = $(HOST_LIBS)
plugins_advice_la_SOURCES = \
	plugins/advice/frameworks.c \
	plugins/advice/frameworks.h \
	plugins/advice/plugin.c
