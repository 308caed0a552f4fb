/* CUPTI and the CUDA driver, opened at run time: the backend links neither. */
#ifndef NVIDIA_LIBRARIES_H
#define NVIDIA_LIBRARIES_H

#include "card.h"

#include <cuda.h>
#include <cupti_result.h>
#include <gpuprof/recorder.h>

/* Carries [nvidia] cupti into the program, as a whole path. */
#define CUPTI_VARIABLE "GPUPROF_CUPTI"

/* For a list of functions that takes a macro: a struct's members, and the code that fills them. */
#define DECLARE_FUNCTION(name) __typeof__(name) *name;
#define FIND_FUNCTION(name) functions->name = libraries_find(library, #name, &missing);

/*
 * The CUPTI that the process has loaded, else `path`, else one beside the process's CUDA runtime,
 * else the system's. NULL if there is none that the driver can serve, and *cause says why.
 */
void *libraries_open_cupti(const char *path, const char **cause);
/* NULL unless a CUPTI is loaded already. */
void *libraries_find_in_cupti(const char *name);
/* Leaves the name in *missing if the library lacks it. */
void *libraries_find(void *library, const char *name, const char **missing);
const char *libraries_cupti_error(CUptiResult result);

bool libraries_find_driver(void);
/* These six need the driver to have been found and started. The first gives 0 if it fails. */
uint32_t libraries_card_count(void);
bool libraries_describe_card(int ordinal, struct card *card);
bool libraries_card_attribute(int ordinal, CUdevice_attribute attribute, uint64_t *value);
/* False unless the address is in a card's memory. */
bool libraries_card_of_memory(uint64_t address, uint32_t *ordinal);
bool libraries_card_memory(int ordinal, uint64_t *bytes);
const char *libraries_driver_error(CUresult result);
/* Returns NULL, or the cause of the failure. */
const char *libraries_start_driver(void);

/* properties.c. `device` is the recorder's id of that card. */
void properties_describe(const struct gpuprof_recorder *recorder, uint32_t device, int ordinal);

#endif
