/* Between the probe and entrance.c, which is a library of its own. */
#ifndef NVIDIA_CUDA_ENTRANCE_H
#define NVIDIA_CUDA_ENTRANCE_H

#include <gpuprof/plugin.h>
#include <stdbool.h>
#include <stdint.h>

#define ENTRANCE_NAME "nvidia-cuda-entrance-probe"

struct entrance_listener {
	void (*resume)(void);
	void (*allocated)(uint64_t address, uint64_t bytes);
	/* Of all that lies in that range. */
	void (*releasing)(uint64_t address, uint64_t bytes);
	/* Before a call that only CUPTI can follow. */
	void (*need_cupti)(void);
	/* Before one after which it must be attached, and stay so. */
	void (*keep_cupti)(void);
	/* The same, where the card may then reach another's memory. */
	void (*meet_others)(void);
	/* The program has got hold of one of the driver's own. The caller may hold any lock. */
	void (*bypassed)(void);
};

/* From inside cuInit. Returns false if the program's calls go past the entrance. */
GPUPROF_EXPORT bool cuda_entrance_listen(const struct entrance_listener *listener);
/* Looks for a bypass in the libraries that are new. Returns whether there has been any. */
GPUPROF_EXPORT bool cuda_entrance_check(void);

#endif
