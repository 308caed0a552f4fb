// As planted.c, through the C++ bindings, a template, a lambda and an exception.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>
#include <chrono>
#include <cstdio>
#include <thread>

namespace lab
{
template <typename Number> struct Solver {
	cl::Context context{CL_DEVICE_TYPE_ALL};
	cl::CommandQueue queue{context};
	cl::Program program{context, "kernel void tick(global int *a) { *a += 1; }", true};
	cl::Kernel tick{program, "tick"};
	cl::Buffer buffer{context, CL_MEM_READ_WRITE, 4};
	volatile Number sum = 0;

	void step()
	{
		queue.enqueueNDRangeKernel(tick, cl::NullRange, 1); // @inlined
		queue.finish();
	}

	void compute()
	{
		// clang-format off
		for (int i = 0; i < 4000000; i++) sum = sum + i; // @computing
		// clang-format on
	}
};
} // namespace lab

template <typename Work> static double seconds_of(Work work)
{
	const auto start = std::chrono::steady_clock::now();

	work();
	return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

static void nap()
{
	std::this_thread::sleep_for(std::chrono::milliseconds(10)); // @sleeping
}

static void run()
{
	lab::Solver<double> solver;
	double computed = 0, slept = 0;

	solver.tick.setArg(0, solver.buffer);
	for (int round = 0; round < 20; round++) {
		solver.queue.enqueueNDRangeKernel(solver.tick, cl::NullRange, 1); // @plain
		solver.queue.finish(); // @wait
		computed += seconds_of([&] { solver.compute(); });
		try {
			solver.step();
			throw round;
		} catch (int) {
			slept += seconds_of(nap);
		}
		solver.step();
	}
	std::printf("%f %f\n", computed, slept);
}

int main()
try {
	run();
} catch (...) {
	return 1;
}
