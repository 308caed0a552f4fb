core_libcore_a_SOURCES += \
	core/spool/checkpoint.c \
	core/spool/checkpoint.h \
	core/spool/file.c \
	core/spool/file.h \
	core/spool/folder.c \
	core/spool/folder.h \
	core/spool/forecast.c \
	core/spool/layout.h \
	core/spool/packer.c \
	core/spool/packer.h \
	core/spool/packer_state.h \
	core/spool/process_facts.c \
	core/spool/process_facts.h \
	core/spool/reader.c \
	core/spool/reader.h \
	core/spool/switches.c \
	core/spool/switches.h \
	core/spool/symbols.c \
	core/spool/symbols.h \
	core/spool/timebase.c \
	core/spool/timebase.h
