/* The part of NVML that is used, declared here so that building needs no toolkit. */
#ifndef NVIDIA_TELEMETRY_NVML_H
#define NVIDIA_TELEMETRY_NVML_H

#include "../card.h"

typedef struct nvml_device *nvml_device;

#define NVML_NOT_SUPPORTED 3
#define NVML_NOT_FOUND 6
#define NVML_FIELD_INSTANT_POWER 186
#define NVML_LOG_GPU 1
#define NVML_LOG_MEMORY 2
#define NVML_CLOCK_SM 1
#define NVML_CLOCK_MEMORY 2
#define NVML_SENSOR_DIE 0

struct nvml_utilisation {
	uint32_t gpu, memory;
};

struct nvml_memory {
	uint64_t total, free, used;
};

/* In these two, the value is the one member of a union that gpuprof's queries fill. */
struct nvml_field {
	uint32_t id, scope;
	int64_t time_us, latency_us;
	uint32_t type, status;
	uint32_t value, rest_of_union;
};

struct nvml_entry {
	uint64_t time_us;
	uint32_t value, rest_of_union;
};

/* Each returns 0 or an error. A query that this NVML lacks answers NVML_NOT_SUPPORTED. */
struct nvml {
	int (*init)(void);
	int (*shut_down)(void);
	const char *(*error_text)(int error);
	int (*count)(uint32_t *count);
	int (*handle)(uint32_t index, nvml_device *device);
	int (*uuid)(nvml_device device, char *text, uint32_t size);
	int (*name)(nvml_device device, char *text, uint32_t size);
	int (*driver_version)(char *text, uint32_t size);
	int (*utilisation)(nvml_device device, struct nvml_utilisation *percent);
	int (*memory)(nvml_device device, struct nvml_memory *bytes);
	int (*power)(nvml_device device, uint32_t *milliwatts);
	int (*fields)(nvml_device device, int count, struct nvml_field *fields);
	int (*log)(nvml_device device, uint32_t which, uint64_t after_us, uint32_t *type,
		   uint32_t *count, struct nvml_entry *entries);
	int (*clock)(nvml_device device, uint32_t which, uint32_t *megahertz);
	int (*temperature)(nvml_device device, uint32_t sensor, uint32_t *celsius);
	int (*throttling)(nvml_device device, uint64_t *reasons);
	int (*energy)(nvml_device device, uint64_t *millijoules);

	struct {
		nvml_device handle;
		struct card card;
	} cards[MAX_CARDS];
	uint32_t card_count;
};

/* Loads and starts NVML, and finds the cards that this process may see. */
int nvml_open(struct nvml *nvml, const struct gpuprof_host *host);
/* Sets `visible` for each card that CUDA_VISIBLE_DEVICES leaves to the program, or may. */
void nvml_find_visible(const struct nvml *nvml, bool visible[MAX_CARDS]);

#endif
