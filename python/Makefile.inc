# The marks for Python lie in a folder of their own beside the recorder, in the build tree too.
marksdir = $(pkglibdir)/python
dist_marks_DATA = python/gpuprof.py

noinst_DATA += lib/$(objdir)/python/gpuprof.py
lib/$(objdir)/python/gpuprof.py: $(srcdir)/python/gpuprof.py
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp -f $(srcdir)/python/gpuprof.py $@
