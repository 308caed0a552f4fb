/*
 * A Vulkan program with known work: workload SCENARIO [ARGUMENT]...
 * Each scenario comes between an upload and a download of DATA_BYTES.
 */
#include "guest/clock.h"
#include "rig.h"

#include <gpuprof/mark.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void buffers(char **arguments)
{
	const struct buffer other = new_buffer(false);
	const VkBufferCopy2 regions[] = {{TYPE(BUFFER_COPY_2), NULL, 0, 0, 100},
					 {TYPE(BUFFER_COPY_2), NULL, 200, 400, 24}};
	const VkCopyBufferInfo2 two = {TYPE(COPY_BUFFER_INFO_2), NULL,
				       rig.data.handle,		 rig.staging.handle,
				       LENGTH(regions),		 regions};
	const VkDispatchIndirectCommand sizes = {3, 1, 1};
	VkCommandBuffer commands = begin(rig.queues, ONCE);

	vkCmdFillBuffer(commands, other.handle, 1024, VK_WHOLE_SIZE, 7);
	vkCmdFillBuffer(commands, other.handle, 16, 1008, 9);
	vkCmdUpdateBuffer(commands, other.handle, 0, sizeof(sizes), &sizes);
	barrier(commands);
	prepare(commands, rig.stir, &rig.data, 5);
	vkCmdDispatchIndirect(commands, other.handle, 0);
	barrier(commands);
	vkCmdDispatchBase(commands, 0, 0, 0, 5, 1, 1);
	barrier(commands);
	copy(commands, &rig.data, &other, 4096);
	vkCmdCopyBuffer2(commands, &two);
	barrier(commands);
	run(rig.queues, commands);
	printf("host reset is %s\n",
	       vkGetDeviceProcAddr(rig.device, "vkResetQueryPoolEXT") ? "there" : "missing");
}

static void names(char **arguments)
{
	VkCommandBuffer commands = begin(rig.queues, ONCE);

	stir(commands, new_kernel(false, 0, "module", "pipeline"), 1, 1);
	stir(commands, new_kernel(false, 0, "module", NULL), 2, 1);
	stir(commands, new_kernel(false, 0, NULL, NULL), 3, 1);
	stir(commands, new_kernel(false, 32, NULL, NULL), 4, 1);
	prepare(commands, new_kernel(true, 0, NULL, NULL), &rig.data, 0);
	vkCmdDispatch(commands, 5, 1, 2);
	barrier(commands);
	stir(commands, new_kernel(true, 0, "module", NULL), 6, 1);
	run(rig.queues, commands);
}

static void begin_label(VkCommandBuffer commands, const char *name)
{
	DEBUG(CmdBeginDebugUtilsLabel)
	(commands, &(VkDebugUtilsLabelEXT){TYPE(DEBUG_UTILS_LABEL_EXT), NULL, name});
}

/* Inside the queue's label "all": 12 times a "frame", and then a label that spans two submits. */
static void labels(char **arguments)
{
	const PFN_vkCmdEndDebugUtilsLabelEXT end_label = DEBUG(CmdEndDebugUtilsLabel);
	const VkDebugUtilsLabelEXT all = {TYPE(DEBUG_UTILS_LABEL_EXT), NULL, "all"};
	VkCommandBuffer frame = begin(rig.queues, REUSED), first = begin(rig.queues, ONCE);
	VkCommandBuffer second = begin(rig.queues, ONCE);
	VkCommandBuffer inner = begin_secondary(REUSED, VK_NULL_HANDLE);

	begin_label(inner, "second");
	stir(inner, rig.stir, 2, 100);
	stir(inner, rig.stir, 2, 100);
	end_label(inner);
	MUST(vkEndCommandBuffer(inner));
	begin_label(frame, "frame");
	begin_label(frame, "first");
	stir(frame, rig.stir, 1, 100);
	end_label(frame);
	vkCmdExecuteCommands(frame, 1, &inner);
	end_label(frame);
	MUST(vkEndCommandBuffer(frame));
	DEBUG(QueueBeginDebugUtilsLabel)(rig.queues->handle, &all);
	for (int i = 0; i < 12; i++) {
		submit(rig.queues, frame, rig.queues->fence);
		await(rig.queues);
	}
	begin_label(first, "spanning");
	stir(first, rig.stir, 3, 1);
	stir(second, rig.stir, 3, 1);
	end_label(second);
	stir(second, rig.stir, 4, 1);
	run(rig.queues, first);
	run(rig.queues, second);
	DEBUG(QueueEndDebugUtilsLabel)(rig.queues->handle);
}

/* A buffer that is recorded during a pause is submitted three times in it, and twice after it. */
static void paused(char **arguments)
{
	gpuprof_pause();

	VkCommandBuffer reused = begin(rig.queues, REUSED), once = begin(rig.queues, ONCE);

	stir(reused, rig.stir, 1, 1);
	stir(once, new_kernel(false, 0, NULL, "once"), 1, 1);
	MUST(vkEndCommandBuffer(reused));
	for (int i = 0; i < 5; i++) {
		if (i == 3)
			gpuprof_resume();
		submit(rig.queues, reused, rig.queues->fence);
		await(rig.queues);
	}
	run(rig.queues, once);
}

/* A kernel that takes hours, between two short ones. */
static void stuck(char **arguments)
{
	VkCommandBuffer commands = begin(rig.queues, ONCE);

	must_be_lavapipe();
	stir(commands, rig.stir, 1, 1);
	prepare(commands, new_kernel(false, 0, NULL, "endless"), &rig.data, 60000);
	vkCmdDispatch(commands, 65535, 1000, 1); /* the line of the endless kernel */
	barrier(commands);
	stir(commands, new_kernel(false, 0, NULL, "after"), 1, 1);
	MUST(vkEndCommandBuffer(commands));
	submit(rig.queues, commands, rig.queues->fence);
	puts("ready");
	fflush(stdout);
	await(rig.queues);
}

/* One command finishes, and one waits for ever. */
static void hold_one_back(void)
{
	const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
	const VkTimelineSemaphoreSubmitInfo never = {TYPE(TIMELINE_SEMAPHORE_SUBMIT_INFO), NULL, 1,
						     &(uint64_t){1}};
	VkSemaphore timeline = new_timeline();
	VkCommandBuffer done = begin(rig.queues, ONCE), held = begin(rig.queues, ONCE);

	stir(done, rig.stir, 1, 1);
	stir(held, new_kernel(false, 0, NULL, "held"), 1, 1);
	run(rig.queues, done);
	MUST(vkEndCommandBuffer(held));
	MUST(vkQueueSubmit(
		rig.queues->handle, 1,
		&(VkSubmitInfo){TYPE(SUBMIT_INFO), &never, 1, &timeline, &stage, 1, &held},
		VK_NULL_HANDLE));
}

static void killed(char **arguments)
{
	hold_one_back();
	raise(SIGKILL);
}

/* It destroys nothing, and neither does a child that exits before it. */
static void leaves(char **arguments)
{
	hold_one_back();
	if (fork() == 0)
		exit(0);
	wait(NULL);
	exit(0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(char **arguments);
		int arguments;
	} scenarios[] = {
		{"buffers", buffers}, {"event", event},	  {"gated", gated},   {"images", images},
		{"labels", labels},   {"leaves", leaves}, {"names", names},   {"overlap", overlap},
		{"passes", passes},   {"paused", paused}, {"queues", queues}, {"reuse", reuse},
		{"storm", storm, 4},  {"storms", storms}, {"stuck", stuck},   {"devices", devices},
		{"parts", parts},     {"mixed", mixed},	  {"killed", killed}, {"frames", frames, 1},
	};

	for (size_t i = 0; argc > 1 && i < LENGTH(scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) != 0 || argc != 2 + scenarios[i].arguments)
			continue;
		rig_open();
		scenarios[i].run(argv + 2);
		rig_close();
		return 0;
	}
	fprintf(stderr, "usage: %s SCENARIO [ARGUMENT]...\n", argv[0]);
	return EXIT_USAGE;
}
