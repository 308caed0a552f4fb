/*
 * A CUDA program on the stand-in, whose card starts each kernel as soon as it can. Its words are:
 *
 *   init       starts CUDA, and so the tool
 *   runtime    the same through cuGetProcAddress, which also gives the next eight their functions
 *   allocate, free (the oldest), array: 1 MiB each
 *   wake, rest, peer: cuProfilerStart, cuProfilerStop and cuCtxEnablePeerAccess
 *   pool, ipc: cuMemPoolImportFromShareableHandle and cuIpcOpenMemHandle
 *   find       the same without starting CUDA
 *   load       loads ./linked.so, whose `allocate` is used from now on
 *   open       only loads it
 *   look       prints whether CUPTI is attached
 *   ready      prints that
 *   slow US    each launch's call takes that long
 *   steps N    N steps of one `load`, 8 each of `multiply` and `add`, one `update`, and a wait
 *   ranged N   N ranges with names of their own, of 1,000 steps each
 *   marked N   N steps, each a range `step K` with a `forward` and a `backward` in it
 *   push:NAME, pop: a range
 *   gemm N     N launches of that kernel
 *   copies N   N copies to the card
 *   across N   N copies to another card
 *   call N     the driver's call with that number
 *   stream N   later launches go to that stream
 *   attached   waits until the tool has subscribed
 *   detached   takes steps until it has detached CUPTI
 *   stepped    takes steps until it has subscribed again
 *   listening  waits until the tool would hear of `start`
 *   recorded   waits until kernels get records
 *   graph      makes a node of a graph
 *   replays N  N launches of a graph of 20 `gemm`
 *   awaited N  the same, with a wait after each
 *   replayed   the same without waits, until the tool has subscribed
 *   node MS    a kernel of a graph, whose record gives it that length
 *   pause, resume (the marks), start, stop (cudaProfilerStart and cudaProfilerStop), sleep MS
 *   subscribe, profile, unprofile, finalize: what Kineto does, with CUPTI's own functions
 *   subscribe2 as subscribe, in the form of CUDA 13
 *   domain     its profiler asks for all of the driver's calls
 *   disable    as unprofile, without the flush
 *
 * At the end it prints each kernel's true count and time, and what its own profiler got.
 */
#include "activity.h"
#include "standin.h"

#include <dlfcn.h>
#include <err.h>
#include <gpuprof/mark.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LAUNCH_NS 10000
#define OWN_BUFFER (1 << 16)

struct kernel {
	const char *name;
	int64_t usual_ns, count, total_ns;
};

static struct kernel load = {"load", 8000}, multiply = {"multiply", 5000}, add = {"add", 2000},
		     update = {"update", 7000}, gemm = {"gemm", 3000}, copies = {"copies", 2000};
static uint32_t correlation, graph;
static int64_t grid, busy_until_ns, call_ns;
static uintptr_t stream;
static CUpti_SubscriberHandle subscriber;
static _Atomic int64_t own_kernels, own_calls, own_stamp_ns;

static void call(CUpti_CallbackId id, CUpti_ApiCallbackSite site, const char *symbol)
{
	const cuLaunchKernel_params parameters = {.f = (CUfunction)symbol,
						  .hStream = (CUstream)stream};

	correlation += site == CUPTI_API_ENTER;
	standin_notify(CUPTI_CB_DOMAIN_DRIVER_API, id,
		       &(const CUpti_CallbackData){.callbackSite = site,
						   .correlationId = correlation,
						   .functionParams = &parameters,
						   .symbolName = symbol,
						   .functionReturnValue = &(int){0}});
}

static void spin_until(int64_t ns)
{
	while (clock_now(CLOCK_MONOTONIC) < ns)
		continue;
}

static void launch(struct kernel *kernel)
{
	const int64_t ns = kernel->usual_ns * (80 + random() % 41) / 100;

	call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_API_ENTER, kernel->name);

	const int64_t now_ns = clock_now(CLOCK_MONOTONIC);
	const int64_t start_ns = now_ns > busy_until_ns ? now_ns : busy_until_ns;

	busy_until_ns = start_ns + ns;
	kernel->count++;
	kernel->total_ns += ns;
	standin_kernel(&(CUpti_ActivityKernel9){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
						.start = (uint64_t)start_ns,
						.end = (uint64_t)busy_until_ns,
						.streamId = (uint32_t)stream,
						.correlationId = correlation,
						.graphId = graph,
						.gridId = ++grid},
		       kernel->name);
	spin_until(now_ns + call_ns);
	call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_API_EXIT, kernel->name);
	spin_until(now_ns + LAUNCH_NS);
}

static void launch_node(int64_t ms)
{
	const int64_t before_ns = busy_until_ns;

	graph = 1;
	launch(&(struct kernel){"node", ms * 1000000});
	graph = 0;
	busy_until_ns = before_ns;
}

static void plain_call(CUpti_CallbackId id)
{
	call(id, CUPTI_API_ENTER, NULL);
	spin_until(busy_until_ns);
	call(id, CUPTI_API_EXIT, NULL);
}

static void replay(void)
{
	call(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, CUPTI_API_ENTER, NULL);

	const int64_t now_ns = clock_now(CLOCK_MONOTONIC);

	for (int64_t i = 0; i < 20; i++, gemm.count++, gemm.total_ns += gemm.usual_ns) {
		if (i == 10)
			spin_until(now_ns + call_ns);
		standin_kernel(
			&(CUpti_ActivityKernel9){
				.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
				.start = (uint64_t)(now_ns + i * gemm.usual_ns),
				.end = (uint64_t)(now_ns + (i + 1) * gemm.usual_ns),
				.correlationId = correlation,
				.graphId = STANDIN_FRAIL_GRAPH},
			gemm.name);
	}
	call(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, CUPTI_API_EXIT, NULL);
	spin_until(now_ns + 20 * gemm.usual_ns);
}

static void copy(bool to_peer)
{
	call(CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoDAsync_v2, CUPTI_API_ENTER, NULL);

	const int64_t now_ns = clock_now(CLOCK_MONOTONIC);

	union {
		CUpti_ActivityMemcpy5 copy;
		CUpti_ActivityMemcpyPtoP4 across;
		CUpti_ActivityKernel9 kernel;
	} record = {{.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
		     .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
		     .bytes = 1000,
		     .start = (uint64_t)now_ns,
		     .end = (uint64_t)(now_ns + copies.usual_ns),
		     .correlationId = correlation}};

	if (to_peer)
		record.across = (CUpti_ActivityMemcpyPtoP4){.kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
							    .bytes = record.copy.bytes,
							    .start = record.copy.start,
							    .end = record.copy.end,
							    .correlationId = correlation};
	standin_kernel(&record.kernel, NULL);
	copies.count++;
	copies.total_ns += copies.usual_ns;
	call(CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoDAsync_v2, CUPTI_API_EXIT, NULL);
	spin_until(now_ns + LAUNCH_NS);
}

static void step(void)
{
	launch(&load);
	for (int layer = 0; layer < 8; layer++) {
		launch(&multiply);
		launch(&add);
	}
	launch(&update);
	plain_call(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize);
}

static void run_epoch(int64_t number)
{
	char name[32];

	snprintf(name, sizeof(name), "epoch%" PRId64, number);
	gpuprof_range_push(name);
	for (int i = 0; i < 1000; i++)
		step();
	gpuprof_range_pop();
}

static void marked_step(void)
{
	static int64_t number;
	char name[32];

	snprintf(name, sizeof(name), "step %" PRId64, number++);
	gpuprof_range_push(name);
	launch(&load);
	for (int pass = 0; pass < 2; pass++) {
		gpuprof_range_push(pass ? "backward" : "forward");
		for (int layer = 0; layer < 8; layer++)
			launch(pass ? &add : &multiply);
		gpuprof_range_pop();
	}
	launch(&update);
	plain_call(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize);
	gpuprof_range_pop();
}

static void step_until_detached(void)
{
	const size_t before = standin_detachments();

	while (standin_is_attached() && standin_detachments() == before)
		step();
}

static void step_until_attached(void)
{
	while (!standin_is_attached())
		step();
}

static void await_listener(void)
{
	while (!standin_is_enabled(CUPTI_CB_DOMAIN_DRIVER_API,
				   CUPTI_DRIVER_TRACE_CBID_cuProfilerStart))
		usleep(1000);
}

static void CUPTIAPI on_call(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
			     const void *data)
{
	own_calls += ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_ENTER;
}

static void CUPTIAPI lend(uint8_t **bytes, size_t *size, size_t *most_records)
{
	*bytes = malloc(*size = OWN_BUFFER);
	*most_records = 0;
}

static void CUPTIAPI take_back(CUcontext context, uint32_t queue, uint8_t *bytes, size_t size,
			       size_t used)
{
	CUpti_Activity *record = NULL;

	if (size != OWN_BUFFER)
		errx(1, "its profiler got a buffer of somebody else's");
	for (; !cuptiActivityGetNextRecord(bytes, used, &record); own_kernels++)
		own_stamp_ns = (int64_t)((const CUpti_ActivityKernel9 *)record)->start;
	free(bytes);
}

static void check(CUptiResult result)
{
	if (result)
		errx(1, "CUPTI refused its profiler: %d", result);
}

static void use_own_profiler(const char *word)
{
	if (strcmp(word, "subscribe") == 0 || strcmp(word, "subscribe2") == 0) {
		check(strchr(word, '2') ? cuptiSubscribe_v2(&subscriber, on_call, NULL, NULL)
					: cuptiSubscribe(&subscriber, on_call, NULL));
		check(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
					  CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize));
	} else if (strcmp(word, "domain") == 0) {
		check(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
	} else if (strcmp(word, "profile") == 0) {
		check(cuptiActivityRegisterCallbacks(lend, take_back));
		check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
	} else if (strcmp(word, "unprofile") == 0 || strcmp(word, "disable") == 0) {
		check(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
		if (*word == 'u')
			check(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
	} else if (strcmp(word, "finalize") == 0) {
		check(cuptiEnableDomain(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
		check(cuptiUnsubscribe(subscriber));
		check(cuptiFinalize());
	} else {
		errx(2, "unknown word %s", word);
	}
}

static struct {
	__typeof__(cuInit) *start;
	CUresult (*wake)(void), (*rest)(void);
	__typeof__(cuCtxEnablePeerAccess) *enable_peer;
	__typeof__(cuMemPoolImportFromShareableHandle) *import_pool;
	__typeof__(cuIpcOpenMemHandle) *open_shared;
	__typeof__(cuMemAlloc) *allocate;
	__typeof__(cuMemFree) *free;
	__typeof__(cuArrayCreate) *make_array;
} driver;

static void find_as_runtime(bool start)
{
	__typeof__(cuGetProcAddress) *get =
		dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");

	if (!get || get("cuInit", (void **)&driver.start, 13000, 0, NULL) ||
	    get("cuProfilerStart", (void **)&driver.wake, 13000, 0, NULL) ||
	    get("cuProfilerStop", (void **)&driver.rest, 13000, 0, NULL) ||
	    get("cuCtxEnablePeerAccess", (void **)&driver.enable_peer, 13000, 0, NULL) ||
	    get("cuMemPoolImportFromShareableHandle", (void **)&driver.import_pool, 13000, 0,
		NULL) ||
	    get("cuIpcOpenMemHandle", (void **)&driver.open_shared, 13000, 0, NULL) ||
	    get("cuMemAlloc", (void **)&driver.allocate, 13000, 0, NULL) ||
	    get("cuMemFree", (void **)&driver.free, 13000, 0, NULL) ||
	    get("cuArrayCreate", (void **)&driver.make_array, 13000, 0, NULL) ||
	    (start && driver.start(0)))
		errx(1, "the driver did not start");
}

/* Returns whether it knew the word. */
static bool use_driver(const char *word)
{
	static CUdeviceptr blocks[16];
	static size_t allocated, freed;

	if (strcmp(word, "runtime") == 0 || strcmp(word, "find") == 0)
		find_as_runtime(*word == 'r');
	else if (strcmp(word, "load") == 0)
		driver.allocate = dlsym(dlopen("./linked.so", RTLD_NOW), "allocate");
	else if (strcmp(word, "open") == 0)
		dlopen("./linked.so", RTLD_NOW);
	else if (strcmp(word, "look") == 0)
		printf("attached %d\n", standin_is_attached());
	else if (strcmp(word, "ready") == 0)
		dprintf(STDOUT_FILENO, "ready\n");
	else if (strcmp(word, "wake") == 0 && driver.wake)
		driver.wake();
	else if (strcmp(word, "rest") == 0 && driver.rest)
		driver.rest();
	else if (strcmp(word, "peer") == 0 && driver.enable_peer)
		driver.enable_peer(NULL, 0);
	else if (strcmp(word, "pool") == 0 && driver.import_pool)
		driver.import_pool(NULL, NULL, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
	else if (strcmp(word, "ipc") == 0 && driver.open_shared)
		driver.open_shared(NULL, (CUipcMemHandle){0}, 0);
	else if (strcmp(word, "allocate") == 0 && driver.allocate)
		driver.allocate(&blocks[allocated++ % 16], STANDIN_BLOCK_BYTES);
	else if (strcmp(word, "free") == 0 && driver.free)
		driver.free(blocks[freed++ % 16]);
	else if (strcmp(word, "array") == 0 && driver.make_array)
		driver.make_array(NULL, &(CUDA_ARRAY_DESCRIPTOR){STANDIN_BLOCK_BYTES});
	else
		return false;
	return true;
}

/* Returns whether it took the number. */
static bool perform(const char *word, int64_t number)
{
	for (int64_t i = 0; strcmp(word, "steps") == 0 && i < number; i++)
		step();
	for (int64_t i = 0; strcmp(word, "gemm") == 0 && i < number; i++)
		launch(&gemm);
	for (int64_t i = 0; strcmp(word, "copies") == 0 && i < number; i++)
		copy(false);
	for (int64_t i = 0; strcmp(word, "across") == 0 && i < number; i++)
		copy(true);
	for (int64_t i = 0; strcmp(word, "ranged") == 0 && i < number; i++)
		run_epoch(i);
	for (int64_t i = 0; strcmp(word, "marked") == 0 && i < number; i++)
		marked_step();
	if (strcmp(word, "node") == 0)
		launch_node(number);
	for (int64_t i = 0; strcmp(word, "replays") == 0 && i < number; i++)
		replay();
	for (int64_t i = 0; strcmp(word, "awaited") == 0 && i < number; i++) {
		replay();
		plain_call(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize);
	}
	if (strcmp(word, "call") == 0)
		plain_call((CUpti_CallbackId)number);
	if (strcmp(word, "slow") == 0)
		call_ns = number * 1000;
	if (strcmp(word, "stream") == 0)
		stream = (uintptr_t)number;
	if (strcmp(word, "sleep") == 0)
		usleep((useconds_t)number * 1000);
	if (number)
		return true;
	if (strcmp(word, "init") == 0)
		standin_inject();
	else if (strcmp(word, "attached") == 0)
		standin_await_subscriber();
	else if (strcmp(word, "listening") == 0)
		await_listener();
	else if (strcmp(word, "recorded") == 0)
		standin_await_records();
	else if (strcmp(word, "graph") == 0)
		standin_node(&(const struct line){{"node", "1", "0"}});
	else if (strncmp(word, "push:", 5) == 0)
		gpuprof_range_push(word + 5);
	else if (strcmp(word, "pop") == 0)
		gpuprof_range_pop();
	else if (strcmp(word, "pause") == 0)
		gpuprof_pause();
	else if (strcmp(word, "resume") == 0)
		gpuprof_resume();
	else if (strcmp(word, "start") == 0)
		plain_call(CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
	else if (strcmp(word, "stop") == 0)
		plain_call(CUPTI_DRIVER_TRACE_CBID_cuProfilerStop);
	else if (strcmp(word, "detached") == 0)
		step_until_detached();
	else if (strcmp(word, "stepped") == 0)
		step_until_attached();
	else if (strcmp(word, "replayed") == 0)
		while (!standin_is_attached())
			replay();
	else if (!use_driver(word))
		use_own_profiler(word);
	return false;
}

int main(int argc, char **argv)
{
	const struct kernel *const kernels[] = {&load, &multiply, &add, &update, &gemm, &copies};

	for (int i = 1; i < argc; i++)
		i += perform(argv[i], i + 1 < argc ? tape_number(argv[i + 1]) : 0);
	for (size_t i = 0; i < sizeof(kernels) / sizeof(kernels[0]); i++)
		printf("%s %" PRId64 "\n%s_ns %" PRId64 "\n", kernels[i]->name, kernels[i]->count,
		       kernels[i]->name, kernels[i]->total_ns);
	printf("own_kernels %" PRId64 "\nown_calls %" PRId64 "\nown_age_ns %" PRId64 "\n",
	       own_kernels, own_calls, clock_now(CLOCK_REALTIME) - own_stamp_ns);
	standin_print_use();
	return 0;
}
