core_libcore_a_SOURCES += \
	core/base/file.c \
	core/base/file.h \
	core/base/log.c \
	core/base/log.h \
	core/base/period.c \
	core/base/period.h \
	core/base/worker.c \
	core/base/worker.h
