core_libcore_a_SOURCES += \
	core/loader/adopt.c \
	core/loader/home.c \
	core/loader/home.h \
	core/loader/host.c \
	core/loader/plugin.c \
	core/loader/plugin.h \
	core/loader/registry.c \
	core/loader/registry.h \
	core/loader/survey.c \
	core/loader/survey.h \
	core/loader/trust.c \
	core/loader/trust.h
