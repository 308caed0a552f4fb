// Queues its launches behind a kernel that waits for the host, as a benchmark does to hide their
// cost. It prints whether that kernel ever gave up. With an argument, it does not ask for the
// device address of the flag, and so gives no sign of this.
#include "check.h"

#include <cstdio>

struct gate {
	volatile bool is_open, gave_up;
};

__global__ void wait_at(gate *gate)
{
	unsigned long long start, now;

	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
	do
		asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
	while (!gate->is_open && now - start < 3000000000);
	gate->gave_up = !gate->is_open;
}

__global__ void nothing()
{
}

int main(int argc, char **argv)
{
	gate *on_host, *on_device;

	CHECK(cudaMallocHost(&on_host, sizeof(gate)));
	on_device = on_host;
	if (argc == 1)
		CHECK(cudaHostGetDevicePointer(&on_device, on_host, 0));
	// Loading a kernel may wait for the device.
	nothing<<<1, 1>>>();
	on_host->gave_up = false;
	for (int round = 0; round < 2000 && !on_host->gave_up; round++) {
		on_host->is_open = false;
		wait_at<<<1, 1>>>(on_device);
		for (int i = 0; i < 100; i++)
			nothing<<<1, 1>>>();
		on_host->is_open = true;
		CHECK(cudaDeviceSynchronize());
	}
	puts(on_host->gave_up ? "gave up" : "done");
}
