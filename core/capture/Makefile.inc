core_libcore_a_SOURCES += \
	core/capture/align.c \
	core/capture/blocks.c \
	core/capture/catalog.c \
	core/capture/catalog.h \
	core/capture/column.c \
	core/capture/column.h \
	core/capture/decode.c \
	core/capture/decode.h \
	core/capture/encode.c \
	core/capture/encode.h \
	core/capture/facts.c \
	core/capture/facts.h \
	core/capture/format.c \
	core/capture/format.h \
	core/capture/index.c \
	core/capture/ledger.c \
	core/capture/ledger.h \
	core/capture/packer.c \
	core/capture/packer.h \
	core/capture/retention.c \
	core/capture/retention.h \
	core/capture/salvage.c \
	core/capture/salvage.h \
	core/capture/scan.c \
	core/capture/scan.h \
	core/capture/source.c \
	core/capture/source.h \
	core/capture/spool_reader.c \
	core/capture/spool_reader.h \
	core/capture/timebase.c \
	core/capture/timebase.h \
	core/capture/trim.c \
	core/capture/trim.h \
	core/capture/writer.c \
	core/capture/writer.h
EXTRA_DIST += tests/frozen

noinst_PROGRAMS += bench/generate
bench_generate_CPPFLAGS = $(CORE_CPPFLAGS)
bench_generate_LDADD = $(CORE_LIBS)

check_PROGRAMS += tests/capture/caller
