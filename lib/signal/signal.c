/* Making, cutting and resampling one signal. */
#include "burst.h"

int gpuprof_signal_append(struct gpuprof_signal *signal, int64_t start_ns, int64_t duration_ns,
			  double value)
{
	const struct gpuprof_burst burst = {start_ns, duration_ns, value};

	if (!signal ||
	    !burst_may_follow(&burst, signal->count ? burst_end(&signal->bursts[signal->count - 1])
						    : INT64_MIN))
		return -EINVAL;
	if (!duration_ns)
		return 0;
	if (signal->count == signal->room) {
		const size_t room = signal->room ? 2 * signal->room : 16;
		struct gpuprof_burst *bursts = reallocarray(signal->bursts, room, sizeof(burst));

		if (!bursts)
			return -ENOMEM;
		signal->bursts = bursts;
		signal->room = room;
	}
	signal->bursts[signal->count++] = burst;
	return 0;
}

void gpuprof_signal_free(struct gpuprof_signal *signal)
{
	free(signal->bursts);
	*signal = (struct gpuprof_signal){0};
}

static bool is_window(int64_t from_ns, int64_t to_ns)
{
	int64_t length_ns = 0;

	return !__builtin_sub_overflow(to_ns, from_ns, &length_ns) && length_ns >= 0;
}

/* The index of the first burst that ends after `time_ns`. */
static size_t first_after(const struct gpuprof_signal *signal, int64_t time_ns)
{
	size_t low = 0;

	for (size_t high = signal->count; low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (burst_end(&signal->bursts[middle]) > time_ns)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static struct gpuprof_burst clipped(const struct gpuprof_burst *burst, int64_t from_ns,
				    int64_t to_ns)
{
	const int64_t start_ns = burst->start_ns > from_ns ? burst->start_ns : from_ns;
	const int64_t end_ns = burst_end(burst) < to_ns ? burst_end(burst) : to_ns;

	return (struct gpuprof_burst){start_ns, end_ns - start_ns, burst->value};
}

int gpuprof_signal_cut(const struct gpuprof_signal *signal, int64_t from_ns, int64_t to_ns,
		       struct gpuprof_signal *out)
{
	struct gpuprof_signal made = {0};
	int status = 0;

	if (!signal || !out || !is_window(from_ns, to_ns))
		return -EINVAL;
	for (size_t i = first_after(signal, from_ns);
	     !status && i < signal->count && signal->bursts[i].start_ns < to_ns; i++) {
		const struct gpuprof_burst part = clipped(&signal->bursts[i], from_ns, to_ns);

		status = gpuprof_signal_append(&made, part.start_ns - from_ns, part.duration_ns,
					       part.value);
	}
	return signal_deliver(&made, out, status);
}

const struct gpuprof_burst *gpuprof_signal_maximum(const struct gpuprof_signal *signal)
{
	const struct gpuprof_burst *greatest = NULL;

	for (size_t i = 0; i < signal->count; i++) {
		if (!greatest || signal->bursts[i].value > greatest->value)
			greatest = &signal->bursts[i];
	}
	return greatest;
}

int64_t gpuprof_signal_point_ns(int64_t from_ns, int64_t to_ns, size_t index, size_t count)
{
	return count ? (int64_t)(from_ns + ((__int128)to_ns - from_ns) * index / count) : from_ns;
}

/* `first` is the first burst that ends after from_ns. An empty interval gets its moment's value. */
static double mean(const struct gpuprof_signal *signal, size_t first, int64_t from_ns,
		   int64_t to_ns)
{
	double sum = 0;

	to_ns += from_ns == to_ns;
	for (size_t i = first; i < signal->count && signal->bursts[i].start_ns < to_ns; i++) {
		const struct gpuprof_burst part = clipped(&signal->bursts[i], from_ns, to_ns);

		sum += part.value * ((double)part.duration_ns / (double)(to_ns - from_ns));
	}
	return sum;
}

static double held(const struct gpuprof_signal *signal, size_t first, int64_t time_ns)
{
	if (first < signal->count && signal->bursts[first].start_ns <= time_ns)
		return signal->bursts[first].value;
	return first ? signal->bursts[first - 1].value : 0;
}

int gpuprof_signal_resample(const struct gpuprof_signal *signal, int64_t from_ns, int64_t to_ns,
			    enum gpuprof_resampling how, double *values, size_t count)
{
	if (!signal || !values || !count || !is_window(from_ns, to_ns) || from_ns == to_ns ||
	    how > GPUPROF_RESAMPLE_HELD)
		return -EINVAL;

	size_t first = first_after(signal, from_ns);
	int64_t start_ns = from_ns;

	for (size_t i = 0; i < count; i++) {
		const int64_t end_ns = gpuprof_signal_point_ns(from_ns, to_ns, i + 1, count);

		while (first < signal->count && burst_end(&signal->bursts[first]) <= start_ns)
			first++;
		values[i] = how == GPUPROF_RESAMPLE_MEAN ? mean(signal, first, start_ns, end_ns)
							 : held(signal, first, start_ns);
		start_ns = end_ns;
	}
	return 0;
}
