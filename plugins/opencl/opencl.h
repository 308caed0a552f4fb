/* The OpenCL headers with every version's functions, for the plugin and its probe. */
#ifndef OPENCL_OPENCL_H
#define OPENCL_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_0_APIS
#define CL_USE_DEPRECATED_OPENCL_2_1_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS

#include <CL/cl_icd.h>
#include <stdbool.h>
#include <stdint.h>

#define BACKEND "opencl"
#define SYSTEM_LOADER "libOpenCL.so.1"
#define PROBE_FILE "opencl-probe.so"
/* A question of our own for the probe's clGetLayerInfo, which answers with a cl_bool. */
#define LAYER_WAS_STARTED 0x7fff0001

#endif
