check_PROGRAMS += tests/viewers/scene
tests_viewers_scene_CPPFLAGS = $(CORE_CPPFLAGS)
tests_viewers_scene_LDADD = $(CORE_LIBS)
EXTRA_DIST += tests/viewers/trace_processor.js
