/*
 * Signals: values over time. Link with `pkg-config --libs gpuprof-signal`.
 *
 * A signal is a series of bursts, in order and without overlap. A burst covers the half-open
 * range [start_ns, start_ns + duration_ns), and between bursts the value is 0.
 *
 * Functions that return int give 0, -EINVAL or -ENOMEM. None prints or keeps any state.
 */
#ifndef GPUPROF_SIGNAL_H
#define GPUPROF_SIGNAL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* These structs never grow. */
struct gpuprof_burst {
	int64_t start_ns, duration_ns;
	double value;
};

/* All zeros is an empty one. */
struct gpuprof_signal {
	struct gpuprof_burst *bursts;
	size_t count, room;
};

/*
 * Refuses a burst that starts before the last one ends, has a negative duration, does not end
 * before INT64_MAX, or whose value is not finite. One without duration is left out.
 */
int gpuprof_signal_append(struct gpuprof_signal *signal, int64_t start_ns, int64_t duration_ns,
			  double value);
/* Leaves it empty. */
void gpuprof_signal_free(struct gpuprof_signal *signal);

/*
 * The next two replace the contents of `out`, which may be an input. On failure it is unchanged.
 *
 * The sum has a burst between each two neighbouring edges of the inputs, except where all of
 * them have a gap. Each value is added up afresh, so no rounding carries from one to the next.
 */
int gpuprof_signal_sum(const struct gpuprof_signal *signals, size_t count,
		       struct gpuprof_signal *out);
/* What lies in [from_ns, to_ns), with times counted from from_ns. */
int gpuprof_signal_cut(const struct gpuprof_signal *signal, int64_t from_ns, int64_t to_ns,
		       struct gpuprof_signal *out);
/* The earliest burst with the greatest value; NULL if the signal is empty. */
const struct gpuprof_burst *gpuprof_signal_maximum(const struct gpuprof_signal *signal);

/* Points *bursts at the next ones of an input, valid until its next call. Returns 0 at the end. */
typedef size_t (*gpuprof_burst_reader)(void *context, size_t input,
				       const struct gpuprof_burst **bursts);
/* Anything but 0 ends the sum and is returned. */
typedef int (*gpuprof_burst_writer)(void *context, const struct gpuprof_burst *bursts,
				    size_t count);

/* The same sum as a k-way merge, in memory that depends only on the number of inputs. */
int gpuprof_signal_sum_streams(size_t inputs, gpuprof_burst_reader reader,
			       gpuprof_burst_writer writer, void *context);

enum gpuprof_resampling {
	GPUPROF_RESAMPLE_MEAN = 0, /* of each interval, weighted by time */
	GPUPROF_RESAMPLE_HELD = 1, /* of the last burst to start by the interval's start, or 0 */
};

/* Splits [from_ns, to_ns) into `count` intervals, which start at gpuprof_signal_point_ns. */
int gpuprof_signal_resample(const struct gpuprof_signal *signal, int64_t from_ns, int64_t to_ns,
			    enum gpuprof_resampling how, double *values, size_t count);
/* from_ns + (to_ns - from_ns) * index / count, rounded down and without overflow. */
int64_t gpuprof_signal_point_ns(int64_t from_ns, int64_t to_ns, size_t index, size_t count);

/*
 * The orthonormal Haar transform, in place; `count` is a power of two. The scaled mean comes
 * first, then the details from the coarsest to the finest, which fill the second half.
 */
int gpuprof_signal_haar(double *values, size_t count);
int gpuprof_signal_haar_inverse(double *values, size_t count);
/* Drops the Haar details that are no larger than white noise would give. Steps stay sharp. */
int gpuprof_signal_denoise(double *values, size_t count);
/*
 * Fills in `count` lags: with the mean taken out, without wrapping around, and scaled so that
 * lag 0 is 1. Constant values give all zeros. Exact to about 1e-5. `lags` may be `values`.
 */
int gpuprof_signal_autocorrelate(const double *values, size_t count, double *lags);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
