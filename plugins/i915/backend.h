/* The callbacks of the backend. */
#ifndef I915_BACKEND_H
#define I915_BACKEND_H

#include "i915.h"

#include <gpuprof/backend.h>

enum pmu_choice {
	PMU_AUTO,
	PMU_YES,
	PMU_NO,
};

int sample(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling);
int list_devices(const struct gpuprof_host *host, const struct gpuprof_survey *survey);
int doctor(const struct gpuprof_host *host, const struct gpuprof_survey *survey);

#endif
