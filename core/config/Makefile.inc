core_libcore_a_SOURCES += \
	core/config/config.c \
	core/config/config.h \
	core/config/ini.c \
	core/config/normalise.c \
	core/config/normalise.h \
	core/config/value.c \
	core/config/value.h
