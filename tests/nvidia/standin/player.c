/*
 * Plays the tape as the program and the driver did, at its pace. Tests add lines of their own:
 * drop N, fork, wait (says "ready", and sleeps), input (until there is some), _exit,
 * maps, nccl, and NVTX's push, pop and others.
 */
#include "standin.h"

#include <err.h>
#include <gpuprof/recorder.h>
#include <inttypes.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int64_t shift_ns;
static const struct gpuprof_recorder *recorder;
static const struct line *playing;

/* With a line "stacks", each call is at the line of "tape.cu" that its correlation id gives. */
static uint32_t take_stack(const void **principal)
{
	const uint32_t location = recorder->location(&(struct gpuprof_location){
		.size = sizeof(struct gpuprof_location),
		.flags = GPUPROF_LOCATION_SCRIPT,
		.line = (uint32_t)tape_number(playing->word[5]),
		.function = playing->word[4],
		.file = "tape.cu",
	});

	return recorder->stack(&location, 1);
}

static void await(int64_t taped_ns)
{
	if (!shift_ns) {
		FILE *file = fopen(SHIFT_FILE, "we");

		shift_ns = clock_now(CLOCK_MONOTONIC) - taped_ns;
		if (!file || fwrite(&shift_ns, sizeof(shift_ns), 1, file) != 1 || fclose(file))
			err(1, SHIFT_FILE);
	}

	const int64_t ns = taped_ns + shift_ns;

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
			&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
}

static void use_each_form_of_range(void)
{
	nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
	const nvtxEventAttributes_t event = {
		.version = NVTX_VERSION,
		.size = sizeof(event),
		.messageType = NVTX_MESSAGE_TYPE_REGISTERED,
		.message.registered = nvtxDomainRegisterStringA(domain, "step"),
	};
	const nvtxRangeId_t id = nvtxRangeStartA("overlapping");

	nvtxRangePop();
	nvtxRangePushW(L"\u00e9t\u00e9 \u20ac\U0001f600");
	nvtxDomainRangePushEx(domain, &event);
	nvtxMarkA("plain");
	nvtxMarkW(L"wide");
	nvtxMarkEx(&event);
	nvtxDomainMarkEx(domain, &event);
	nvtxRangeEnd(id);
	nvtxRangeEnd(id);
	nvtxRangePop();
	nvtxDomainRangePop(nvtxDomainCreateA("solver"));
}

/* As PyTorch's emit_nvtx(record_shapes=True) names them. */
static void push_operators(int64_t count)
{
	char name[200];

	for (int64_t i = 0; i < count; i++) {
		snprintf(name, sizeof(name),
			 "aten::mul, seq = %" PRId64 ", op_id = 7, sizes = [[%" PRId64
			 ", 3], []], input_op_ids = [(%" PRId64 ",0), (0,-1)]",
			 i, i % 5, i);
		nvtxRangePushA(name);
		nvtxRangePop();
	}
}

/* The child has no flushing thread, and must not wait for one. */
static void fork_a_worker(void)
{
	const pid_t child = fork();
	int status = 0;

	if (!child) {
		alarm(8);
		exit(0);
	}
	if (waitpid(child, &status, 0) != child || status)
		errx(1, "the worker did not end well");
}

static void print_maps(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");

	if (!maps)
		err(1, "maps");
	for (int byte; (byte = getc(maps)) != EOF;)
		putchar(byte);
	fclose(maps);
}

static void play(const struct line *line)
{
	const char *kind = line->word[0];

	if (strcmp(kind, "enter") == 0 || strcmp(kind, "leave") == 0) {
		await(tape_number(line->word[1]));
		playing = line;
		standin_call(line);
	} else if (strcmp(kind, "record") == 0) {
		standin_record(line, shift_ns);
	} else if (strcmp(kind, "node") == 0) {
		standin_node(line);
	} else if (strcmp(kind, "nccl") == 0) {
		player_nccl(line);
	} else if (strcmp(kind, "ioctl") == 0) {
		standin_request(line);
	} else if (strcmp(kind, "drop") == 0) {
		standin_drop((size_t)tape_number(line->word[1]));
	} else if (strcmp(kind, "push") == 0) {
		nvtxRangePushA(line->rest);
	} else if (strcmp(kind, "span") == 0) {
		nvtxRangeEnd(nvtxRangeStartA(line->rest));
	} else if (strcmp(kind, "operators") == 0) {
		push_operators(tape_number(line->word[1]));
	} else if (strcmp(kind, "pop") == 0) {
		nvtxRangePop();
	} else if (strcmp(kind, "ranges") == 0) {
		use_each_form_of_range();
	} else if (strcmp(kind, "fork") == 0) {
		fork_a_worker();
	} else if (strcmp(kind, "wait") == 0) {
		printf("ready\n%d\n", getpid());
		fflush(stdout);
		pause();
	} else if (strcmp(kind, "maps") == 0) {
		print_maps();
	} else if (strcmp(kind, "input") == 0) {
		printf("ready\n%d\n", getpid());
		fflush(stdout);
		getchar();
	} else if (strcmp(kind, "_exit") == 0) {
		_exit(0);
	}
}

static void play_all(void)
{
	const struct line *line = NULL;

	for (size_t i = 0; (line = tape_line(NULL, i)); i++)
		play(line);
}

/* With a line "late", in an exit handler that runs after the tool's. */
int main(void)
{
	const bool late = tape_line("late", 0);

	if (late)
		atexit(play_all);
	standin_inject();
	if (tape_line("stacks", 0) && (recorder = gpuprof_recorder_attach()))
		recorder->provide_stacks(take_stack);
	if (!late)
		play_all();
	return 0;
}
