core_libcore_a_SOURCES += \
	lib/guest/clock.h \
	core/base/file.c \
	core/base/file.h \
	lib/guest/hash.h \
	core/base/log.c \
	core/base/log.h \
	lib/host/map.c \
	lib/host/map.h \
	lib/host/memory.c \
	lib/host/memory.h \
	lib/host/text.c \
	lib/host/text.h
