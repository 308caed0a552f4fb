/* Opens a thread's cpu-clock event, and reads its ring buffer. */
#include "perf.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
#include <asm/perf_regs.h>
#define REGISTERS (1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP)
#else
#define REGISTERS 0 /* which the kernel refuses */
#endif

#define STACK_BYTES 8192
#define RING_BYTES (256U << 10)

/*
 * As the attributes below lay it out. `room` is less near the end of the address space, where the
 * main thread's stack is if addresses are not randomised.
 */
struct sample_record {
	struct perf_event_header header;
	uint64_t time_ns, running_ns;
	uint64_t abi, bp, sp, pc;
	uint64_t room;
	uint8_t stack[STACK_BYTES + sizeof(uint64_t)]; /* `room` bytes, then how many are filled */
};

static size_t mapped_size(void)
{
	return (size_t)getpagesize() + RING_BYTES;
}

static int open_event(pid_t tid, int64_t period_ns, bool user_only)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = (uint64_t)period_ns,
		.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER,
		.exclude_kernel = user_only,
		.use_clockid = true,
		.sample_regs_user = REGISTERS,
		.sample_stack_user = STACK_BYTES,
		.clockid = CLOCK_MONOTONIC,
	};

	return (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_open(struct perf *perf, pid_t tid, int64_t period_ns)
{
	*perf = (struct perf){period_ns, open_event(tid, period_ns, false), .slowing = 1};
	/* An ordinary user may not take samples while the thread is in the kernel. */
	if (perf->fd < 0)
		perf->fd = open_event(tid, period_ns, true);
	if (perf->fd < 0)
		return -errno;

	void *ring = mmap(NULL, mapped_size(), PROT_READ | PROT_WRITE, MAP_SHARED, perf->fd, 0);
	const int error = ring == MAP_FAILED ? errno : 0;

	if (error)
		close(perf->fd);
	else
		perf->ring = ring;
	return -error;
}

void perf_turn(struct perf *perf, bool on)
{
	if (perf->off == on)
		ioctl(perf->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	perf->off = !on;
}

void perf_slow_down(struct perf *perf, int32_t factor)
{
	const uint64_t period_ns = (uint64_t)(perf->period_ns * factor);

	if (perf->slowing != factor && ioctl(perf->fd, PERF_EVENT_IOC_PERIOD, &period_ns) == 0)
		perf->slowing = factor;
}

static void copy_out(const struct perf *perf, uint64_t position, void *into, size_t size)
{
	const uint8_t *data = (const uint8_t *)perf->ring + perf->ring->data_offset;
	const size_t offset = position % RING_BYTES, first = MIN(size, RING_BYTES - offset);

	memcpy(into, data + offset, first);
	memcpy((uint8_t *)into + first, data, size - first);
}

/* Moves *position to the next sample with a stack, and returns its size; 0 if there is none. */
static size_t find_sample(const struct perf *perf, uint64_t *position)
{
	const uint64_t head = __atomic_load_n(&perf->ring->data_head, __ATOMIC_ACQUIRE);

	for (struct perf_event_header header; *position < head; *position += header.size) {
		copy_out(perf, *position, &header, sizeof(header));
		if (header.type == PERF_RECORD_SAMPLE &&
		    header.size > offsetof(struct sample_record, stack) + sizeof(uint64_t) &&
		    header.size <= sizeof(struct sample_record))
			return header.size;
	}
	return 0;
}

size_t perf_count(const struct perf *perf)
{
	size_t count = 0;

	for (uint64_t at = perf->ring ? perf->ring->data_tail : 0, size = 0;
	     perf->ring && (size = find_sample(perf, &at)); at += size)
		count++;
	return count;
}

bool perf_next(struct perf *perf, struct perf_sample *sample)
{
	static struct sample_record record;
	uint64_t position = perf->ring->data_tail, filled = 0;
	const size_t size = find_sample(perf, &position);

	if (!size)
		return false;
	copy_out(perf, position, &record, size);
	copy_out(perf, position + size - sizeof(filled), &filled, sizeof(filled));
	__atomic_store_n(&perf->ring->data_tail, position + size, __ATOMIC_RELEASE);
	*sample = (struct perf_sample){
		(int64_t)record.time_ns,
		(int64_t)(record.running_ns - perf->running_ns),
		{{record.pc, record.sp, record.bp}, record.stack, MIN(filled, STACK_BYTES)}};
	perf->running_ns = record.running_ns;
	return true;
}

void perf_close(struct perf *perf)
{
	if (perf->ring) {
		munmap(perf->ring, mapped_size());
		close(perf->fd);
	}
	*perf = (struct perf){0};
}
