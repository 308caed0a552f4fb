/* The commands that run shaders (dispatches, render passes and ray tracing), and barriers. */
#include "objects.h"
#include "recording.h"

#include <string.h>

static uint32_t kernel_label(const char *name)
{
	return recorder->label(BACKEND, GPUPROF_CATEGORY_KERNEL, name);
}

/* A render pass without a debug name is named after the first pipeline that is bound in it. */
void pass_note_pipeline(struct buffer *buffer, uint32_t label)
{
	if (!label)
		return;
	buffer->drawing = label;
	if (buffer->pass && !buffer->pass_named)
		buffer->recording->commands.at[buffer->pass - 1].label = label;
	buffer->pass_named = true;
}

static void bind_pipeline(VkCommandBuffer handle, VkPipelineBindPoint point, VkPipeline pipeline)
{
	static const struct object unknown;
	struct device *device = device_of(handle);
	struct buffer *buffer = buffer_of(handle);
	const struct object *found = OBJECT_FIND(device, PIPELINE, pipeline);
	const struct object *object = found ? found : &unknown;

	if (buffer && point == VK_PIPELINE_BIND_POINT_COMPUTE) {
		buffer->kernel = object->label;
		memcpy(buffer->kernel_block, object->pipeline.block, sizeof(buffer->kernel_block));
	} else if (buffer && point == VK_PIPELINE_BIND_POINT_GRAPHICS) {
		pass_note_pipeline(buffer, object->label);
	}
	device->next.CmdBindPipeline(handle, point, pipeline);
}

static struct command launch(const struct buffer *buffer, uint32_t x, uint32_t y, uint32_t z)
{
	struct command command = {.grid = {x, y, z}};

	if (buffer && buffer->kernel) {
		command.label = buffer->kernel;
		memcpy(command.block, buffer->kernel_block, sizeof(command.block));
	} else {
		command.label = kernel_label(call_names[CALL_CmdDispatch]);
	}
	return command;
}

static void dispatch(VkCommandBuffer handle, uint32_t x, uint32_t y, uint32_t z)
{
	RECORD_COMMAND(CmdDispatch, launch(buffer, x, y, z), handle, x, y, z);
}

#define DISPATCH_BASE(function, name) \
	static void function(VkCommandBuffer handle, uint32_t base_x, uint32_t base_y, \
			     uint32_t base_z, uint32_t x, uint32_t y, uint32_t z) \
	{ \
		RECORD_COMMAND(name, launch(buffer, x, y, z), handle, base_x, base_y, base_z, x, \
			       y, z); \
	}
DISPATCH_BASE(dispatch_base, CmdDispatchBase)
DISPATCH_BASE(dispatch_base_khr, CmdDispatchBaseKHR)

static void dispatch_indirect(VkCommandBuffer handle, VkBuffer sizes, VkDeviceSize offset)
{
	RECORD_COMMAND(CmdDispatchIndirect, launch(buffer, 0, 0, 0), handle, sizes, offset);
}

static struct command named_after(enum call_number number)
{
	return (struct command){kernel_label(call_names[number])};
}

typedef const VkStridedDeviceAddressRegionKHR *shader_table;

static void trace_rays(VkCommandBuffer handle, shader_table generation, shader_table miss,
		       shader_table hit, shader_table callable, uint32_t x, uint32_t y, uint32_t z)
{
	RECORD_COMMAND(CmdTraceRaysKHR, named_after(CALL_CmdTraceRaysKHR), handle, generation, miss,
		       hit, callable, x, y, z);
}

static void trace_rays_indirect(VkCommandBuffer handle, shader_table generation, shader_table miss,
				shader_table hit, shader_table callable, VkDeviceAddress sizes)
{
	RECORD_COMMAND(CmdTraceRaysIndirectKHR, named_after(CALL_CmdTraceRaysIndirectKHR), handle,
		       generation, miss, hit, callable, sizes);
}

static void build_structures(VkCommandBuffer handle, uint32_t count,
			     const VkAccelerationStructureBuildGeometryInfoKHR *infos,
			     const VkAccelerationStructureBuildRangeInfoKHR *const *ranges)
{
	RECORD_COMMAND(CmdBuildAccelerationStructuresKHR,
		       named_after(CALL_CmdBuildAccelerationStructuresKHR), handle, count, infos,
		       ranges);
}

/*
 * The timestamps stand outside the pass, where multiview and secondary buffers are no concern.
 * Nothing may stand between the parts of a suspended pass, and its last part may be in another
 * buffer. So such a pass is only counted.
 */
static void begin_pass(struct buffer *buffer, struct call *call, VkRenderPass pass,
		       VkRenderingFlags flags)
{
	if (!buffer || !buffer->recording)
		return;

	const struct object *named = pass ? OBJECT_FIND(buffer->device, RENDER_PASS, pass) : NULL;
	const bool suspending = flags & VK_RENDERING_SUSPENDING_BIT;
	const bool resuming = flags & VK_RENDERING_RESUMING_BIT;
	const struct command command = {named		  ? named->label
					: buffer->drawing ? buffer->drawing
							  : kernel_label("render pass")};

	if (suspending)
		recording_flush(buffer);
	buffer->recording->suspends |= suspending || resuming;
	buffer->recording->suspended = suspending;
	buffer->adjoining &= !resuming;
	buffer->pass = resuming ? 0 : command_begin(buffer, call, &command, !suspending);
	buffer->pass_named = named != NULL;
}

static void end_pass(struct buffer *buffer)
{
	if (!buffer)
		return;
	command_end(buffer, buffer->pass);
	buffer->pass = 0;
}

/* The parameters and the arguments come in parentheses. */
#define BEGIN_PASS(function, name, pass, flags, parameters, arguments) \
	static void function parameters \
	{ \
		struct call call; \
\
		call_begin(&call, CALL_##name); \
		begin_pass(buffer_of(handle), &call, pass, flags); \
		device_of(handle)->next.name arguments; \
		call_end(&call, VK_SUCCESS); \
	}
#define END_PASS(function, name, parameters, arguments) \
	static void function parameters \
	{ \
		device_of(handle)->next.name arguments; \
		end_pass(buffer_of(handle)); \
	}

#define RENDER_PASS(suffix, Suffix) \
	BEGIN_PASS(begin_render_pass##suffix, CmdBeginRenderPass##Suffix, info->renderPass, 0, \
		   (VkCommandBuffer handle, const VkRenderPassBeginInfo *info, \
		    const VkSubpassBeginInfo *subpass), \
		   (handle, info, subpass)) \
	END_PASS(end_render_pass##suffix, CmdEndRenderPass##Suffix, \
		 (VkCommandBuffer handle, const VkSubpassEndInfo *subpass), (handle, subpass))
#define RENDERING(suffix, Suffix) \
	BEGIN_PASS(begin_rendering##suffix, CmdBeginRendering##Suffix, VK_NULL_HANDLE, \
		   info->flags, (VkCommandBuffer handle, const VkRenderingInfo *info), \
		   (handle, info)) \
	END_PASS(end_rendering##suffix, CmdEndRendering##Suffix, (VkCommandBuffer handle), (handle))

BEGIN_PASS(begin_render_pass, CmdBeginRenderPass, info->renderPass, 0,
	   (VkCommandBuffer handle, const VkRenderPassBeginInfo *info, VkSubpassContents contents),
	   (handle, info, contents))
END_PASS(end_render_pass, CmdEndRenderPass, (VkCommandBuffer handle), (handle))
RENDER_PASS(2, 2)
RENDER_PASS(2_khr, 2KHR)
RENDERING(, )
RENDERING(_khr, KHR)
END_PASS(end_rendering2_ext, CmdEndRendering2EXT, (VkCommandBuffer handle, const void *info),
	 (handle, info))
END_PASS(end_rendering2_khr, CmdEndRendering2KHR, (VkCommandBuffer handle, const void *info),
	 (handle, info))

/*
 * What comes between commands. A barrier keeps them apart, so that a timestamp takes nothing from
 * their overlap. A gap, which may wait or is the program's own measuring, must not count towards
 * the next command.
 */
enum between {
	BARRIER = 1,
	GAP = 2
};

static const struct device *note_between(VkCommandBuffer handle, uint32_t kinds)
{
	struct buffer *buffer = buffer_of(handle);

	if (!buffer)
		return device_of(handle);
	if (kinds & BARRIER)
		buffer->unfenced = 0;
	if (kinds & GAP)
		buffer->adjoining = false;
	return buffer->device;
}

#define BETWEEN(function, name, kinds, parameters, arguments) \
	static void function parameters \
	{ \
		note_between(handle, kinds)->next.name arguments; \
	}
#define SECOND_FORMS(suffix, Suffix) \
	BETWEEN(barrier##suffix, CmdPipelineBarrier##Suffix, BARRIER, \
		(VkCommandBuffer handle, const VkDependencyInfo *info), (handle, info)) \
	BETWEEN(wait_events##suffix, CmdWaitEvents##Suffix, BARRIER | GAP, \
		(VkCommandBuffer handle, uint32_t count, const VkEvent *events, \
		 const VkDependencyInfo *infos), \
		(handle, count, events, infos)) \
	BETWEEN(write_timestamp##suffix, CmdWriteTimestamp##Suffix, GAP, \
		(VkCommandBuffer handle, VkPipelineStageFlags2 stage, VkQueryPool pool, \
		 uint32_t query), \
		(handle, stage, pool, query))
#define BARRIER_PARAMETERS \
	uint32_t memory_count, const VkMemoryBarrier *memory, uint32_t buffer_count, \
		const VkBufferMemoryBarrier *buffers, uint32_t image_count, \
		const VkImageMemoryBarrier *images
#define BARRIER_ARGUMENTS memory_count, memory, buffer_count, buffers, image_count, images

BETWEEN(barrier, CmdPipelineBarrier, BARRIER,
	(VkCommandBuffer handle, VkPipelineStageFlags from, VkPipelineStageFlags to,
	 VkDependencyFlags flags, BARRIER_PARAMETERS),
	(handle, from, to, flags, BARRIER_ARGUMENTS))
BETWEEN(wait_events, CmdWaitEvents, BARRIER | GAP,
	(VkCommandBuffer handle, uint32_t count, const VkEvent *events, VkPipelineStageFlags from,
	 VkPipelineStageFlags to, BARRIER_PARAMETERS),
	(handle, count, events, from, to, BARRIER_ARGUMENTS))
BETWEEN(write_timestamp, CmdWriteTimestamp, GAP,
	(VkCommandBuffer handle, VkPipelineStageFlagBits stage, VkQueryPool pool, uint32_t query),
	(handle, stage, pool, query))
SECOND_FORMS(2, 2)
SECOND_FORMS(2_khr, 2KHR)

const struct functions command_hooks = {
	.CmdPipelineBarrier = barrier,
	.CmdPipelineBarrier2 = barrier2,
	.CmdPipelineBarrier2KHR = barrier2_khr,
	.CmdWaitEvents = wait_events,
	.CmdWaitEvents2 = wait_events2,
	.CmdWaitEvents2KHR = wait_events2_khr,
	.CmdWriteTimestamp = write_timestamp,
	.CmdWriteTimestamp2 = write_timestamp2,
	.CmdWriteTimestamp2KHR = write_timestamp2_khr,
	.CmdBindPipeline = bind_pipeline,
	.CmdDispatch = dispatch,
	.CmdDispatchBase = dispatch_base,
	.CmdDispatchBaseKHR = dispatch_base_khr,
	.CmdDispatchIndirect = dispatch_indirect,
	.CmdTraceRaysKHR = trace_rays,
	.CmdTraceRaysIndirectKHR = trace_rays_indirect,
	.CmdBuildAccelerationStructuresKHR = build_structures,
	.CmdBeginRenderPass = begin_render_pass,
	.CmdBeginRenderPass2 = begin_render_pass2,
	.CmdBeginRenderPass2KHR = begin_render_pass2_khr,
	.CmdBeginRendering = begin_rendering,
	.CmdBeginRenderingKHR = begin_rendering_khr,
	.CmdEndRenderPass = end_render_pass,
	.CmdEndRenderPass2 = end_render_pass2,
	.CmdEndRenderPass2KHR = end_render_pass2_khr,
	.CmdEndRendering = end_rendering,
	.CmdEndRenderingKHR = end_rendering_khr,
	.CmdEndRendering2EXT = end_rendering2_ext,
	.CmdEndRendering2KHR = end_rendering2_khr,
};
