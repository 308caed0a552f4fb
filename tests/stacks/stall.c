/* A long stall on the processor, and then a short one, on lines with @marks. */
#include "../programs/rig.h"

#include <stdint.h>
#include <time.h>

static volatile double sum;

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void step(const struct rig *rig)
{
	rig_launch(rig->queue, rig->tick, NULL, NULL);
	OK(clFinish(rig->queue));
}

/* A macro, so that the time goes to the line that uses it. */
#define COMPUTE(duration) \
	for (const double end = seconds() + (duration); seconds() < end;) \
		for (int32_t i = 0; i < 20000; i++) \
	sum = sum + i

int main(void)
{
	const struct rig rig = rig_open(0);

	step(&rig);
	COMPUTE(0.05); /* @early */
	COMPUTE(1.95); /* @late */
	step(&rig);
	COMPUTE(0.008); /* @after0 */
	COMPUTE(0.008); /* @after1 */
	step(&rig);
	return 0;
}
