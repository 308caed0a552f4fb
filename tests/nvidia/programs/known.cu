// CUDA programs whose work is known:
// known work | read | reset | memory | burst | storms [direct] | stall HOW | crash HOW
#include "check.h"

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

static const size_t KIB = 1024, MIB = KIB * KIB;

namespace maths
{
template <typename T> __global__ void add(T *values, T amount)
{
	values[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}
} // namespace maths

__global__ void in_graph(float *values)
{
	values[threadIdx.x] *= 2;
}

extern "C" __global__ void unseen(float *values)
{
	values[threadIdx.x] = 0;
}

__global__ void read_all(const float4 *values, size_t count, float *result)
{
	float sum = 0;

	for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
	     i += gridDim.x * blockDim.x)
		sum += values[i].x + values[i].y + values[i].z + values[i].w;
	if (sum != 0)
		*result = sum;
}

__global__ void spin(unsigned long long ns, volatile unsigned *finished)
{
	unsigned long long start, now;

	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
	do
		asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
	while (now - start < ns);
	if (finished)
		*finished += 1;
}

static void run_graph(float *values, float *other)
{
	cudaStream_t stream;
	cudaGraph_t graph;
	cudaGraphExec_t executable;

	CHECK(cudaStreamCreate(&stream));
	CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	for (int i = 0; i < 3; i++)
		in_graph<<<1, 32, 0, stream>>>(values);
	CHECK(cudaMemcpyAsync(other, values, 256 * KIB, cudaMemcpyDeviceToDevice, stream));
	CHECK(cudaStreamEndCapture(stream, &graph));
	CHECK(cudaGraphInstantiate(&executable, graph, 0));
	for (int i = 0; i < 5; i++)
		CHECK(cudaGraphLaunch(executable, stream));
	CHECK(cudaStreamSynchronize(stream));
}

static void work()
{
	std::vector<char> pageable(MIB);
	float *values, *pinned, *too_much;
	CUdeviceptr other;

	CHECK(cudaMalloc(&values, 4 * MIB));
	CHECK(cuMemAlloc(&other, MIB));
	CHECK(cudaMallocHost(&pinned, 2 * MIB));
	CHECK(cudaMalloc(&too_much, MIB * MIB * KIB) != cudaErrorMemoryAllocation);
	cudaGetLastError();
	CHECK(cudaMemset(values, 0, 64 * KIB));
	CHECK(cudaMemcpy(values, pageable.data(), MIB, cudaMemcpyHostToDevice));
	CHECK(cudaMemcpyAsync(values, pinned, 2 * MIB, cudaMemcpyHostToDevice));
	CHECK(cuMemcpyDtoD(other, (CUdeviceptr)values, 512 * KIB));
	nvtxRangePushA("adding");
	for (int i = 0; i < 10; i++)
		maths::add<<<dim3(4, 2), 64, 256>>>(values, 1.0f);
	nvtxRangePop();
	for (int i = 0; i < 3; i++)
		CHECK(cudaMemcpy(pageable.data(), values, 4 * KIB, cudaMemcpyDeviceToHost));
	CHECK(cudaProfilerStop());
	for (int i = 0; i < 7; i++)
		unseen<<<1, 32>>>(values);
	CHECK(cudaProfilerStart());
	run_graph(values, (float *)other);
	CHECK(cudaDeviceSynchronize());
	CHECK(cuMemFree(other));
	CHECK(cudaFree(values));
}

static void storm(float *values)
{
	nvtxRangePushA("storm");
	for (int i = 0; i < 20000; i++)
		in_graph<<<1, 32>>>(values);
	nvtxRangePop();
}

// A new kernel ends the first, a failure the second, and a thread or the driver's launch the last.
static void storms(bool direct)
{
	float *values, amount = 1;
	void *arguments[] = {&values, &amount};
	CUfunction add;

	CHECK(cudaMalloc(&values, MIB));
	CHECK(cudaGetFuncBySymbol(&add, (const void *)maths::add<float>));
	storm(values);
	unseen<<<1, 32>>>(values);
	storm(values);
	unseen<<<1, 4096>>>(values);
	puts(cudaGetErrorName(cudaGetLastError()));
	storm(values);
	for (int i = 0; i < 3; i++) {
		if (direct)
			CHECK(cuLaunchKernel(add, 1, 1, 1, 32, 1, 1, 0, nullptr, arguments,
					     nullptr));
		else
			std::thread([&] { maths::add<<<1, 32>>>(values, amount); }).join();
	}
	CHECK(cudaDeviceSynchronize());
}

static void reset_twice()
{
	float *values;

	for (int round = 0; round < 2; round++) {
		CHECK(cudaMalloc(&values, MIB));
		for (int i = 0; i < 5; i++)
			in_graph<<<1, 32>>>(values);
		CHECK(cudaDeviceReset());
	}
}

// Each kind of allocation has a size of its own, and is freed before the next.
static void allocate()
{
	CUmemAllocationProp where = {};
	CUmemGenericAllocationHandle handle;
	CUdeviceptr address;
	CUcontext second;
	float *kept, *values;

	CHECK(cudaMalloc(&kept, MIB));
	in_graph<<<1, 32>>>(kept);
	CHECK(cudaMallocAsync(&values, 3 * MIB, 0));
	CHECK(cudaFreeAsync(values, 0));
	CHECK(cudaDeviceSynchronize());
	CHECK(cudaMallocManaged(&values, 5 * MIB));
	CHECK(cudaFree(values));

	where.type = CU_MEM_ALLOCATION_TYPE_PINNED;
	where.location.type = CU_MEM_LOCATION_TYPE_DEVICE;

	const CUmemAccessDesc access = {where.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};

	CHECK(cuMemCreate(&handle, 8 * MIB, &where, 0));
	CHECK(cuMemAddressReserve(&address, 8 * MIB, 0, 0, 0));
	CHECK(cuMemMap(address, 8 * MIB, 0, handle, 0));
	CHECK(cuMemSetAccess(address, 8 * MIB, &access, 1));
	CHECK(cuMemUnmap(address, 8 * MIB));
	CHECK(cuMemRelease(handle));

#if CUDA_VERSION >= 13000
	CHECK(cuCtxCreate(&second, nullptr, 0, 0));
#else
	CHECK(cuCtxCreate(&second, 0, 0));
#endif
	CHECK(cuMemAlloc(&address, 7 * MIB));
	in_graph<<<1, 32>>>((float *)address);
	CHECK(cuCtxSynchronize());
	CHECK(cuMemFree(address));
	CHECK(cuCtxDestroy(second));
	CHECK(cudaSetDevice(0));
	CHECK(cudaFree(kept));
}

// One kernel of 700 ms on every multiprocessor, between two pauses.
static void burst()
{
	CHECK(cudaFree(nullptr));
	std::this_thread::sleep_for(std::chrono::milliseconds(700));
	spin<<<256, 512>>>(700 * 1000000ULL, nullptr);
	CHECK(cudaDeviceSynchronize());
	std::this_thread::sleep_for(std::chrono::milliseconds(900));
}

// Ten passes over 8 GiB, far more than any cache holds.
static void read_memory()
{
	const size_t bytes = 8 * KIB * MIB;
	float4 *values;

	CHECK(cudaMalloc(&values, bytes));
	CHECK(cudaMemset(values, 0, bytes));
	for (int i = 0; i < 10; i++)
		read_all<<<2048, 512>>>(values, bytes / sizeof(*values), (float *)values);
	CHECK(cudaDeviceSynchronize());
}

// Runs kernels of 1 ms, says how many have finished, and dies.
static void crash(const std::string &how)
{
	const unsigned long long ms = 1000000;
	volatile unsigned *finished;
	cudaStream_t stream, other;

	CHECK(cudaMallocHost((void **)&finished, sizeof(*finished)));
	*finished = 0;
	CHECK(cudaStreamCreate(&stream));
	CHECK(cudaStreamCreate(&other));
	spin<<<1, 1, 0, stream>>>(0, nullptr);
	CHECK(cudaDeviceSynchronize());
	std::thread([&] {
		std::this_thread::sleep_for(std::chrono::milliseconds(1230));
		printf("%u\n", *finished + 1);
		fflush(stdout);
		if (how == "_exit")
			_exit(0);
		raise(SIGKILL);
	}).detach();
	if (how == "beside-long")
		spin<<<1, 1, 0, other>>>(2000 * ms, nullptr);
	for (int i = 0; i < (how == "before-long" ? 500 : 5000); i++) {
		spin<<<1, 1, 0, stream>>>(ms, finished);
		if (how != "queued")
			CHECK(cudaStreamSynchronize(stream));
	}
	spin<<<1, 1, 0, stream>>>(1500 * ms, nullptr);
	pause();
}

// Waits for a kernel of 3 s, between two others, and ends half way.
static void stall(const std::string &how)
{
	float *values;

	CHECK(cudaMalloc(&values, 4096));
	// Loading a kernel may wait for the device.
	spin<<<1, 1>>>(0, nullptr);
	in_graph<<<1, 1>>>(values);
	CHECK(cudaDeviceSynchronize());
	std::thread([&] {
		std::this_thread::sleep_for(std::chrono::milliseconds(1500));
		if (how == "_exit")
			_exit(0);
		raise(SIGKILL);
	}).detach();
	for (int i = 0; i < 1000; i++)
		in_graph<<<1, 1>>>(values);
	spin<<<1, 1>>>(3000000000, nullptr);
	in_graph<<<1, 1>>>(values);
	CHECK(cudaDeviceSynchronize());
}

int main(int argc, char **argv)
{
	const std::string mode = argc > 1 ? argv[1] : "work";

	if (mode == "read")
		read_memory();
	else if (mode == "reset")
		reset_twice();
	else if (mode == "memory")
		allocate();
	else if (mode == "burst")
		burst();
	else if (mode == "storms")
		storms(argc > 2);
	else if (mode == "stall" && argc > 2)
		stall(argv[2]);
	else if (mode == "crash" && argc > 2)
		crash(argv[2]);
	else
		work();
}
