/*
 * storm HOW SUBMITS DISPATCHES ROUNDS: dispatches of one kernel, with a wait after each submit.
 * It prints the time of the loop. HOW has any of these words:
 *
 *   reused, overlapping  the buffer is recorded only once, with that usage
 *   loose                no barrier comes between the dispatches
 *   timed                it also prints what its own timestamps give for all dispatches
 */
#include "guest/clock.h"
#include "rig.h"

#include <string.h>

#define GROUPS 16

struct plan {
	VkCommandBufferUsageFlags usage;
	uint32_t dispatches, rounds;
	bool loose;
	VkQueryPool timestamps; /* if it is timed */
};

static void record(VkCommandBuffer commands, const struct plan *plan)
{
	const VkMemoryBarrier written = {TYPE(MEMORY_BARRIER), NULL, VK_ACCESS_SHADER_WRITE_BIT,
					 VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
	const VkPipelineStageFlagBits stage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;

	if (plan->timestamps)
		vkCmdResetQueryPool(commands, plan->timestamps, 0, 2 * plan->dispatches);
	prepare(commands, rig.stir, &rig.data, plan->rounds);
	for (uint32_t i = 0; i < plan->dispatches; i++) {
		if (plan->timestamps)
			vkCmdWriteTimestamp(commands, stage, plan->timestamps, 2 * i);
		vkCmdDispatch(commands, GROUPS, 1, 1);
		if (plan->timestamps)
			vkCmdWriteTimestamp(commands, stage, plan->timestamps, 2 * i + 1);
		if (!plan->loose)
			vkCmdPipelineBarrier(commands, stage, stage, 0, 1, &written, 0, NULL, 0,
					     NULL);
	}
	barrier(commands);
	MUST(vkEndCommandBuffer(commands));
}

static double read_own_ns(const struct plan *plan)
{
	uint64_t(*ticks)[2] = calloc(plan->dispatches, sizeof(*ticks));
	uint64_t total = 0;

	MUST(vkGetQueryPoolResults(rig.device, plan->timestamps, 0, 2 * plan->dispatches,
				   plan->dispatches * sizeof(*ticks), ticks, sizeof(uint64_t),
				   VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
	for (uint32_t i = 0; i < plan->dispatches; i++)
		total += (ticks[i][1] - ticks[i][0]) &
			 UINT64_MAX >> (64 - rig.queues->properties.timestampValidBits);
	free(ticks);
	return (double)total * (double)rig.properties.limits.timestampPeriod;
}

static VkQueryPool new_timestamps(uint32_t count)
{
	const VkQueryPoolCreateInfo info = {TYPE(QUERY_POOL_CREATE_INFO),
					    .queryType = VK_QUERY_TYPE_TIMESTAMP, count};
	VkQueryPool pool;

	MUST(vkCreateQueryPool(rig.device, &info, NULL, &pool));
	own(VK_OBJECT_TYPE_QUERY_POOL, (uint64_t)pool);
	return pool;
}

void storm(char **arguments)
{
	const char *how = arguments[0];
	const uint32_t submits = (uint32_t)strtoul(arguments[1], NULL, 10);
	struct plan plan = {
		strstr(how, "reused")	     ? REUSED
		: strstr(how, "overlapping") ? OVERLAPPING
					     : ONCE,
		(uint32_t)strtoul(arguments[2], NULL, 10),
		(uint32_t)strtoul(arguments[3], NULL, 10),
		strstr(how, "loose"),
	};
	VkCommandBuffer commands = begin(rig.queues, plan.usage);
	double own_ns = 0;

	if (strstr(how, "timed"))
		plan.timestamps = new_timestamps(2 * plan.dispatches);
	record(commands, &plan);

	const int64_t start_ns = clock_ns();

	for (uint32_t i = 0; i < submits; i++) {
		if (i && plan.usage == ONCE) {
			begin_again(commands, ONCE);
			record(commands, &plan);
		}
		submit(rig.queues, commands, rig.queues->fence);
		await(rig.queues);
		own_ns += plan.timestamps ? read_own_ns(&plan) : 0;
	}
	printf("storm: %.1f ns on %s\n",
	       (double)(clock_ns() - start_ns) / submits / plan.dispatches,
	       rig.properties.deviceName);
	if (plan.timestamps)
		printf("own: %.0f ns\n", own_ns);
	vkFreeCommandBuffers(rig.device, rig.queues->pool, 1, &commands);
}

/* A storm for each line of the input, so that several processes can take turns. */
void storms(char **arguments)
{
	char words[4][32];

	while (scanf("%31s %31s %31s %31s", words[0], words[1], words[2], words[3]) == 4) {
		storm((char *[]){words[0], words[1], words[2], words[3]});
		fflush(stdout);
	}
}
