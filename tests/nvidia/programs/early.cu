// Allocates memory in each way before cudaProfilerStart, and frees it after. It links no driver.
#include "check.h"

#include <cuda.h>
#include <cuda_profiler_api.h>
#include <dlfcn.h>

#define SYMBOL(name) #name
#define DRIVER(name) ((decltype(&name))dlsym(dlopen("libcuda.so.1", RTLD_NOW), SYMBOL(name)))

static const size_t MIB = 1 << 20;

__global__ void nothing()
{
}

int main()
{
	CUmemAllocationProp where = {};
	CUmemGenericAllocationHandle handle;
	CUdeviceptr mapped, linked;
	float *gone, *plain, *pooled, *late;

	where.type = CU_MEM_ALLOCATION_TYPE_PINNED;
	where.location.type = CU_MEM_LOCATION_TYPE_DEVICE;

	const CUmemAccessDesc access = {where.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};

	CHECK(cudaMalloc(&gone, 64 * MIB));
	CHECK(cudaMalloc(&plain, MIB));
	CHECK(cudaMallocAsync(&pooled, 2 * MIB, 0));
	CHECK(DRIVER(cuMemAlloc)(&linked, 4 * MIB));
	CHECK(DRIVER(cuMemCreate)(&handle, 8 * MIB, &where, 0));
	CHECK(DRIVER(cuMemAddressReserve)(&mapped, 8 * MIB, 0, 0, 0));
	CHECK(DRIVER(cuMemMap)(mapped, 8 * MIB, 0, handle, 0));
	CHECK(DRIVER(cuMemSetAccess)(mapped, 8 * MIB, &access, 1));
	CHECK(cudaFree(gone));
	nothing<<<1, 32>>>();

	CHECK(cudaProfilerStart());
	CHECK(cudaMalloc(&late, 16 * MIB));
	nothing<<<1, 32>>>();
	CHECK(cudaDeviceSynchronize());
	CHECK(cudaFree(plain));
	CHECK(cudaFreeAsync(pooled, 0));
	CHECK(DRIVER(cuMemFree)(linked));
	CHECK(DRIVER(cuMemUnmap)(mapped, 8 * MIB));
	CHECK(cudaFree(late));
}
