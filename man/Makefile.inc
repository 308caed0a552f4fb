# Subcommands, flags and keys are taken from the program, so the pages cannot drift from it.
EXTRA_DIST += man/fill.awk man/gpuprof.1.in man/gpuprof.ini.5.in
MAN_PAGES = man/gpuprof.1 man/gpuprof.ini.5
CLEANFILES += $(MAN_PAGES)

if !CROSS_COMPILING
man_MANS = $(MAN_PAGES)
endif

man/gpuprof.1: QUESTION = --help
man/gpuprof.ini.5: QUESTION = list options
$(MAN_PAGES): man/%: $(srcdir)/man/%.in man/fill.awk gpuprof$(EXEEXT) $(plugin_LTLIBRARIES)
	$(AM_V_GEN)$(MKDIR_P) man && XDG_CONFIG_HOME=/nonexistent ./gpuprof $(QUESTION) >$@.answer && \
		$(AWK) -v version="$(VERSION)" -v sysconfdir="$(sysconfdir)" -v docdir="$(docdir)" \
			-v plugindir="$(plugindir)" -f $(srcdir)/man/fill.awk $@.answer $< >$@.new && \
		mv $@.new $@ && rm $@.answer
