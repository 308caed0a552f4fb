/* What the subcommands share. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "loader/home.h"
#include "loader/registry.h"
#include "report/plan.h"

/* The options that a subcommand takes, besides -c, -s and --help. */
enum {
	TAKES_RUN_OPTIONS = 4,
	TAKES_RECORD_OPTIONS = 8,
	TAKES_DIFF_OPTIONS = 16,
	STOPS_AT_OPERAND = 32,
	LOADS_ITS_CONTEXT = 64,
	TAKES_OUTPUT = 128,
	TAKES_EVERY = 256,
	TAKES_CAPTURE_OPTIONS = 2 | TAKES_EVERY,
	TAKES_LIVE_CUTS = 512, /* those that make sense for a window that moves */
	TAKES_REPORT_OPTIONS = 1 | TAKES_LIVE_CUTS,
};

struct arguments {
	VEC(const char *) files, assignments;
	format_vec formats;
	struct config flags; /* those that stand for a setting */
	const char *pid;
	bool paused, help, version;
	char **operands; /* ends with NULL */
	size_t operand_count;
};

struct context {
	struct arguments arguments;
	struct home home;
	struct config config;
	const struct section *core, *pipeline;
	string_vec config_files, plugin_folders; /* as searched */
	plugin_vec plugins;
	struct report_settings reporting;
};

struct flag {
	const char *name;
	int code, has_argument;
	unsigned needs;
	const char *section, *key; /* the setting that it stands for */
};

struct subcommand {
	const char *name;
	int (*run)(struct context *context);
	unsigned takes;
	int own_failure; /* if not 0, it replaces statuses 1 and 2, which could be the program's */
};

extern const struct flag flags[];
extern const struct subcommand subcommands[];
extern const size_t flag_count, subcommand_count;

/* arguments.c: argv[0] is skipped. Returns 0, or -1 after saying why. */
int arguments_parse(struct arguments *arguments, int argc, char **argv, unsigned takes);
void arguments_free(struct arguments *arguments);

/* context.c: reads the configuration and loads the plugins. Returns 0 or an exit status. */
int context_load(struct context *context);
void context_free(struct context *context);

/* ctl.c: ends with NULL. */
extern const char *const ctl_verbs[];

/* help.c */
void help_print(const plugin_vec *plugins);

/* Each returns its exit status, or the negative of a signal to die of. */
int subcommand_run(struct context *context);
int subcommand_record(struct context *context);
int subcommand_report(struct context *context);
int subcommand_top(struct context *context);
int subcommand_diff(struct context *context);
int subcommand_import(struct context *context);
int subcommand_ctl(struct context *context);
int subcommand_pack(struct context *context);
int subcommand_list(struct context *context);
int subcommand_doctor(struct context *context);
int subcommand_complete(struct context *context);
/* These two get a context that has not been loaded. */
int subcommand_new_plugin(struct context *context);
int subcommand_check_plugin(struct context *context);

#endif
