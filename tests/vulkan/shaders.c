/* Builds pipelines from the shaders beside this file, which make compiles. */
#include "rig.h"

#include "flat_frag.h"
#include "stir_comp.h"
#include "stir_stripped.h"
#include "triangle_vert.h"

static VkPipelineShaderStageCreateInfo new_stage(VkShaderStageFlagBits kind, const uint32_t *code,
						 size_t size)
{
	const VkShaderModuleCreateInfo info = {TYPE(SHADER_MODULE_CREATE_INFO), .codeSize = size,
					       code};
	VkPipelineShaderStageCreateInfo stage = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO),
						 .stage = kind, .pName = "main"};

	MUST(vkCreateShaderModule(rig.device, &info, NULL, &stage.module));
	return stage;
}

VkPipeline new_kernel(bool stripped, uint32_t block, const char *module_name, const char *name)
{
	const VkSpecializationMapEntry entry = {7, 0, sizeof(block)};
	const VkSpecializationInfo constants = {1, &entry, sizeof(block), &block};
	VkComputePipelineCreateInfo info = {
		TYPE(COMPUTE_PIPELINE_CREATE_INFO),
		.stage =
			new_stage(VK_SHADER_STAGE_COMPUTE_BIT, stripped ? stir_stripped : stir_comp,
				  stripped ? sizeof(stir_stripped) : sizeof(stir_comp)),
		rig.layout};
	VkPipeline pipeline;

	info.stage.pSpecializationInfo = block ? &constants : NULL;
	give_name(VK_OBJECT_TYPE_SHADER_MODULE, (uint64_t)info.stage.module, module_name);
	MUST(vkCreateComputePipelines(rig.device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
	vkDestroyShaderModule(rig.device, info.stage.module, NULL);
	give_name(VK_OBJECT_TYPE_PIPELINE, (uint64_t)pipeline, name);
	own(VK_OBJECT_TYPE_PIPELINE, (uint64_t)pipeline);
	return pipeline;
}

VkPipeline new_drawing(VkRenderPass pass, VkFormat format, uint32_t side)
{
	const VkPipelineShaderStageCreateInfo stages[] = {
		new_stage(VK_SHADER_STAGE_VERTEX_BIT, triangle_vert, sizeof(triangle_vert)),
		new_stage(VK_SHADER_STAGE_FRAGMENT_BIT, flat_frag, sizeof(flat_frag)),
	};
	const VkPipelineRenderingCreateInfo rendering = {TYPE(PIPELINE_RENDERING_CREATE_INFO),
							 .colorAttachmentCount = 1, &format};
	const VkGraphicsPipelineCreateInfo info = {
		TYPE(GRAPHICS_PIPELINE_CREATE_INFO),
		pass ? NULL : &rendering,
		.stageCount = LENGTH(stages),
		stages,
		&(VkPipelineVertexInputStateCreateInfo){
			TYPE(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO)},
		&(VkPipelineInputAssemblyStateCreateInfo){
			TYPE(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO),
			.topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
		.pViewportState =
			&(VkPipelineViewportStateCreateInfo){
				TYPE(PIPELINE_VIEWPORT_STATE_CREATE_INFO), .viewportCount = 1,
				&(VkViewport){0, 0, (float)side, (float)side, 0, 1}, 1,
				&(VkRect2D){{0, 0}, {side, side}}},
		&(VkPipelineRasterizationStateCreateInfo){
			TYPE(PIPELINE_RASTERIZATION_STATE_CREATE_INFO), .lineWidth = 1},
		&(VkPipelineMultisampleStateCreateInfo){
			TYPE(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO),
			.rasterizationSamples = VK_SAMPLE_COUNT_1_BIT},
		.pColorBlendState =
			&(VkPipelineColorBlendStateCreateInfo){
				TYPE(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO), .attachmentCount = 1,
				&(VkPipelineColorBlendAttachmentState){.colorWriteMask = 15}},
		.layout = rig.layout,
		pass,
	};
	VkPipeline pipeline;

	MUST(vkCreateGraphicsPipelines(rig.device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
	for (size_t i = 0; i < LENGTH(stages); i++)
		vkDestroyShaderModule(rig.device, stages[i].module, NULL);
	own(VK_OBJECT_TYPE_PIPELINE, (uint64_t)pipeline);
	return pipeline;
}
