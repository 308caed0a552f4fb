check_PROGRAMS += tests/viewers/scene
tests_viewers_scene_CPPFLAGS = $(CORE_CPPFLAGS)
tests_viewers_scene_LDADD = $(CORE_LIBS)
EXTRA_DIST += tests/viewers/engines.py tests/viewers/trace_processor.js
