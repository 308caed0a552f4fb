core_libcore_a_SOURCES += \
	core/capture/format/catalog.c \
	core/capture/format/catalog.h \
	core/capture/format/column.c \
	core/capture/format/column.h \
	core/capture/format/decode.c \
	core/capture/format/decode.h \
	core/capture/format/encode.c \
	core/capture/format/encode.h \
	core/capture/format/facts.c \
	core/capture/format/facts.h \
	core/capture/format/format.c \
	core/capture/format/format.h \
	core/capture/format/own_code.c \
	core/capture/format/own_code.h \
	core/capture/format/properties.c \
	core/capture/format/properties.h \
	core/capture/format/scan.c \
	core/capture/format/scan.h \
	core/capture/read/align.c \
	core/capture/read/blocks.c \
	core/capture/read/follower.c \
	core/capture/read/follower.h \
	core/capture/read/index.c \
	core/capture/read/job_ranks.c \
	core/capture/read/late_work.c \
	core/capture/read/late_work.h \
	core/capture/read/memory_limit.c \
	core/capture/read/pauses.c \
	core/capture/read/pauses.h \
	core/capture/read/salvage.c \
	core/capture/read/salvage.h \
	core/capture/read/source.c \
	core/capture/read/source.h \
	core/capture/read/summary_blocks.c \
	core/capture/read/summary_blocks.h \
	core/capture/read/window_ranges.c \
	core/capture/read/window_ranges.h \
	core/capture/read/window_stacks.c \
	core/capture/read/window_stacks.h \
	core/capture/read/windows.c \
	core/capture/read/windows.h \
	core/capture/write/open_ranges.c \
	core/capture/write/open_ranges.h \
	core/capture/write/retention.c \
	core/capture/write/retention.h \
	core/capture/write/trim.c \
	core/capture/write/trim.h \
	core/capture/write/trim_job.c \
	core/capture/write/trim_job.h \
	core/capture/write/writer.c \
	core/capture/write/writer.h
EXTRA_DIST += tests/frozen

noinst_PROGRAMS += bench/generate
bench_generate_CPPFLAGS = $(CORE_CPPFLAGS)
bench_generate_LDADD = $(CORE_LIBS)

check_PROGRAMS += tests/capture/caller tests/capture/late

noinst_PROGRAMS += bench/job
bench_job_CPPFLAGS = $(CORE_CPPFLAGS)
bench_job_LDADD = $(CORE_LIBS)
