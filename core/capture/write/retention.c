/* Enforces max_size and keep_last while a capture is written. */
#include "capture/write/retention.h"

#include "capture/format/facts.h"
#include "capture/write/trim.h"
#include "guest/clock.h"

#include <inttypes.h>

#define LEAST_GROWTH (256U << 10) /* between trims */
#define CLOSING_ROOM 4096U /* for the blocks of facts that end a capture */

void retention_start(struct retention *retention, struct retention_limits limits, const char *path,
		     int fd, struct writer *writer)
{
	*retention = (struct retention){.limits = limits, .path = path, .fd = fd, .writer = writer};
	if (limits.max_size && !limits.keep_last_ns)
		writer_limit(writer, limits.max_size - MIN(limits.max_size, CLOSING_ROOM));
}

/* Leaves room for the errors of a forecast. */
static uint64_t target_size(const struct retention *retention)
{
	const uint64_t most = retention->limits.max_size;

	return most ? most - MAX(most / 16, MIN(most / 2, LEAST_GROWTH)) : UINT64_MAX;
}

static bool is_nearly_full(const struct retention *retention)
{
	return writer_offset(retention->writer) + retention->open_size >= target_size(retention);
}

bool retention_is_tight(const struct retention *retention, uint64_t size)
{
	return retention->writer && !retention->limits.keep_last_ns && !retention->until_ns &&
	       writer_offset(retention->writer) + size >= target_size(retention);
}

static void write_bounds(const struct retention *retention, struct writer *writer)
{
	byte_vec facts = {0};

	if (retention->from_ns)
		facts_add(&facts, "from_ns", "%" PRId64, retention->from_ns);
	if (retention->until_ns)
		facts_add(&facts, "until_ns", "%" PRId64, retention->until_ns);
	if (retention->trims)
		facts_add(&facts, "trims", "%" PRIu64, retention->trims);
	if (retention->spool_removed) {
		facts_add(&facts, "unrecorded", "1");
		facts_add(&facts, "warning",
			  "the spool was removed during the run, so later records are missing; set "
			  "[core] spool_dir to a folder that nothing cleans");
	}
	if (retention->dropped)
		facts_add(&facts, "lost", "%" PRIu64 " 0 keep_last", retention->dropped);
	if (retention->refused_records || retention->refused_messages)
		facts_add(&facts, "lost", "%" PRIu64 " %" PRIu64 " max_size",
			  retention->refused_records, retention->refused_messages);
	if (retention->trim_error)
		facts_add(&facts, "warning", "keep_last could not always trim the capture: %s",
			  strerror(retention->trim_error));
	if (facts.count)
		writer_facts(writer, &(struct block_header){.type = BLOCK_BOUNDS}, &facts);
	vec_free(&facts);
}

size_t retention_filter(struct retention *retention, struct gpuprof_record *records, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (records[i].start_ns < retention->until_ns)
			records[kept++] = records[i];
		else if (records[i].kind == GPUPROF_MESSAGE)
			retention->refused_messages++;
		else
			retention->refused_records++;
	}
	return kept;
}

void retention_stop(struct retention *retention, int64_t until_ns)
{
	retention->until_ns = MAX(until_ns, 1);
	write_bounds(retention, retention->writer);
}

void retention_note(struct retention *retention, uint64_t count, struct written written)
{
	if (!retention->writer || writer_status(retention->writer))
		return;

	int64_t until_ns = written.refused_ns;

	retention->refused_records += count - written.count;
	retention->latest_ns = MAX(retention->latest_ns, MIN(written.last_ns, clock_ns()));
	if (!retention->limits.keep_last_ns && !retention->until_ns && is_nearly_full(retention))
		until_ns = MIN(until_ns, retention->latest_ns + 1);
	if (until_ns < (retention->until_ns ? retention->until_ns : INT64_MAX))
		retention_stop(retention, until_ns);
}

/* Early enough that there is room left to write in while the copy is made. */
static bool is_crowded(const struct retention *retention)
{
	return writer_offset(retention->writer) >= target_size(retention) / 4 * 3;
}

/* It will trim if at least `least` bytes would go. */
static void start_trim(struct retention *retention, uint64_t least, bool crowded)
{
	const struct retention_limits *limits = &retention->limits;

	retention->next_from_ns =
		MAX(retention->latest_ns - limits->keep_last_ns, retention->from_ns);
	retention->next_trim_ns = retention->latest_ns + limits->keep_last_ns / 2;
	trim_job_start(&retention->job, (struct trim_order){
						.path = retention->path,
						.fd = retention->fd,
						.size = writer_offset(retention->writer),
						.drop_ns = trim_drop_time(retention->next_from_ns,
									  limits->keep_last_ns),
						.most = crowded ? limits->max_size / 3 : UINT64_MAX,
						.least = crowded ? 0 : least,
					});
}

/* Returns 0 or an errno. */
static int take_copy(struct retention *retention)
{
	struct trim_job *job = &retention->job;
	struct retention after = *retention;

	after.from_ns = retention->next_from_ns;
	after.trims++;
	after.dropped += job->dropped;
	write_bounds(&after, job->copy);

	const int error = trim_job_commit(job);

	if (error)
		return error;
	writer_seek(retention->writer, writer_offset(job->copy));
	retention->from_ns = after.from_ns;
	retention->trims = after.trims;
	retention->dropped = after.dropped;
	return 0;
}

static void end_trim(struct retention *retention)
{
	struct trim_job *job = &retention->job;

	trim_job_catch_up(job);
	retention->next_from_ns = MAX(retention->next_from_ns, job->order.drop_ns);

	const int error = job->copy ? take_copy(retention) : job->error;

	if (error)
		retention->trim_error = error;
	trim_job_end(job);
	retention->next_trim_size = writer_offset(retention->writer) / 4 * 5 + LEAST_GROWTH;
}

/* The packer waits for a copy only if the file would outgrow its bounds otherwise. */
static bool must_end_trim(const struct retention *retention)
{
	const uint64_t before = retention->job.order.size;

	return retention->job.done || is_nearly_full(retention) ||
	       writer_offset(retention->writer) - before > before / 4;
}

/* Growth alone would leave a burst in the file for as long as little follows it. */
static bool is_due(const struct retention *retention, uint64_t size, bool crowded)
{
	return size >= retention->next_trim_size || (crowded && !retention->trim_error) ||
	       (size >= LEAST_GROWTH && retention->latest_ns >= retention->next_trim_ns);
}

/* Each trim copies at most twice what it drops, so the cost for a record is constant. */
void retention_tend(struct retention *retention)
{
	if (!retention->limits.keep_last_ns || writer_status(retention->writer))
		return;
	if (retention->job.running && must_end_trim(retention))
		end_trim(retention);

	const uint64_t size = writer_offset(retention->writer);
	const bool crowded = is_crowded(retention);

	if (retention->job.running || size == retention->job.order.size ||
	    !is_due(retention, size, crowded))
		return;
	start_trim(retention, size / 3, crowded);
	if (is_nearly_full(retention))
		end_trim(retention);
}

void retention_finish(struct retention *retention)
{
	if (retention->limits.keep_last_ns && !writer_status(retention->writer)) {
		if (retention->job.running)
			end_trim(retention);
		start_trim(retention, 0, is_nearly_full(retention));
		end_trim(retention);
		retention->from_ns = retention->next_from_ns;
	}
	trim_job_free(&retention->job);
	if (retention->writer && !writer_status(retention->writer))
		write_bounds(retention, retention->writer);
}
