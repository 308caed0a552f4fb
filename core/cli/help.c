/* The text of `gpuprof --help`, from which the man page is made too. */
#include "cli/cli.h"
#include "host/text.h"

static const char synopsis[] =
	"Usage: gpuprof [-c FILE] [-s SECTION.KEY=VALUE]... SUBCOMMAND\n"
	"Says where a GPU program's time went, without rebuilding the program.\n"
	"\n"
	"Subcommands:\n"
	"  run [RUN OPTIONS] [REPORT OPTIONS] [--] PROGRAM [ARG]...\n"
	"                         profile a program and its descendants, then report\n"
	"  record [-o CAPTURE] [-b A,B] [-p|--pid PID] [--duration TIME] [REPORT OPTIONS]\n"
	"                         samplers alone: for a time, while PID lives, or to Ctrl-C\n"
	"  report [REPORT OPTIONS] CAPTURE...\n"
	"                         report again; several captures are merged\n"
	"  diff [--fail-above PERCENT] [--gate kernels,step] [REPORT OPTIONS] OLD NEW\n"
	"                         compare two runs; exit 1 on a regression over PERCENT\n"
	"  import [-o CAPTURE] FILE...\n"
	"                         make a capture of other profilers' traces, which report\n"
	"                         and diff also take directly\n"
	"  top [--every TIME] [--last TIME] [PID]\n"
	"                         watch the latest seconds of a run of yours; q quits.\n"
	"                         Into a pipe it prints them once, or with --every again\n"
	"  ctl PID status|pause|resume|dump CAPTURE\n"
	"                         steer a run of yours, by its pid or its program's;\n"
	"                         dump saves what it holds now, and it goes on\n"
	"  pack CAPTURE...        finish the capture of a killed gpuprof; remove its spool;\n"
	"                         store the summary of a job's rank\n"
	"  list [plugins|devices|options]\n"
	"  doctor                 check that profiling will work on this machine\n"
	"  new-plugin analyser|backend|importer|sink NAME\n"
	"                         write a small working plugin into the folder NAME\n"
	"  check-plugin PATH [PROGRAM [ARG]... | FILE]\n"
	"                         say where a plugin breaks the ABI's contract\n";

static const char options[] =
	"\n"
	"Options:\n"
	"  -c, --config FILE      read an INI file, after the system's and the user's\n"
	"  -s, --set S.KEY=VALUE  override one key; `list options` shows them all\n"
	"  -h, --help             -V, --version\n"
	"Run options:\n"
	"  -o, --output CAPTURE   may hold %p (pid), %h (host), %r (rank), %t (time), %u (user)\n"
	"  -b, --backends A,B     default: auto, every usable one that only observes\n"
	"      --budget PERCENT   trace only what this cost allows, and estimate the rest\n"
	"      --delay TIME       record nothing for this long at first; record takes it too\n"
	"      --duration TIME    then record for this long; the program goes on after it\n"
	"      --paused           record nothing until the program calls gpuprof_resume()\n"
	"      --every TIME       write the reports anew for each window of this length\n"
	"Report options:\n"
	"  -f, --format F[=PATH]  text, csv, json, html, perfetto, chrome, sqlite, paraver,\n"
	"                         folded, pprof, parquet, prometheus; may be repeated. PATH\n"
	"                         alone goes by its extension. No path, or -: stdout, but\n"
	"                         stderr for run\n"
	"      --table NAME       what csv writes: tally (default), ranges, events, ...\n"
	"      --from TIME, --to TIME\n"
	"                         a window from the run's start, in ns, us, ms, s, m or h\n"
	"      --last TIME        a window that ends with the run, or at --to\n"
	"      --range NAME       only this marked range and the work asked for in it\n"
	"      --match GLOB       only names that match\n"
	"      --iteration N[-M]  only these iterations of the main loop, from 1\n"
	"      --loop NAME        the range or kernel that each step has once\n"
	"      --rank N[-M], --process PID\n"
	"                         only these ranks of a job, or only this process\n"
	"      --signal NAME, --points N\n"
	"                         what --table signals holds, and resampled to how many\n"
	"\n"
	"Examples:\n"
	"  gpuprof run ./app --size 4096\n"
	"  gpuprof run -f report.html ./app\n"
	"  gpuprof -c lab.ini run -o app.gpuprof python3 train.py\n"
	"  gpuprof report --from 2s --match 'gemm*' app.gpuprof\n"
	"  gpuprof report -f csv=events.csv --table events -f json=run.json app.gpuprof\n"
	"\n"
	"run exits as the program did; 125 if gpuprof failed, 126 if the program cannot\n"
	"be executed, 127 if it is not found. Others: 1 failure, 2 wrong usage.\n";

void help_print(const plugin_vec *plugins)
{
	fputs(synopsis, stdout);
	vec_each (plugin, plugins) {
		const char *verbs = (*plugin)->backend.command_help;
		string_vec lines = {0};

		text_split(verbs && !(*plugin)->load_problem ? verbs : "", "\n", &lines);
		vec_each (line, &lines)
			printf("  %s %s\n", (*plugin)->name, *line);
		strings_free(&lines);
	}
	fputs(options, stdout);
}
