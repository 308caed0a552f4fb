/* The scenarios about how command buffers are submitted: again, at once, and on many queues. */
#include "guest/clock.h"
#include "rig.h"

#include <pthread.h>

#define THREADS 6
#define ROUNDS 50

/* It runs once the timeline has reached `after`, and then sets it to `reached`. */
static void submit2(VkCommandBuffer commands, VkSemaphore timeline, uint64_t after,
		    uint64_t reached)
{
	const VkPipelineStageFlags2 all = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT;
	const VkSubmitInfo2 info = {
		TYPE(SUBMIT_INFO_2),
		.waitSemaphoreInfoCount = 1,
		&(VkSemaphoreSubmitInfo){TYPE(SEMAPHORE_SUBMIT_INFO), NULL, timeline, after, all},
		1,
		&(VkCommandBufferSubmitInfo){TYPE(COMMAND_BUFFER_SUBMIT_INFO), NULL, commands},
		1,
		&(VkSemaphoreSubmitInfo){TYPE(SEMAPHORE_SUBMIT_INFO), NULL, timeline, reached, all},
	};

	MUST(vkQueueSubmit2(rig.queues->handle, 1, &info, VK_NULL_HANDLE));
}

static void signal_timeline(VkSemaphore timeline, uint64_t value)
{
	MUST(vkSignalSemaphore(rig.device, &(VkSemaphoreSignalInfo){TYPE(SEMAPHORE_SIGNAL_INFO),
								    NULL, timeline, value}));
}

static void await_timeline(VkSemaphore timeline, uint64_t value)
{
	const VkSemaphoreWaitInfo info = {TYPE(SEMAPHORE_WAIT_INFO), .semaphoreCount = 1, &timeline,
					  &value};

	MUST(vkWaitSemaphores(rig.device, &info, UINT64_MAX));
}

static VkCommandBuffer one_kernel(VkCommandBuffer commands, const char *name, uint32_t count)
{
	VkPipeline pipeline = new_kernel(false, 0, NULL, name);

	for (uint32_t i = 0; i < count; i++)
		stir(commands, pipeline, 2, 10);
	MUST(vkEndCommandBuffer(commands));
	return commands;
}

void reuse(char **arguments)
{
	VkCommandBuffer commands = one_kernel(begin(rig.queues, REUSED), "again", 70);
	VkCommandBuffer inner = one_kernel(begin_secondary(REUSED, VK_NULL_HANDLE), "inner", 40);
	VkSemaphore timeline = new_timeline();

	for (uint64_t i = 0; i < 5; i++) {
		submit2(commands, timeline, i, i + 1);
		await_timeline(timeline, i + 1);
	}
	one_kernel(begin(rig.queues, ONCE), "never submitted", 1);
	for (int i = 0; i < 3; i++) {
		MUST(vkResetCommandBuffer(commands, 0));
		begin_again(commands, REUSED);
		stir(commands, rig.stir, 1, 1);
		vkCmdExecuteCommands(commands, 1, &inner);
		stir(commands, rig.stir, 1, 1);
		run(rig.queues, commands);
	}
	MUST(vkResetCommandPool(rig.device, rig.queues->pool, 0));
	begin_again(commands, ONCE);
	submit(rig.queues, one_kernel(commands, "polled", 2), rig.queues->fence);
	while (vkGetFenceStatus(rig.device, rig.queues->fence) == VK_NOT_READY)
		clock_sleep(NS_PER_MS);
	MUST(vkResetFences(rig.device, 1, &rig.queues->fence));
	vkFreeCommandBuffers(rig.device, rig.queues->pool, 1, &commands);
}

/* One buffer is pending seven times at once, and runs one secondary buffer three times. */
void overlap(char **arguments)
{
	VkCommandBuffer inner =
		one_kernel(begin_secondary(OVERLAPPING, VK_NULL_HANDLE), "inner", 2);
	VkCommandBuffer commands = begin(rig.queues, OVERLAPPING);
	const VkCommandBuffer inners[] = {inner, inner, inner}, twice[] = {commands, commands};
	const VkSubmitInfo batch = {TYPE(SUBMIT_INFO), .commandBufferCount = 2, twice};
	VkSemaphore timeline = new_timeline();

	vkCmdExecuteCommands(commands, LENGTH(inners), inners);
	one_kernel(commands, "outer", 35);
	for (uint64_t base = 0; base < 12; base += 4) {
		for (uint64_t i = 1; i <= 3; i++)
			submit2(commands, timeline, base + i, base + i + 1);
		MUST(vkQueueSubmit(rig.queues->handle, 2, (VkSubmitInfo[]){batch, batch},
				   rig.queues->fence));
		signal_timeline(timeline, base + 1);
		await(rig.queues);
	}
}

/* The device waits for the host, which goes on making calls. */
void gated(char **arguments)
{
	VkSemaphore timeline = new_timeline();
	VkCommandBuffer late = one_kernel(begin(rig.queues, ONCE), "late", 1);
	uint64_t value = 0;

	submit(rig.queues, one_kernel(begin(rig.queues, ONCE), "early", 1), rig.queues->fence);
	submit2(late, timeline, 1, 2);
	await(rig.queues);
	clock_sleep(250 * NS_PER_MS);
	MUST(vkGetSemaphoreCounterValue(rig.device, timeline, &value));
	signal_timeline(timeline, value + 1);
	await_timeline(timeline, 2);
}

/* Between two kernels, the device waits for an event that the host sets late. */
void event(char **arguments)
{
	VkCommandBuffer commands = begin(rig.queues, ONCE);
	VkEvent event;

	must_be_lavapipe();
	MUST(vkCreateEvent(rig.device, &(VkEventCreateInfo){TYPE(EVENT_CREATE_INFO)}, NULL,
			   &event));
	own(VK_OBJECT_TYPE_EVENT, (uint64_t)event);
	stir(commands, rig.stir, 1, 1);
	stir(commands, rig.stir, 1, 1);
	vkCmdWaitEvents(commands, 1, &event, VK_PIPELINE_STAGE_HOST_BIT,
			VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, NULL, 0, NULL, 0, NULL);
	submit(rig.queues, one_kernel(commands, "late", 1), rig.queues->fence);
	clock_sleep(100 * NS_PER_MS);
	MUST(vkSetEvent(rig.device, event));
	await(rig.queues);
}

static struct worker {
	struct queue queue; /* with a pool and a fence of its own */
	pthread_mutex_t *lock;
	struct buffer data, staging;
} workers[THREADS];

static void *work(void *context)
{
	const struct worker *worker = context;
	VkCommandBuffer commands = begin(&worker->queue, ONCE);

	for (int round = 0; round < ROUNDS; round++) {
		if (round)
			begin_again(commands, ONCE);
		copy(commands, &worker->staging, &worker->data, 1000);
		if (worker->queue.properties.queueFlags & VK_QUEUE_COMPUTE_BIT) {
			prepare(commands, rig.stir, &worker->data, 10);
			vkCmdDispatch(commands, 1, 1, 1);
			barrier(commands);
		}
		MUST(vkEndCommandBuffer(commands));
		pthread_mutex_lock(worker->lock);
		submit(&worker->queue, commands, worker->queue.fence);
		pthread_mutex_unlock(worker->lock);
		await(&worker->queue);
	}
	return NULL;
}

/* The threads take the queues in turn. It prints each one's queue, and what that can do. */
void queues(char **arguments)
{
	static pthread_mutex_t locks[MAX_QUEUES];
	pthread_t threads[THREADS];

	for (uint32_t i = 0; i < THREADS; i++) {
		struct worker *worker = &workers[i];
		const uint32_t number = i % rig.queue_count;

		*worker = (struct worker){rig.queues[number], &locks[number], new_buffer(false),
					  new_buffer(true)};
		equip(&worker->queue);
		printf("queue %u.%u: computes %d, timestamps %d\n", worker->queue.family,
		       worker->queue.index,
		       (worker->queue.properties.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0,
		       worker->queue.properties.timestampValidBits != 0);
	}
	for (size_t i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, &workers[i]);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}
