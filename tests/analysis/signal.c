/* The signal library against brute force: a small signal is an array with a value for each ns. */
#include "../unit/unit.h"

#include <errno.h>
#include <gpuprof/signal.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#define SPAN 600
#define ROUNDS 200
#define MOST_INPUTS 19
#define POINTS 256

/* NAN in a gap. */
struct dense {
	double at[SPAN];
};

static struct gpuprof_signal random_signal(uint64_t *seed)
{
	const uint64_t longest = 1 + (uint64_t)draw_below(seed, 60);
	struct gpuprof_signal signal = {0};

	for (int64_t start = draw_below(seed, SPAN), length = 0; start + 60 < SPAN;
	     start += length + draw_below(seed, 2) * draw_below(seed, longest)) {
		const double value = (double)(draw_below(seed, 41) - 20) / 10;

		length = draw_below(seed, longest + 1);
		assert_int_equal(gpuprof_signal_append(&signal, start, length, value), 0);
		length += !length;
	}
	return signal;
}

static struct dense spread_out(const struct gpuprof_signal *signal)
{
	struct dense dense;

	for (size_t t = 0; t < SPAN; t++)
		dense.at[t] = NAN;
	for (size_t i = 0; i < signal->count; i++) {
		const struct gpuprof_burst *burst = &signal->bursts[i];

		assert_true(burst->duration_ns > 0);
		for (int64_t t = burst->start_ns; t < burst->start_ns + burst->duration_ns; t++) {
			assert_in_range(t, 0, SPAN - 1);
			assert_true(isnan(dense.at[t]));
			dense.at[t] = burst->value;
		}
	}
	return dense;
}

static void assert_near(double found, double expected, double tolerance)
{
	if (isnan(expected) ? !isnan(found) : !(fabs(found - expected) <= tolerance))
		fail_msg("%.17g is not %.17g", found, expected);
}

static double noise(uint64_t *seed)
{
	return (double)(draw_below(seed, 2001) - 1000) / 1000;
}

static void append_refuses_what_is_not_a_signal(void **state)
{
	struct gpuprof_signal signal = {0};

	assert_int_equal(gpuprof_signal_append(NULL, 0, 1, 1), -EINVAL);
	assert_int_equal(gpuprof_signal_append(&signal, -5, 15, 1), 0);
	assert_int_equal(gpuprof_signal_append(&signal, 9, 1, 1), -EINVAL);
	assert_int_equal(gpuprof_signal_append(&signal, 20, -1, 1), -EINVAL);
	assert_int_equal(gpuprof_signal_append(&signal, 20, INT64_MAX, 1), -EINVAL);
	assert_int_equal(gpuprof_signal_append(&signal, 20, 1, INFINITY), -EINVAL);
	assert_int_equal(gpuprof_signal_append(&signal, 20, 1, NAN), -EINVAL);
	assert_int_equal(gpuprof_signal_append(&signal, 20, 0, 1), 0);
	assert_int_equal(signal.count, 1);
	gpuprof_signal_free(&signal);
}

static void sum_adds_every_moment(void **state)
{
	for (uint64_t round = 1, seed = 7; round <= ROUNDS; round++) {
		struct gpuprof_signal inputs[MOST_INPUTS], sum = {0};
		const size_t count = round % (MOST_INPUTS + 1);
		struct dense expected = spread_out(&sum);

		for (size_t i = 0; i < count; i++) {
			inputs[i] = random_signal(&seed);

			const struct dense one = spread_out(&inputs[i]);

			for (size_t t = 0; t < SPAN; t++) {
				if (!isnan(one.at[t]))
					expected.at[t] =
						one.at[t] +
						(isnan(expected.at[t]) ? 0 : expected.at[t]);
			}
		}
		assert_int_equal(gpuprof_signal_sum(inputs, count, &sum), 0);

		const struct dense found = spread_out(&sum);

		for (size_t t = 0; t < SPAN; t++)
			assert_near(found.at[t], expected.at[t], 1e-12);
		for (size_t i = 0; i < count; i++)
			gpuprof_signal_free(&inputs[i]);
		gpuprof_signal_free(&sum);
	}
}

static void sum_carries_no_rounding_and_refuses_disorder(void **state)
{
	struct gpuprof_burst huge[] = {{0, 10, 1e17}, {30, 10, 0.1}};
	struct gpuprof_burst small[] = {{5, 10, 1}, {35, 10, 0.2}, {45, 5, 0}};
	const struct gpuprof_signal inputs[] = {{huge, 2, 2}, {small, 3, 3}};
	const double expected[] = {1e17, 1e17, 1, 0.1, 0.1 + 0.2, 0.2, 0};
	struct gpuprof_signal sum = {0};

	assert_int_equal(gpuprof_signal_sum(inputs, 2, &sum), 0);
	small[1].start_ns = 14;
	assert_int_equal(gpuprof_signal_sum(inputs, 2, &sum), -EINVAL);
	assert_int_equal(sum.count, 7);
	for (size_t i = 0; i < sum.count; i++)
		assert_near(sum.bursts[i].value, expected[i], 0);
	gpuprof_signal_free(&sum);
}

struct trickle {
	struct gpuprof_burst now[2];
	int64_t written;
};

/* Each input has bursts of 2 ns at every third ns, without end. */
static size_t read_one(void *context, size_t input, const struct gpuprof_burst **bursts)
{
	struct gpuprof_burst *now = &((struct trickle *)context)->now[input];

	*now = (struct gpuprof_burst){now->duration_ns ? now->start_ns + 3 : (int64_t)input, 2, 1};
	*bursts = now;
	return 1;
}

static int check_some(void *context, const struct gpuprof_burst *bursts, size_t count)
{
	struct trickle *trickle = context;

	for (size_t i = 0; i < count; i++, trickle->written++) {
		assert_int_equal(bursts[i].start_ns, trickle->written);
		assert_near(bursts[i].value, 1 + (trickle->written % 3 == 1), 0);
	}
	return trickle->written > 10000 ? 42 : 0;
}

static void sum_streams_endless_inputs_until_told_to_stop(void **state)
{
	struct trickle trickle = {0};

	assert_int_equal(gpuprof_signal_sum_streams(2, read_one, check_some, &trickle), 42);
}

static void cut_keeps_its_window_and_its_maximum(void **state)
{
	for (uint64_t round = 0, seed = 11; round < ROUNDS; round++) {
		struct gpuprof_signal signal = random_signal(&seed);
		const struct dense whole = spread_out(&signal);
		const int64_t from = draw_below(&seed, SPAN);
		const int64_t to = from + draw_below(&seed, (uint64_t)(SPAN - from));
		int64_t top = -1;

		assert_int_equal(gpuprof_signal_cut(&signal, to + 1, from, &signal), -EINVAL);
		assert_int_equal(gpuprof_signal_cut(&signal, from, to, &signal), 0);

		const struct dense part = spread_out(&signal);
		const struct gpuprof_burst *maximum = gpuprof_signal_maximum(&signal);

		for (int64_t t = 0; t < SPAN; t++) {
			assert_near(part.at[t], t < to - from ? whole.at[from + t] : NAN, 0);
			if (!isnan(part.at[t]) && (top < 0 || part.at[t] > part.at[top]))
				top = t;
		}
		assert_int_equal(maximum ? maximum->start_ns : -1, top);
		gpuprof_signal_free(&signal);
	}
}

static double brute_mean(const struct dense *dense, int64_t from, int64_t to)
{
	double sum = 0;

	to += from == to;
	for (int64_t t = from; t < to; t++)
		sum += isnan(dense->at[t]) ? 0 : dense->at[t];
	return sum / (double)(to - from);
}

static double brute_held(const struct dense *dense, int64_t time)
{
	while (time >= 0 && isnan(dense->at[time]))
		time--;
	return time < 0 ? 0 : dense->at[time];
}

static void resampling_takes_the_mean_or_the_held_value(void **state)
{
	for (uint64_t round = 0, seed = 13; round < ROUNDS; round++) {
		struct gpuprof_signal signal = random_signal(&seed);
		const struct dense dense = spread_out(&signal);
		const int64_t from = draw_below(&seed, SPAN - 1);
		const int64_t to = from + 1 + draw_below(&seed, (uint64_t)(SPAN - 1 - from));
		const int64_t count = 1 + draw_below(&seed, POINTS);
		double means[POINTS], helds[POINTS];

		assert_int_equal(
			gpuprof_signal_resample(&signal, from, to, GPUPROF_RESAMPLE_MEAN, means, 0),
			-EINVAL);
		assert_false(gpuprof_signal_resample(&signal, from, to, GPUPROF_RESAMPLE_MEAN,
						     means, (size_t)count));
		assert_false(gpuprof_signal_resample(&signal, from, to, GPUPROF_RESAMPLE_HELD,
						     helds, (size_t)count));
		for (int64_t i = 0; i < count; i++) {
			const int64_t start = from + (to - from) * i / count;
			const int64_t end = from + (to - from) * (i + 1) / count;

			assert_near(means[i], brute_mean(&dense, start, end), 1e-12);
			assert_near(helds[i], brute_held(&dense, start), 0);
		}
		gpuprof_signal_free(&signal);
	}
}

/* The value at `place` of the basis function of coefficient `index`. */
static double haar_basis(size_t index, size_t place, size_t count)
{
	if (!index)
		return 1 / sqrt((double)count);

	const size_t level = (size_t)1 << (63 - __builtin_clzll(index)), width = count / level;

	if (place / width != index - level)
		return 0;
	return (place % width < width / 2 ? 1 : -1) / sqrt((double)width);
}

static void project(const double *values, size_t count, bool back, double *out)
{
	for (size_t i = 0; i < count; i++) {
		out[i] = 0;
		for (size_t j = 0; j < count; j++)
			out[i] += values[j] * haar_basis(back ? j : i, back ? i : j, count);
	}
}

static void haar_projects_on_its_basis_and_back(void **state)
{
	uint64_t seed = 17;
	double values[POINTS] = {0}, copy[POINTS], expected[POINTS];

	assert_int_equal(gpuprof_signal_haar(values, 6), -EINVAL);
	assert_int_equal(gpuprof_signal_haar(values, 0), -EINVAL);
	for (size_t count = 1; count <= POINTS; count *= 2) {
		for (size_t i = 0; i < count; i++)
			copy[i] = values[i] = noise(&seed);
		project(values, count, false, expected);
		assert_int_equal(gpuprof_signal_haar(values, count), 0);
		for (size_t i = 0; i < count; i++)
			assert_near(values[i], expected[i], 1e-12);
		assert_int_equal(gpuprof_signal_haar_inverse(values, count), 0);
		for (size_t i = 0; i < count; i++)
			assert_near(values[i], copy[i], 1e-12);
	}
}

static void brute_denoise(const double *values, double *out)
{
	double details[POINTS], median = 0;

	project(values, POINTS, false, details);
	for (size_t i = POINTS / 2; i < POINTS; i++) {
		size_t smaller = 0;

		for (size_t j = POINTS / 2; j < POINTS; j++)
			smaller += fabs(details[j]) < fabs(details[i]);
		if (smaller <= POINTS / 4)
			median = fmax(median, fabs(details[i]));
	}
	for (size_t i = 1; i < POINTS; i++)
		details[i] *= fabs(details[i]) > median / 0.6745 * sqrt(2 * log(POINTS));
	project(details, POINTS, true, out);
}

static void denoising_keeps_a_step_and_drops_the_noise(void **state)
{
	for (uint64_t round = 0, seed = 19; round < 10; round++) {
		const size_t step = (size_t)draw_below(&seed, POINTS);
		double values[POINTS], expected[POINTS], before = 0, after = 0;

		for (size_t i = 0; i < POINTS; i++) {
			values[i] = 10 * (i >= step) + noise(&seed);
			before += pow(values[i] - 10 * (i >= step), 2);
		}
		brute_denoise(values, expected);
		assert_int_equal(gpuprof_signal_denoise(values, POINTS), 0);
		for (size_t i = 0; i < POINTS; i++) {
			assert_near(values[i], expected[i], 1e-9);
			after += pow(values[i] - 10 * (i >= step), 2);
		}
		assert_true(after < before / 4);
	}
}

static void autocorrelation_is_the_sum_of_products(void **state)
{
	double values[POINTS] = {0.1, 0.1, 0.1}, lags[POINTS], sums[POINTS];

	assert_int_equal(gpuprof_signal_autocorrelate(values, 3, lags), 0);
	assert_true(lags[0] == 0 && lags[1] == 0 && lags[2] == 0);
	for (uint64_t round = 0, seed = 23; round < ROUNDS; round++) {
		const size_t count = 2 + (size_t)draw_below(&seed, POINTS - 1);
		double mean = 0;

		for (size_t i = 0; i < count; i++) {
			values[i] = 1e6 + noise(&seed) + (i % 7 == 0);
			mean += values[i] / (double)count;
		}
		assert_int_equal(gpuprof_signal_autocorrelate(values, count, lags), 0);
		memset(sums, 0, sizeof(sums));
		for (size_t lag = 0; lag < count; lag++) {
			for (size_t i = 0; i + lag < count; i++)
				sums[lag] += (values[i] - mean) * (values[i + lag] - mean);
			assert_near(lags[lag], sums[lag] / sums[0], 1e-5);
		}
	}
}

UNIT_GROUP(test_signal)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(append_refuses_what_is_not_a_signal),
		cmocka_unit_test(sum_adds_every_moment),
		cmocka_unit_test(sum_carries_no_rounding_and_refuses_disorder),
		cmocka_unit_test(sum_streams_endless_inputs_until_told_to_stop),
		cmocka_unit_test(cut_keeps_its_window_and_its_maximum),
		cmocka_unit_test(resampling_takes_the_mean_or_the_held_value),
		cmocka_unit_test(haar_projects_on_its_basis_and_back),
		cmocka_unit_test(denoising_keeps_a_step_and_drops_the_noise),
		cmocka_unit_test(autocorrelation_is_the_sum_of_products),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
