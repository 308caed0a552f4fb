/* What gpuprof itself asks of the system's OpenCL. Each starts the runtimes: call it in a child. */
#ifndef OPENCL_SURVEY_H
#define OPENCL_SURVEY_H

#include <gpuprof/backend.h>
#include <stdio.h>

int survey_devices(const struct gpuprof_host *host, const struct gpuprof_survey *survey);
int survey_health(const struct gpuprof_host *host, const struct gpuprof_survey *survey);
/* Writes a complaint if [opencl] platform or device names something that is not there. */
void survey_choices(const struct gpuprof_host *host, FILE *complaint);

#endif
