core_libcore_a_SOURCES += \
	core/summary/merge.c \
	core/summary/read.c \
	core/summary/rules.c \
	core/summary/shared_device.c \
	core/summary/summary.h \
	core/summary/tables.c \
	core/summary/tables.h \
	core/summary/write.c
