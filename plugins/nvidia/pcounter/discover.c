/* Runs the sweeps, and writes what they found as a signal file. */
#include "bus.h"
#include "names.h"
#include "subcommands.h"
#include "sweep.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct results {
	const struct board *board;
	struct discovery found[MAX_DOMAINS][SIGNALS];
};

static void show_progress(uint32_t done)
{
	const bool terminal = isatty(STDERR_FILENO);

	if (terminal || done % 64 == 0)
		fprintf(stderr, "swept %u of %u signals%c", done, SIGNALS,
			terminal && done < SIGNALS ? '\r' : '\n');
}

static int sweep(struct board *board, uint32_t repeats, struct results *results)
{
	const struct gpuprof_host *host = board->host;
	struct unit unit;
	int status = unit_claim(&unit, board, (1U << board->chipset->domains) - 1);

	if (status)
		return status;
	if (!unit_can_swap(&unit))
		return host->fail(host, ENXIO,
				  "the graphics engine of %s is off (PMC_ENABLE bit 12), and %s "
				  "cannot swap its counters without it; nothing was written",
				  board->address, board->chipset->name);
	if (bus_read(board->registers, PMC_INTR_ENABLE))
		host->warn(host,
			   "%s has interrupts enabled; whatever uses it will spoil the counts",
			   board->address);
	fprintf(stderr, "%s at %s: noise, MMIO%s sweeps of %u domains, %u times each\n",
		board->chipset->name, board->address, board->memory ? ", BAR1" : "",
		board->chipset->domains, repeats);
	unit_open(&unit);
	for (uint32_t first = 0; first < SIGNALS && !status; first += SLOTS) {
		status = sweep_group(&unit, first, repeats, results->found);
		if (!status)
			show_progress(first + SLOTS);
	}
	unit_close(&unit);
	return status;
}

static const char *label(const struct discovery *found)
{
	switch (found->steady ? found->count : 0) {
	case SWEEP_READS:
		return "RD";
	case SWEEP_WRITES:
		return "WR";
	case SWEEP_READS + SWEEP_WRITES:
		return "TRANS";
	case UINT64_C(3) * SWEEP_READS:
		return "3_RD";
	default:
		return "UNKNOWN";
	}
}

static void print_signal(FILE *out, const struct results *results, uint32_t index)
{
	const struct discovery *found = &results->found[index / SIGNALS][index % SIGNALS];
	char name[NAME_SIZE], suffix[16] = "";
	uint32_t namesakes = 0;

	for (uint32_t i = 0; i < index; i++) {
		const struct discovery *other = &results->found[i / SIGNALS][i % SIGNALS];

		namesakes +=
			other->meaning == found->meaning && !strcmp(label(other), label(found));
	}
	if (namesakes)
		snprintf(suffix, sizeof(suffix), ".%u", namesakes + 1);
	snprintf(name, sizeof(name), "%s_%s%s",
		 found->meaning == MEANING_MMIO ? "MMIO" : "HOST_MEM", label(found), suffix);
	fprintf(out, "%-20s %u:0x%02x  %s  # counted %" PRIu64 "%s\n", name, index / SIGNALS,
		index % SIGNALS, results->board->chipset->name, found->count,
		found->steady ? "" : " or more");
}

static void print_left_out(FILE *out, const struct discovery found[SIGNALS], uint32_t domain)
{
	uint32_t noisy = 0, unmeasured = 0;

	for (uint32_t number = 0; number < SIGNALS; number++) {
		unmeasured += found[number].meaning == MEANING_NO_DATA;
		if (found[number].meaning != MEANING_NOISY)
			continue;
		if (noisy % 8 == 0)
			fputs(noisy ? "\n# noisy:" : "# noisy:", out);
		fprintf(out, " %u:0x%02x", domain, number);
		noisy++;
	}
	if (noisy)
		fputc('\n', out);
	if (unmeasured)
		fprintf(out, "# domain %u gave no data for %u signals\n", domain, unmeasured);
}

static void print_results(FILE *out, const struct results *results)
{
	const struct board *board = results->board;

	fprintf(out,
		"# Signals of %s that count %u reads and %u writes: NAME DOMAIN:NUMBER CHIPSET\n",
		board->address, SWEEP_READS, SWEEP_WRITES);
	for (uint32_t i = 0; i < MAX_DOMAINS * SIGNALS; i++) {
		if (results->found[i / SIGNALS][i % SIGNALS].count)
			print_signal(out, results, i);
	}
	for (uint32_t domain = 0; domain < MAX_DOMAINS; domain++)
		print_left_out(out, results->found[domain], domain);
}

/* An earlier file may hold the user's own lines, so it stays, as NAME.old. */
static bool save(const struct results *results, const char *path)
{
	char old[PATH_MAX + 8];
	struct stat info;

	snprintf(old, sizeof(old), "%s.old", path);
	if (lstat(path, &info) == 0 && S_ISREG(info.st_mode) && rename(path, old) != 0)
		return false;

	FILE *file = fopen(path, "we");

	if (!file)
		return false;
	print_results(file, results);

	const bool failed = ferror(file);

	return fclose(file) == 0 && !failed;
}

int discover_signals(struct board *board, const struct discover_options *options)
{
	struct results results = {.board = board};
	char fallback[32];
	int status = options->bar1 ? board_map_memory(board) : 0;

	status = status ? status : sweep(board, options->repeats, &results);
	if (status)
		return status;
	snprintf(fallback, sizeof(fallback), "%s.signals", board->chipset->name);

	const char *path = options->output ? options->output : fallback;

	if (strcmp(path, "-") != 0 && !save(&results, path))
		status = board->host->fail(board->host, errno, "cannot write %s: %s", path,
					   strerror(errno));
	else if (strcmp(path, "-") != 0)
		fprintf(stderr, "wrote %s; name it in pcounter_files, under [nvidia]\n", path);
	print_results(stdout, &results);
	return status;
}
