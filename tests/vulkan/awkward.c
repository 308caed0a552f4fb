/* The scenarios that few programs would try, though Vulkan allows them. */
#include "rig.h"

/* A pool of its own is destroyed while it holds a finished buffer and one that has not ended. */
static void stir_in_new_pool(void)
{
	struct queue queue = rig.queues[0];

	MUST(vkCreateCommandPool(rig.device,
				 &(VkCommandPoolCreateInfo){TYPE(COMMAND_POOL_CREATE_INFO)}, NULL,
				 &queue.pool));

	VkCommandBuffer commands = begin(&queue, OVERLAPPING);

	stir(begin(&queue, REUSED), rig.stir, 1, 1);
	stir(commands, rig.stir, 1, 1);
	run(&queue, commands);
	vkDestroyCommandPool(rig.device, queue.pool, NULL);
}

/* Twice, a second instance and device come and go while the first is in use. */
void devices(char **arguments)
{
	const struct rig first = rig;

	for (int i = 0; i < 2; i++) {
		rig_open();

		const struct rig second = rig;

		rig = first;
		stir_in_new_pool();
		rig = second;
		stir_in_new_pool();
		rig_close();
	}
	rig = first;
	stir_in_new_pool();
}

static void empty_pass(VkCommandBuffer commands, VkRenderingFlags flags, uint32_t views)
{
	vkCmdBeginRendering(
		commands,
		&(VkRenderingInfo){TYPE(RENDERING_INFO), NULL, flags, {{0, 0}, {4, 4}}, 1, views});
	vkCmdEndRendering(commands);
}

/* A pass with three views, and one that spans three buffers, of which one runs a secondary one. */
static void run_parts(VkCommandBufferUsageFlags usage)
{
	const VkCommandBuffer all[] = {begin(rig.queues, usage), begin(rig.queues, usage),
				       begin(rig.queues, usage)};
	VkCommandBuffer inner = begin_secondary(usage, VK_NULL_HANDLE);
	const VkSubmitInfo batch = {TYPE(SUBMIT_INFO), .commandBufferCount = LENGTH(all), all};

	stir(all[0], rig.stir, 1, 1);
	empty_pass(all[0], 0, 7);
	empty_pass(all[0], VK_RENDERING_SUSPENDING_BIT, 0);
	empty_pass(all[1], VK_RENDERING_RESUMING_BIT | VK_RENDERING_SUSPENDING_BIT, 0);
	empty_pass(all[2], VK_RENDERING_RESUMING_BIT, 0);
	stir(inner, rig.stir, 1, 1);
	MUST(vkEndCommandBuffer(inner));
	vkCmdExecuteCommands(all[2], 1, &inner);
	stir(all[2], rig.stir, 1, 1);
	for (size_t i = 0; i < LENGTH(all); i++)
		MUST(vkEndCommandBuffer(all[i]));
	for (int i = 0; i < 2; i++) {
		MUST(vkQueueSubmit(rig.queues->handle, 1, &batch, rig.queues->fence));
		await(rig.queues);
	}
}

void parts(char **arguments)
{
	run_parts(REUSED);
	run_parts(OVERLAPPING);
}

/* One buffer, run twice: many small dispatches, and then a large one and many of other names. */
void mixed(char **arguments)
{
	VkCommandBuffer commands = begin(rig.queues, REUSED);
	char name[32];

	for (int i = 0; i < 4 + 4 + 16 + 64 + 256; i++)
		stir(commands, rig.stir, 1, 1);
	stir(commands, rig.stir, 16, 1);
	for (int i = 0; i < 200; i++) {
		snprintf(name, sizeof(name), "rare %d", i);
		give_name(VK_OBJECT_TYPE_PIPELINE, (uint64_t)rig.stir, name);
		stir(commands, rig.stir, 1, 1);
	}
	give_name(VK_OBJECT_TYPE_PIPELINE, (uint64_t)rig.stir, "loose");
	prepare(commands, rig.stir, &rig.data, 0);
	for (int i = 0; i < 1 + 4 + 16 + 64; i++)
		vkCmdDispatch(commands, 1, 1, 1);
	barrier(commands);
	run(rig.queues, commands);
	submit(rig.queues, commands, rig.queues->fence);
	await(rig.queues);
}
