plugins_nvidia_la_CPPFLAGS = $(AM_CPPFLAGS)
plugins_nvidia_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_nvidia_la_LIBADD =
plugins_nvidia_la_SOURCES = \
	plugins/nvidia/card.c \
	plugins/nvidia/card.h \
	plugins/nvidia/crew.c \
	plugins/nvidia/crew.h \
	plugins/nvidia/plugin.c \
	plugins/nvidia/source.h \
	plugins/nvidia/sources.h \
	plugins/nvidia/telemetry/nvml.c \
	plugins/nvidia/telemetry/nvml.h \
	plugins/nvidia/telemetry/telemetry.c

if WITH_NVIDIA
plugin_LTLIBRARIES += plugins/nvidia.la
endif

include plugins/nvidia/pcounter/Makefile.inc
