/* The scenarios with images: copies of them, and render passes into them. */
#include "rig.h"

#define SIDE 32
#define RGBA VK_FORMAT_R8G8B8A8_UNORM
#define COLOUR VK_IMAGE_ASPECT_COLOR_BIT
#define GENERAL VK_IMAGE_LAYOUT_GENERAL

static VkImageSubresourceRange all_of(VkImageAspectFlags aspects)
{
	return (VkImageSubresourceRange){aspects, 0, VK_REMAINING_MIP_LEVELS, 0,
					 VK_REMAINING_ARRAY_LAYERS};
}

static VkImage new_image(VkCommandBuffer commands, VkFormat format, VkImageAspectFlags aspects,
			 uint32_t levels, VkSampleCountFlagBits samples)
{
	const VkImageCreateInfo info = {
		TYPE(IMAGE_CREATE_INFO),
		.imageType = VK_IMAGE_TYPE_2D,
		format,
		{SIDE, SIDE, 1},
		levels,
		1,
		samples,
		.usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT |
			 (format == RGBA ? VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT : 0)};
	VkImageMemoryBarrier layout = {TYPE(IMAGE_MEMORY_BARRIER),
				       .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT |
							VK_ACCESS_MEMORY_WRITE_BIT,
				       .newLayout = GENERAL, .subresourceRange = all_of(aspects)};
	VkMemoryRequirements needs;

	MUST(vkCreateImage(rig.device, &info, NULL, &layout.image));
	vkGetImageMemoryRequirements(rig.device, layout.image, &needs);
	MUST(vkBindImageMemory(rig.device, layout.image, allocate(needs, false), 0));
	own(VK_OBJECT_TYPE_IMAGE, (uint64_t)layout.image);
	vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
			     VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &layout);
	return layout.image;
}

static void download(VkCommandBuffer commands, VkImage image, VkImageAspectFlags aspect,
		     const struct buffer *target)
{
	const VkBufferImageCopy region = {.imageSubresource = {aspect, 0, 0, 1},
					  .imageExtent = {SIDE, SIDE, 1}};

	barrier(commands);
	vkCmdCopyImageToBuffer(commands, image, GENERAL, target->handle, 1, &region);
	barrier(commands);
}

static void odd_formats(VkCommandBuffer commands)
{
	const VkImageAspectFlags both = VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT;
	const VkImageSubresourceRange range = all_of(both);
	VkImage depth = new_image(commands, VK_FORMAT_D32_SFLOAT_S8_UINT, both, 1, 1);
	const VkBufferImageCopy2 region = {TYPE(BUFFER_IMAGE_COPY_2),
					   .imageSubresource = {COLOUR, 0, 0, 1},
					   .imageExtent = {16, 8, 1}};
	const VkCopyBufferToImageInfo2 compressed = {
		TYPE(COPY_BUFFER_TO_IMAGE_INFO_2),
		NULL,
		rig.staging.handle,
		new_image(commands, VK_FORMAT_BC1_RGB_UNORM_BLOCK, COLOUR, 1, 1),
		GENERAL,
		1,
		&region};

	vkCmdCopyBufferToImage2(commands, &compressed);
	vkCmdClearDepthStencilImage(commands, depth, GENERAL, &(VkClearDepthStencilValue){1, 2}, 1,
				    &range);
	download(commands, depth, VK_IMAGE_ASPECT_STENCIL_BIT, &rig.staging);
}

void images(char **arguments)
{
	const VkImageSubresourceLayers top = {COLOUR, 0, 0, 1};
	const VkImageSubresourceRange range = all_of(COLOUR);
	const VkClearColorValue grey = {{0.25F, 0.25F, 0.25F, 1}};
	VkCommandBuffer commands = begin(rig.queues, ONCE);
	VkImage plain = new_image(commands, RGBA, COLOUR, 1, 1);
	VkImage mipped = new_image(commands, RGBA, COLOUR, 3, 1);
	VkImage sampled = new_image(commands, RGBA, COLOUR, 1, VK_SAMPLE_COUNT_4_BIT);

	vkCmdClearColorImage(commands, mipped, GENERAL, &grey, 1, &range);
	vkCmdClearColorImage(commands, sampled, GENERAL, &grey, 1, &range);
	vkCmdCopyBufferToImage(
		commands, rig.staging.handle, plain, GENERAL, 1,
		&(VkBufferImageCopy){.imageSubresource = top, .imageExtent = {SIDE, SIDE, 1}});
	barrier(commands);
	vkCmdCopyImage(commands, plain, GENERAL, mipped, GENERAL, 1,
		       &(VkImageCopy){top, {0}, top, {0}, {10, 5, 1}});
	barrier(commands);
	vkCmdBlitImage(commands, plain, GENERAL, mipped, GENERAL, 1,
		       &(VkImageBlit){top, {{0}, {SIDE, SIDE, 1}}, top, {{20, 10, 0}, {12, 26, 1}}},
		       VK_FILTER_NEAREST);
	barrier(commands);
	vkCmdResolveImage(commands, sampled, GENERAL, plain, GENERAL, 1,
			  &(VkImageResolve){top, {0}, top, {0}, {SIDE, SIDE, 1}});
	download(commands, mipped, COLOUR, &rig.data);
	odd_formats(commands);
	run(rig.queues, commands);
}

static VkImageView new_view(VkImage image)
{
	const VkImageViewCreateInfo info = {TYPE(IMAGE_VIEW_CREATE_INFO), .image = image,
					    VK_IMAGE_VIEW_TYPE_2D, RGBA,
					    .subresourceRange = all_of(COLOUR)};
	VkImageView view;

	MUST(vkCreateImageView(rig.device, &info, NULL, &view));
	own(VK_OBJECT_TYPE_IMAGE_VIEW, (uint64_t)view);
	return view;
}

static VkRenderPassBeginInfo new_pass(VkImageView view, const char *name)
{
	static const VkClearValue black;
	const VkAttachmentDescription attachment = {
		0, RGBA, 1, VK_ATTACHMENT_LOAD_OP_CLEAR, .initialLayout = GENERAL, GENERAL};
	const VkSubpassDescription subpass = {.colorAttachmentCount = 1,
					      &(VkAttachmentReference){0, GENERAL}};
	const VkRenderPassCreateInfo pass = {TYPE(RENDER_PASS_CREATE_INFO), .attachmentCount = 1,
					     &attachment, 1, &subpass};
	VkRenderPassBeginInfo info = {TYPE(RENDER_PASS_BEGIN_INFO),
				      .renderArea.extent = {SIDE, SIDE}, .clearValueCount = 1,
				      &black};

	MUST(vkCreateRenderPass(rig.device, &pass, NULL, &info.renderPass));

	const VkFramebufferCreateInfo frame = {TYPE(FRAMEBUFFER_CREATE_INFO),
					       .renderPass = info.renderPass,
					       1,
					       &view,
					       SIDE,
					       SIDE,
					       1};

	MUST(vkCreateFramebuffer(rig.device, &frame, NULL, &info.framebuffer));
	give_name(VK_OBJECT_TYPE_RENDER_PASS, (uint64_t)info.renderPass, name);
	own(VK_OBJECT_TYPE_RENDER_PASS, (uint64_t)info.renderPass);
	own(VK_OBJECT_TYPE_FRAMEBUFFER, (uint64_t)info.framebuffer);
	return info;
}

static void draw(VkCommandBuffer commands, VkPipeline pipeline)
{
	vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
	vkCmdDraw(commands, 3, 1, 0, 0);
}

static void render(VkCommandBuffer commands, VkImageView view, VkPipeline pipeline,
		   VkRenderingFlags flags)
{
	const VkRenderingAttachmentInfo attachment = {TYPE(RENDERING_ATTACHMENT_INFO), NULL, view,
						      GENERAL};
	const PFN_vkVoidFunction end2 = vkGetDeviceProcAddr(rig.device, "vkCmdEndRendering2KHR");

	vkCmdBeginRendering(commands, &(VkRenderingInfo){TYPE(RENDERING_INFO),
							 NULL,
							 flags,
							 {{0, 0}, {SIDE, SIDE}},
							 1,
							 0,
							 1,
							 &attachment});
	draw(commands, pipeline);
	if (end2)
		((void (*)(VkCommandBuffer, const void *))end2)(commands, NULL);
	else
		vkCmdEndRendering(commands);
}

/* A named pass, one with a secondary buffer, a dynamic one, and one that spans two buffers. */
void passes(char **arguments)
{
	VkCommandBuffer both[] = {begin(rig.queues, ONCE), begin(rig.queues, ONCE)};
	VkCommandBuffer commands = both[0];
	VkImage image = new_image(commands, RGBA, COLOUR, 1, 1);
	VkImageView view = new_view(image);
	const VkRenderPassBeginInfo named = new_pass(view, "shadows"), plain = new_pass(view, NULL);
	VkPipeline classic = new_drawing(plain.renderPass, RGBA, SIDE);
	VkPipeline dynamic = new_drawing(VK_NULL_HANDLE, RGBA, SIDE);
	VkPipeline split = new_drawing(VK_NULL_HANDLE, RGBA, SIDE);
	VkCommandBuffer inner = begin_secondary(ONCE, plain.renderPass);

	give_name(VK_OBJECT_TYPE_PIPELINE, (uint64_t)dynamic, "dynamic");
	give_name(VK_OBJECT_TYPE_PIPELINE, (uint64_t)split, "split");
	draw(inner, classic);
	MUST(vkEndCommandBuffer(inner));
	vkCmdBeginRenderPass(commands, &named, VK_SUBPASS_CONTENTS_INLINE);
	draw(commands, classic);
	vkCmdEndRenderPass(commands);
	barrier(commands);
	vkCmdBeginRenderPass2(commands, &plain,
			      &(VkSubpassBeginInfo){TYPE(SUBPASS_BEGIN_INFO), NULL,
						    VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS});
	vkCmdExecuteCommands(commands, 1, &inner);
	vkCmdEndRenderPass2(commands, &(VkSubpassEndInfo){TYPE(SUBPASS_END_INFO)});
	barrier(commands);
	render(commands, view, dynamic, 0);
	barrier(commands);
	render(both[0], view, split, VK_RENDERING_SUSPENDING_BIT);
	render(both[1], view, split, VK_RENDERING_RESUMING_BIT);
	download(both[1], image, COLOUR, &rig.data);
	MUST(vkEndCommandBuffer(both[0]));
	MUST(vkEndCommandBuffer(both[1]));
	MUST(vkQueueSubmit(rig.queues->handle, 1,
			   &(VkSubmitInfo){TYPE(SUBMIT_INFO), .commandBufferCount = 2, both},
			   VK_NULL_HANDLE));
	MUST(vkDeviceWaitIdle(rig.device));
}
