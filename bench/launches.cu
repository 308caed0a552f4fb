// launches storm|graph|graph-wait COUNT [SOCKET]
//
// Launches an empty kernel COUNT times, or replays a graph of 500 of them that often, and prints
// the seconds that this took. With a socket, it answers each byte that comes there with those.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static cudaStream_t stream;
static cudaGraphExec_t replay;
static bool waits; // for each replay

__global__ void nothing()
{
}

static void make_graph()
{
	cudaGraph_t graph;

	cudaStreamCreate(&stream);
	cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
	for (int i = 0; i < 500; i++)
		nothing<<<1, 1, 0, stream>>>();
	cudaStreamEndCapture(stream, &graph);
	cudaGraphInstantiate(&replay, graph, 0);
}

static double seconds_of(long count)
{
	const auto start = std::chrono::steady_clock::now();

	for (long i = 0; i < count; i++) {
		if (!replay)
			nothing<<<1, 1>>>();
		else if (cudaGraphLaunch(replay, stream) ||
			 (waits && cudaStreamSynchronize(stream)))
			exit(1);
	}
	if (cudaDeviceSynchronize() != cudaSuccess)
		exit(1);
	return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Processors differ in speed, so every copy launches from the same one.
static int take_turns(long count, const char *path)
{
	const int turns = socket(AF_UNIX, SOCK_STREAM, 0);
	sockaddr_un address = {AF_UNIX};
	cpu_set_t last;
	char byte;

	CPU_ZERO(&last);
	CPU_SET(sysconf(_SC_NPROCESSORS_ONLN) - 1, &last);
	sched_setaffinity(0, sizeof(last), &last);
	strncpy(address.sun_path, path, sizeof(address.sun_path) - 1);
	if (connect(turns, (sockaddr *)&address, sizeof(address)) != 0)
		return 1;
	while (read(turns, &byte, 1) == 1)
		dprintf(turns, "%f", seconds_of(count));
	return 0;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	waits = strcmp(argv[1], "graph-wait") == 0;
	if (strcmp(argv[1], "storm") != 0)
		make_graph();
	seconds_of(1);
	if (argc > 3)
		return take_turns(atol(argv[2]), argv[3]);
	printf("loop %f\n", seconds_of(atol(argv[2])));
}
