// A storm of 200,000 launches of an empty kernel. Prints the seconds that its loop took.
#include <chrono>
#include <cstdio>

__global__ void nothing()
{
}

int main()
{
	nothing<<<1, 1>>>();
	cudaDeviceSynchronize();

	const auto start = std::chrono::steady_clock::now();

	for (int i = 0; i < 200000; i++)
		nothing<<<1, 1>>>();
	if (cudaDeviceSynchronize() != cudaSuccess)
		return 1;
	printf("loop %f\n",
	       std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}
