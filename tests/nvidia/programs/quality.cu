// Kernels of known quality: quality occupancy | bounds | NAME [fixed]
#include "check.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <string>

#if CUDART_VERSION < 13000
#define cudaMemPrefetchAsync cudaMemPrefetchAsync_v2
#endif

static const size_t KIB = 1024, MIB = KIB * KIB;

// It wants more registers than any thread has, so it gets as many as it is allowed.
template <int REGISTERS, int STATIC_BYTES, int VARIANT>
__global__ void __maxnreg__(REGISTERS) hungry(float *values, int rounds)
{
	__shared__ char tile[STATIC_BYTES ? STATIC_BYTES : 1];
	float kept[REGISTERS];

	if (!rounds)
		return;
#pragma unroll
	for (int i = 0; i < REGISTERS; i++)
		kept[i] = values[i * blockDim.x + threadIdx.x];
	for (int round = 0; round < rounds; round++) {
#pragma unroll
		for (int i = 0; i < REGISTERS; i++)
			kept[i] = kept[i] * kept[(i + 1) % REGISTERS] + 1;
	}
	if (STATIC_BYTES) {
		tile[threadIdx.x] = (char)kept[0];
		__syncthreads();
		kept[0] = tile[rounds];
	}
#pragma unroll
	for (int i = 0; i < REGISTERS; i++)
		values[i * blockDim.x + threadIdx.x] = kept[i];
}

// Launches each shape that the kernel allows, and prints it with CUDA's own count of blocks.
template <int REGISTERS, int STATIC_BYTES = 0, int CARVEOUT = -1> static void sweep()
{
	const auto kernel = hungry<REGISTERS, STATIC_BYTES, CARVEOUT>;
	cudaFuncAttributes own;
	int most = 0;

	CHECK(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
	CHECK(cudaFuncGetAttributes(&own, kernel));
	most -= (int)own.sharedSizeBytes;
	CHECK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
	if (CARVEOUT >= 0)
		CHECK(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
					   CARVEOUT));
	for (int threads : {1, 32, 33, 64, 96, 128, 160, 200, 256, 384, 512, 672, 768, 1024}) {
		for (int bytes :
		     {0, 1, 6272, 6273, 16384, 22300, 49152, 76800, 76801, 120000, most}) {
			int blocks = 0;

			if (threads > own.maxThreadsPerBlock || bytes > most)
				continue;
			CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel,
									    threads, bytes));
			kernel<<<1000, threads, bytes>>>(nullptr, 0);
			CHECK(cudaGetLastError());
			printf("%d %d %zu %d %d\n", threads, own.numRegs,
			       bytes + own.sharedSizeBytes, CARVEOUT, blocks);
		}
	}
}

static void occupancy()
{
	sweep<24>(), sweep<32>(), sweep<33>(), sweep<40>(), sweep<49>(), sweep<64>(), sweep<72>();
	sweep<96>(), sweep<128>(), sweep<168>(), sweep<255>(), sweep<56, 5000>();
	sweep<25, 0, 0>(), sweep<26, 0, 25>(), sweep<27, 0, 50>(), sweep<28, 0, 80>();
}

template <int VARIANT> __global__ void reduce(const float4 *values, size_t count, float *sum)
{
	float own = 0;

	for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
	     i += gridDim.x * blockDim.x)
		own += values[i].x + values[i].y + values[i].z + values[i].w;
	for (int lanes = 16; lanes; lanes /= 2)
		own += __shfl_down_sync(~0U, own, lanes);
	if (threadIdx.x % 32 == 0 && own)
		atomicAdd(sum, own);
}

template <typename T> __global__ void polynomial(T *values, int rounds)
{
	T a = values[threadIdx.x], b = a + 1, c = a + 2, d = a + 3;

#pragma unroll 16
	for (int i = 0; i < rounds; i++)
		a = a * a + 1, b = b * b + 1, c = c * c + 1, d = d * d + 1;
	values[threadIdx.x] = a + b + c + d;
}

__global__ void chase(int *links, int hops)
{
	int at = blockIdx.x * 64;

	for (int i = 0; i < hops; i++)
		at = (at + 1000003 + __ldcg(&links[at])) % (1 << 27);
	links[at] = 0;
}

__global__ void add_one(float *values, size_t count)
{
	for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
	     i += gridDim.x * blockDim.x)
		values[i] += 1;
}

static char *zeros(size_t bytes)
{
	char *memory;

	CHECK(cudaMalloc(&memory, bytes));
	CHECK(cudaMemset(memory, 0, bytes));
	return memory;
}

static void multiply(char *memory, int size, cudaDataType type, cublasComputeType_t precision)
{
	static cublasHandle_t handle;
	const float one = 1, zero = 0;

	if (!handle)
		CHECK(cublasCreate(&handle));
	CHECK(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, size, size, size, &one, memory, type,
			   size, memory + 256 * MIB, type, size, &zero, memory + 512 * MIB, type,
			   size, precision, CUBLAS_GEMM_DEFAULT));
}

// Most of these are shorter than a sample. The last two never run without each other.
static void bounds()
{
	char *memory = zeros(1024 * MIB);
	float *values = (float *)memory, *sum = (float *)zeros(MIB);

	for (int i = 0; i < 100; i++)
		reduce<0><<<4096, 256>>>((float4 *)memory, 64 * MIB, sum);
	for (int i = 0; i < 8; i++)
		multiply(memory, 4096, CUDA_R_32F, CUBLAS_COMPUTE_32F);
	for (int i = 0; i < 100; i++)
		multiply(memory, 4096, CUDA_R_16BF, CUBLAS_COMPUTE_32F);
	for (int i = 0; i < 20; i++)
		chase<<<132, 1>>>((int *)values, 1500);
	for (int i = 0; i < 20; i++)
		polynomial<<<4096, 256>>>((double *)sum, 2000);
	for (int i = 0; i < 100; i++) {
		reduce<1><<<4096, 256>>>((float4 *)memory, 32 * MIB, sum);
		polynomial<<<4096, 256>>>(sum, 2000);
	}
}

// Each block reserves so much shared memory that a unit holds only two.
static void starved(bool fixed)
{
	float *values = (float *)zeros(256 * MIB);
	const int bytes = fixed ? 0 : 90 * KIB;

	CHECK(cudaFuncSetAttribute(add_one, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
	for (int i = 0; i < 40; i++)
		add_one<<<8192, 128, bytes>>>(values, 64 * MIB);
}

static void product(bool fixed)
{
	char *memory = zeros(1024 * MIB);

	for (int i = 0; i < 30; i++)
		multiply(memory, 4096, CUDA_R_32F,
			 fixed ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F);
}

// The host and the card take turns at 4 MiB. The fix moves them in one piece, ahead of their use.
static void managed(bool fixed)
{
	const size_t bytes = 4 * MIB;
	float *values;

	add_one<<<1, 1>>>((float *)zeros(MIB), 1);
	CHECK(cudaMallocManaged(&values, bytes));
	for (int i = 0; i < 10; i++) {
		memset(values, 0, bytes);
		if (fixed)
			CHECK(cudaMemPrefetchAsync(values, bytes, {cudaMemLocationTypeDevice, 0},
						   0));
		add_one<<<1024, 256>>>(values, bytes / sizeof(float));
		if (fixed)
			CHECK(cudaMemPrefetchAsync(values, bytes, {cudaMemLocationTypeHost, 0}, 0));
		CHECK(cudaDeviceSynchronize());
	}
	memset(values, 0, bytes);
}

int main(int argc, char **argv)
{
	const std::string mode = argc > 1 ? argv[1] : "";

	if (mode == "occupancy")
		occupancy();
	else if (mode == "starved")
		starved(argc > 2);
	else if (mode == "product")
		product(argc > 2);
	else if (mode == "managed")
		managed(argc > 2);
	else
		bounds();
	CHECK(cudaDeviceSynchronize());
}
