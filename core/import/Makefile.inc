core_libcore_a_SOURCES += \
	core/import/blocks.c \
	core/import/blocks.h \
	core/import/import.c \
	core/import/import.h \
	core/import/intake.c \
	core/import/intake.h \
	core/import/replay.c \
	core/import/replay.h \
	core/import/sorter.c \
	core/import/sorter.h
