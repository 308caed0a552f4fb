/* What works on evenly spaced values: the Haar wavelet, the noise filter and autocorrelation. */
#include "burst.h"

#include <kiss_fftr.h>
#include <limits.h>
#include <string.h>

/* The median of |x| for a standard normal x. */
#define NORMAL_MEDIAN 0.6745

static bool are_finite(const double *values, size_t count)
{
	for (size_t i = 0; values && i < count; i++) {
		if (!isfinite(values[i]))
			return false;
	}
	return values && count;
}

static void forward(double *values, size_t count, double *spare)
{
	for (size_t half = count / 2; half; half /= 2) {
		for (size_t i = 0; i < half; i++) {
			spare[i] = (values[2 * i] + values[2 * i + 1]) * M_SQRT1_2;
			spare[half + i] = (values[2 * i] - values[2 * i + 1]) * M_SQRT1_2;
		}
		memcpy(values, spare, 2 * half * sizeof(*values));
	}
}

static void inverse(double *values, size_t count, double *spare)
{
	for (size_t half = 1; half < count; half *= 2) {
		for (size_t i = 0; i < half; i++) {
			spare[2 * i] = (values[i] + values[half + i]) * M_SQRT1_2;
			spare[2 * i + 1] = (values[i] - values[half + i]) * M_SQRT1_2;
		}
		memcpy(values, spare, 2 * half * sizeof(*values));
	}
}

static int compare_reals(const void *left, const void *right)
{
	const double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/* Donoho and Johnstone's universal threshold, with the noise judged from the finest details. */
static void denoise(double *values, size_t count, double *spare)
{
	const size_t half = count / 2;

	if (!half)
		return;
	forward(values, count, spare);
	for (size_t i = 0; i < half; i++)
		spare[i] = fabs(values[half + i]);
	qsort(spare, half, sizeof(*spare), compare_reals);

	const double threshold = spare[half / 2] / NORMAL_MEDIAN * sqrt(2 * log((double)count));

	for (size_t i = 1; i < count; i++)
		values[i] = fabs(values[i]) > threshold ? values[i] : 0;
	inverse(values, count, spare);
}

static int apply(void (*step)(double *values, size_t count, double *spare), double *values,
		 size_t count)
{
	if (count & (count - 1) || !are_finite(values, count))
		return -EINVAL;

	double *spare = calloc(count, sizeof(*spare));

	if (!spare)
		return -ENOMEM;
	step(values, count, spare);
	free(spare);
	return 0;
}

int gpuprof_signal_haar(double *values, size_t count)
{
	return apply(forward, values, count);
}

int gpuprof_signal_haar_inverse(double *values, size_t count)
{
	return apply(inverse, values, count);
}

int gpuprof_signal_denoise(double *values, size_t count)
{
	return apply(denoise, values, count);
}

/* Takes out the mean and scales to at most 1, as the FFT is in floats. False if all are equal. */
static bool centre(const double *values, size_t count, float *centred)
{
	double mean = 0, largest = 0;

	for (size_t i = 0; i < count; i++)
		mean += (values[i] - values[0]) / (double)count;
	for (size_t i = 0; i < count; i++)
		largest = fmax(largest, fabs(values[i] - values[0] - mean));
	for (size_t i = 0; i < count && largest > 0; i++)
		centred[i] = (float)((values[i] - values[0] - mean) / largest);
	return largest > 0;
}

/* The inverse transform of the power spectrum, in place. */
static int correlate(float *samples, int size)
{
	kiss_fftr_cfg there = kiss_fftr_alloc(size, 0, NULL, NULL);
	kiss_fftr_cfg back = kiss_fftr_alloc(size, 1, NULL, NULL);
	kiss_fft_cpx *bins = calloc((size_t)size / 2 + 1, sizeof(*bins));
	const int status = there && back && bins ? 0 : -ENOMEM;

	if (!status) {
		kiss_fftr(there, samples, bins);
		for (int i = 0; i <= size / 2; i++)
			bins[i] = (kiss_fft_cpx){bins[i].r * bins[i].r + bins[i].i * bins[i].i, 0};
		kiss_fftri(back, bins, samples);
	}
	free(bins);
	kiss_fftr_free(back);
	kiss_fftr_free(there);
	return status;
}

int gpuprof_signal_autocorrelate(const double *values, size_t count, double *lags)
{
	if (!lags || count > INT_MAX / 16 || !are_finite(values, count))
		return -EINVAL;

	/* Twice the length, so that no lag wraps around. */
	const int size = 2 * kiss_fft_next_fast_size((int)count + 1);
	float *samples = calloc((size_t)size, sizeof(*samples));

	if (!samples)
		return -ENOMEM;

	const bool varies = centre(values, count, samples);
	const int status = varies ? correlate(samples, size) : 0;

	for (size_t i = 0; i < count && !status; i++)
		lags[i] = varies ? (double)samples[i] / samples[0] : 0;
	free(samples);
	return status;
}
