core_libcore_a_SOURCES += \
	core/analysis/analysis.c \
	core/analysis/analysis.h \
	core/analysis/breakdown.c \
	core/analysis/buffers.c \
	core/analysis/counters.c \
	core/analysis/devices.c \
	core/analysis/errors.c \
	core/analysis/estimates.c \
	core/analysis/estimates.h \
	core/analysis/health.c \
	core/analysis/histogram.c \
	core/analysis/histogram.h \
	core/analysis/joined.c \
	core/analysis/joined.h \
	core/analysis/listing.c \
	core/analysis/overhead.c \
	core/analysis/run.c \
	core/analysis/tally.c

include tests/analysis/Makefile.inc
