core_libcore_a_SOURCES += \
	core/base/clock.h \
	core/base/file.c \
	core/base/file.h \
	core/base/hash.h \
	core/base/log.c \
	core/base/log.h \
	core/base/map.c \
	core/base/map.h \
	core/base/mem.c \
	core/base/mem.h \
	core/base/text.c \
	core/base/text.h
