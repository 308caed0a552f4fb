/* The OA unit and read() on its stream. Reports are made when they are read, for their own times.
 */
#include "counters.h"

#include <errno.h>
#include <i915_drm.h>
#include <string.h>

#define SAMPLE_SIZE 264
#define BUFFER_REPORTS 65536
#define POLL_NS 5000000
#define WRAP_NS 10e6
#define REASON_TIMER (1U << 19)
#define REASON_SWITCH (1U << 22)

static struct {
	int fd;
	struct settings gpu;
	struct counters counters;
	int64_t start_ns, period; /* the period is in ticks; 0 without a timer */
	double tick_ns;
	uint64_t first_ticks;
	int64_t next, reads; /* the index of the next report of the timer */
	int64_t switch_ticks; /* when a context switch is yet to be reported, or 0 */
	int64_t report_lost_at, buffer_lost_at, lost_count, switch_every;
	bool told_of_lost_report;
	uint32_t shown_timestamp;
} unit = {.fd = -1};

void unit_start(const struct settings *gpu, int fd, const struct config *config, int exponent)
{
	const double hz = (double)setting(gpu, "oa_hz", 1);

	memset(&unit, 0, sizeof(unit));
	unit.fd = fd;
	unit.gpu = *gpu;
	unit.start_ns = model_now();
	unit.period = exponent < 0 ? 0 : INT64_C(2) << exponent;
	unit.tick_ns = 1e9 / hz / (1 + (double)setting(gpu, "drift_ppm", 50) / 1e6);
	unit.first_ticks = (UINT64_C(1) << 40) - (uint64_t)(2 * WRAP_NS / unit.tick_ns);
	unit.report_lost_at = setting(gpu, "report_lost_at", -1);
	unit.buffer_lost_at = setting(gpu, "buffer_lost_at", -1);
	unit.lost_count = setting(gpu, "lost_count", 1);
	unit.switch_every = setting(gpu, "switch_every", 0);
	counters_start(&unit.counters, gpu, config, (double)unit.start_ns, WRAP_NS);
	journal("start %lld", (long long)unit.start_ns);
}

bool unit_owns(int fd)
{
	return fd >= 0 && fd == unit.fd;
}

void unit_stop(void)
{
	unit.fd = -1;
	journal("stop %lld", (long long)model_now());
}

uint64_t unit_engine_ticks(void)
{
	const double ns =
		(double)(model_now() - unit.start_ns + setting(&unit.gpu, "clock_skew_ns", 0));
	const uint64_t ticks = unit.first_ticks + (uint64_t)(int64_t)(ns / unit.tick_ns);

	return (unit.counters.version >= 1255 ? ticks / 2 : ticks) & ((UINT64_C(1) << 36) - 1);
}

static size_t put_header(uint8_t *to, uint32_t type, uint16_t size)
{
	memcpy(to, &(const struct drm_i915_perf_record_header){type, 0, size}, 8);
	return size;
}

static size_t put_sample(uint8_t *to, int64_t ticks, uint32_t reason)
{
	const uint32_t head[] = {reason, (uint32_t)(unit.first_ticks + (uint64_t)ticks),
				 0xffffffff};

	if (head[1] < unit.shown_timestamp)
		journal("wrap timestamp");
	unit.shown_timestamp = head[1];
	memcpy(to + 8, head, sizeof(head));
	counters_advance(&unit.counters, (double)unit.start_ns + (double)ticks * unit.tick_ns);
	counters_report(&unit.counters, to + 8);
	return put_header(to, DRM_I915_PERF_RECORD_SAMPLE, SAMPLE_SIZE);
}

/* A switch comes just after a report of the timer, or halfway to the next, in turn. */
static size_t put_next_sample(uint8_t *to)
{
	const int64_t switch_ticks = unit.switch_ticks, index = unit.next;

	unit.switch_ticks = 0;
	if (switch_ticks)
		return put_sample(to, switch_ticks, REASON_SWITCH);
	if (unit.switch_every && index % unit.switch_every == 1)
		unit.switch_ticks =
			index * unit.period + (index / unit.switch_every % 2 ? 1 : unit.period / 2);
	unit.next += 1 + (index + 1 == unit.report_lost_at ? unit.lost_count : 0);
	return put_sample(to, index * unit.period, REASON_TIMER);
}

/* The kernel restarts the unit, after which the counters hold anything. */
static size_t overflow(uint8_t *to, int64_t count)
{
	journal("overflow %lld", (long long)count);
	unit.next += count;
	unit.switch_ticks = 0;
	unit.buffer_lost_at = -1;
	for (int i = 0; i < COUNTERS; i++)
		unit.counters.values[i] += 1e8 * (i % 7);
	return put_header(to, DRM_I915_PERF_RECORD_OA_BUFFER_LOST, 8);
}

/* Loss records come before the samples of their read. A `lost_count` of 0 empties the buffer. */
static size_t put_losses(uint8_t *to, int64_t end)
{
	size_t used = 0;

	if (unit.next == unit.buffer_lost_at)
		used = overflow(to, unit.lost_count ?: end - unit.next);
	else if (end - unit.next > BUFFER_REPORTS)
		used = overflow(to, end - unit.next);
	if (unit.report_lost_at >= 0 && unit.report_lost_at < end && !unit.told_of_lost_report) {
		unit.told_of_lost_report = true;
		used += put_header(to + used, DRM_I915_PERF_RECORD_OA_REPORT_LOST, 8);
	}
	return used;
}

/* `read_errno` strikes from the report `fail_at` on; EINTR at every third read instead. */
static int injected(void)
{
	const int error = (int)setting(&unit.gpu, "read_errno", 0);

	if (error == EINTR)
		return unit.reads % 3 ? 0 : EINTR;
	return unit.next >= setting(&unit.gpu, "fail_at", 0) ? error : 0;
}

ssize_t unit_read(void *buffer, size_t size)
{
	/* The kernel learns of new reports only when its timer fires. */
	const int64_t seen_ns = (model_now() - unit.start_ns) / POLL_NS * POLL_NS;
	const int64_t end =
		unit.period ? (int64_t)((double)seen_ns / unit.tick_ns) / unit.period : 0;
	const int64_t most =
		1 + ++unit.reads * 7919 % setting(&unit.gpu, "longest_read", INT32_MAX);
	const int64_t stop = setting(&unit.gpu, "fail_at", -1);
	const int error = injected();
	uint8_t *to = buffer;

	if (error || size < SAMPLE_SIZE + 16)
		return -(error ? error : ENOSPC);
	counters_read_script(&unit.counters);

	size_t used = put_losses(to, end);

	for (int64_t i = 0; i < most && unit.next < end && unit.next != unit.buffer_lost_at &&
			    unit.next != stop && used + SAMPLE_SIZE <= size;
	     i++)
		used += put_next_sample(to + used);
	return used ? (ssize_t)used - setting(&unit.gpu, "torn_bytes", 0) : -EAGAIN;
}
