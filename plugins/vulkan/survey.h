/* `gpuprof list devices` and `gpuprof doctor`. Each runs in a child of gpuprof. */
#ifndef VULKAN_SURVEY_H
#define VULKAN_SURVEY_H

#include <gpuprof/backend.h>

int survey_devices(const struct gpuprof_host *host, const struct gpuprof_survey *survey);
int survey_health(const struct gpuprof_host *host, const struct gpuprof_survey *survey);

#endif
