/* Pairs the rows of two runs' tables `code`, though their lines have moved, and ranks the changes.
 */
#include "analysis/diff/line_diff.h"

#include <inttypes.h>

enum {
	OLD,
	NEW
};

/* A change is notable if it is this much of the line's own time, and of the time of all lines. */
#define OWN_SHARE 0.1
#define TOTAL_SHARE 0.01

struct run_line {
	char *file, *function, *text, *place; /* each empty if it is not known */
	int64_t number;
	struct gpuprof_cell launches, device, wait, idle, startup; /* idle is after start-up */
	struct run_line *partner;
	int64_t expected; /* its number in the new run, to judge by a neighbour */
};

struct line_change {
	struct run_line sides[2]; /* a run that lacks the line has zeros, and no strings */
	struct gpuprof_cell device, idle; /* how they changed */
	int64_t moved_ns;
	bool notable;
};

struct reading {
	struct line_diff *diff;
	int side;
	const struct gpuprof_table *table;
	const struct gpuprof_cell *row;
};

static struct gpuprof_cell figure_in(const struct reading *reading, const char *column)
{
	const struct gpuprof_cell cell = reading->row[table_column(reading->table, column)];

	return cell.present ? cell : (struct gpuprof_cell){0};
}

static char *text_in(const struct reading *reading, const char *column)
{
	const char *text = figure_in(reading, column).as.text;

	return xstrdup(text ? text : "");
}

static int take_line(void *context, const struct gpuprof_cell *row)
{
	struct reading *reading = context;
	struct run_line *line = vec_add(&reading->diff->sides[reading->side]);

	reading->row = row;
	*line = (struct run_line){text_in(reading, "file"),
				  text_in(reading, "function"),
				  text_in(reading, "text"),
				  text_in(reading, "place"),
				  figure_in(reading, "line").as.integer,
				  figure_in(reading, "launches"),
				  figure_in(reading, "kernel_ns"),
				  figure_in(reading, "wait_ns"),
				  figure_in(reading, "idle_ns"),
				  figure_in(reading, "startup_ns")};
	line->device.as.integer += figure_in(reading, "transfer_ns").as.integer;
	line->idle.as.integer -= line->startup.as.integer;
	line->expected = line->number;
	return 0;
}

static int compare_lines(const void *left, const void *right)
{
	const struct run_line *a = left, *b = right;
	int order = strcmp(a->file, b->file);

	order = order ? order : COMPARE(a->number, b->number);
	order = order ? order : strcmp(a->place, b->place);
	return order ? order : strcmp(a->function, b->function);
}

/* What two lines must share, beside their function and their file's name. */
enum {
	SAME_TEXT = 1,
	SAME_NUMBER = 2,
	SAME_COUNT = 4, /* of lines that are alike in all else */
	SAME_FOLDER = 8,
};

struct group {
	VEC(struct run_line *) sides[2];
};

static void join_group(struct map *groups, struct run_line *line, int side, unsigned rule)
{
	const char *file = rule & SAME_FOLDER ? line->file : basename(line->file);
	char *key = xprintf("%s\n%s\n%s\n%" PRId64, line->number ? file : line->place,
			    line->function, rule & SAME_TEXT ? line->text : "",
			    rule & SAME_NUMBER ? line->expected : 0);
	struct group *group = map_get(groups, key, strlen(key), sizeof(*group), NULL);

	*vec_add(&group->sides[side]) = line;
	free(key);
}

/* Lines that are alike are paired in the order that they have in the file. */
static void pair_by(struct line_diff *diff, unsigned rule)
{
	struct map groups = {0};

	for (int side = OLD; side <= NEW; side++) {
		vec_each (line, &diff->sides[side]) {
			if (!line->partner && (*line->text || !(rule & SAME_TEXT)))
				join_group(&groups, line, side, rule);
		}
	}
	vec_each (item, &groups.values) {
		struct group *group = *item;
		const size_t olds = group->sides[OLD].count, news = group->sides[NEW].count;

		for (size_t i = 0; i < MIN(olds, news) && (olds == news || !(rule & SAME_COUNT));
		     i++) {
			group->sides[OLD].at[i]->partner = group->sides[NEW].at[i];
			group->sides[NEW].at[i]->partner = group->sides[OLD].at[i];
		}
		vec_free(&group->sides[OLD]);
		vec_free(&group->sides[NEW]);
	}
	map_free(&groups);
}

/* Takes each old line to have moved as far as the nearest paired one above it, or below it. */
static void follow_neighbours(struct line_diff *diff, bool above)
{
	const size_t count = diff->sides[OLD].count;
	const struct run_line *guide = NULL;

	for (size_t i = 0; i < count; i++) {
		struct run_line *line = &diff->sides[OLD].at[above ? i : count - 1 - i];

		if (line->partner)
			guide = line;
		else if (guide && line->number && strcmp(guide->file, line->file) == 0)
			line->expected = line->number + guide->partner->number - guide->number;
	}
}

/* The folder comes second, since the two runs may be of two checkouts. */
static void pair_twice(struct line_diff *diff, unsigned rule)
{
	pair_by(diff, rule | SAME_FOLDER);
	pair_by(diff, rule);
}

static void pair(struct line_diff *diff)
{
	static const unsigned by_number[] = {SAME_TEXT | SAME_NUMBER, SAME_NUMBER};

	pair_twice(diff, SAME_TEXT | SAME_COUNT);
	for (size_t i = 0; i < LENGTH(by_number); i++) {
		for (int above = 1; above >= 0; above--) {
			follow_neighbours(diff, above);
			pair_twice(diff, by_number[i]);
		}
		pair_twice(diff, SAME_TEXT);
	}
}

/* What a run has not measured for one line, it has not measured for any. */
static struct run_line no_line(const struct run_line *any)
{
	return (struct run_line){.launches = cell_number(0),
				 .device = cell_if(any->device.present, 0),
				 .wait = cell_if(any->wait.present, 0),
				 .idle = cell_if(any->idle.present, 0),
				 .startup = cell_if(any->startup.present, 0)};
}

static struct gpuprof_cell change_of(struct gpuprof_cell old, struct gpuprof_cell new, double scale)
{
	const bool known = old.present && new.present;
	const uint64_t before = scale == 1 ? (uint64_t)old.as.integer
					   : (uint64_t)llround(scale * (double)old.as.integer);

	return cell_if(known, known ? (uint64_t) new.as.integer - before : 0);
}

static bool is_notable(struct gpuprof_cell change, double old_ns, double total_ns)
{
	return fabs((double)change.as.integer) > MAX(OWN_SHARE * old_ns, TOTAL_SHARE * total_ns);
}

static void add_change(struct line_diff *diff, struct run_line old, struct run_line new,
		       double total_ns)
{
	/* A line that launches as much in more steps is outside the loop. */
	const bool fixed =
		old.launches.as.integer && old.launches.as.integer == new.launches.as.integer;
	const double scale = fixed ? 1 : diff->scale;
	const struct gpuprof_cell device = change_of(old.device, new.device, scale);
	const struct gpuprof_cell idle = change_of(old.idle, new.idle, scale);

	*vec_add(&diff->changes) = (struct line_change){
		{old, new},
		device,
		idle,
		MAX(llabs(device.as.integer), llabs(idle.as.integer)),
		is_notable(device, scale * (double)old.device.as.integer, total_ns) ||
			is_notable(idle, scale * (double)old.idle.as.integer, total_ns)};
}

static const struct run_line *latest(const struct line_change *change)
{
	return &change->sides[change->sides[NEW].place ? NEW : OLD];
}

static int compare_changes(const void *left, const void *right)
{
	const struct line_change *a = left, *b = right;
	int order = COMPARE(b->notable, a->notable);

	order = order ? order : COMPARE(b->moved_ns, a->moved_ns);
	return order ? order : compare_lines(latest(a), latest(b));
}

void line_diff_run(struct line_diff *diff, const struct analysis *old, struct analysis *new,
		   double scale)
{
	double total_ns = 0;

	diff->scale = scale;
	for (int side = OLD; side <= NEW; side++) {
		const struct analysis *analysis = side == OLD ? old : new;
		struct reading reading = {diff, side, analysis_table(analysis, "code")};

		analysis_rows(analysis, reading.table, take_line, &reading);
		if (!diff->sides[side].count)
			return;
		vec_sort(&diff->sides[side], compare_lines);
	}
	pair(diff);
	vec_each (line, &diff->sides[OLD])
		total_ns +=
			scale * ((double)line->device.as.integer + (double)line->idle.as.integer);
	vec_each (line, &diff->sides[OLD])
		add_change(diff, *line,
			   line->partner ? *line->partner : no_line(diff->sides[NEW].at), total_ns);
	vec_each (line, &diff->sides[NEW]) {
		if (!line->partner)
			add_change(diff, no_line(diff->sides[OLD].at), *line, total_ns);
	}
	vec_sort(&diff->changes, compare_changes);
	analysis_add_tables(new, &line_diff_table, 1, diff);
}

void line_diff_free(struct line_diff *diff)
{
	for (int side = OLD; side <= NEW; side++) {
		vec_each (line, &diff->sides[side]) {
			free(line->file);
			free(line->function);
			free(line->text);
			free(line->place);
		}
		vec_free(&diff->sides[side]);
	}
	vec_free(&diff->changes);
}

static struct gpuprof_cell cell_known(const char *text)
{
	return cell_text(text && *text ? text : NULL);
}

static const char *status_of(const struct run_line *old, const struct run_line *new)
{
	if (!old->place || !new->place)
		return new->place ? "added" : "removed";
	if (*old->text && *new->text && strcmp(old->text, new->text) != 0)
		return "edited";
	return old->number == new->number ? "kept" : "moved";
}

/* clang-format off */
static const struct gpuprof_column columns[] = {
	{"place", GPUPROF_TYPE_TEXT}, {"status", GPUPROF_TYPE_TEXT}, {"notable", GPUPROF_TYPE_BOOL},
	{"device_change_ns", GPUPROF_TYPE_NS}, {"idle_change_ns", GPUPROF_TYPE_NS},
	{"old_device_ns", GPUPROF_TYPE_NS}, {"new_device_ns", GPUPROF_TYPE_NS},
	{"old_idle_ns", GPUPROF_TYPE_NS}, {"new_idle_ns", GPUPROF_TYPE_NS},
	{"old_startup_ns", GPUPROF_TYPE_NS}, {"new_startup_ns", GPUPROF_TYPE_NS},
	{"old_wait_ns", GPUPROF_TYPE_NS}, {"new_wait_ns", GPUPROF_TYPE_NS},
	{"old_launches", GPUPROF_TYPE_COUNT}, {"new_launches", GPUPROF_TYPE_COUNT},
	{"old_line", GPUPROF_TYPE_INTEGER}, {"new_line", GPUPROF_TYPE_INTEGER},
	{"file", GPUPROF_TYPE_TEXT}, {"function", GPUPROF_TYPE_TEXT}, {"text", GPUPROF_TYPE_TEXT},
};

static int rows(const struct analysis *analysis, void *state, gpuprof_row_fn each, void *context)
{
	const struct line_diff *diff = state;
	int status = 0;

	for (size_t i = 0; i < diff->changes.count && !status; i++) {
		const struct line_change *change = &diff->changes.at[i];
		const struct run_line *old = &change->sides[OLD], *new = &change->sides[NEW];
		const struct run_line *line = latest(change);
		const struct gpuprof_cell cells[LENGTH(columns)] = {
			cell_text(line->place), cell_text(status_of(old, new)),
			cell_number(change->notable),
			change->device, change->idle,
			old->device, new->device,
			old->idle, new->idle,
			old->startup, new->startup,
			old->wait, new->wait,
			old->launches, new->launches,
			cell_if(old->number, (uint64_t)old->number),
			cell_if(new->number, (uint64_t)new->number),
			cell_known(line->file), cell_known(line->function), cell_known(line->text),
		};

		status = each(context, cells);
	}
	return status;
}
/* clang-format on */

const struct table line_diff_table =
	TABLE("diff_lines", "Changes by line of code", 0, columns, rows);
