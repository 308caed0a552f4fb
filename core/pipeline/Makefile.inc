core_libcore_a_SOURCES += \
	core/pipeline/members.c \
	core/pipeline/members.h \
	core/pipeline/merge.c \
	core/pipeline/merge.h \
	core/pipeline/pipeline.c \
	core/pipeline/pipeline.h \
	core/pipeline/range_attributes.c \
	core/pipeline/range_attributes.h \
	core/pipeline/range_index.c \
	core/pipeline/range_index.h \
	core/pipeline/range_skip.c \
	core/pipeline/range_skip.h \
	core/pipeline/range_store.c \
	core/pipeline/range_store.h \
	core/pipeline/ranges.c \
	core/pipeline/ranges.h \
	core/pipeline/relay.c \
	core/pipeline/relay.h \
	core/pipeline/scopes.c \
	core/pipeline/scopes.h \
	core/pipeline/stacks.c \
	core/pipeline/stacks.h
