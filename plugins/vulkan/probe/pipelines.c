/* Times the builds of pipelines, and gives pipelines and render passes their names. */
#include "guest/hash.h"
#include "objects.h"

#include <stdio.h>

#define NAME_SIZE 512

/* A stage of a pipeline. */
struct stage {
	struct shader shader;
	const char *debug_name; /* of its module, or NULL */
	uint64_t hash; /* of its code, entry point and constants */
};

static VkResult create_module(VkDevice handle, const VkShaderModuleCreateInfo *info,
			      const VkAllocationCallbacks *allocator, VkShaderModule *module)
{
	struct device *device = device_of(handle);
	struct call call;

	call_begin(&call, CALL_CreateShaderModule);

	const VkResult result =
		call_end(&call, device->next.CreateShaderModule(handle, info, allocator, module));
	struct object *object =
		result == VK_SUCCESS ? OBJECT_ADD(device, SHADER_MODULE, *module) : NULL;

	if (object)
		object->shader = shader_read(info->pCode, info->codeSize);
	return result;
}

static struct stage read_stage(struct device *device, const VkPipelineShaderStageCreateInfo *info)
{
	const struct object *module = OBJECT_FIND(device, SHADER_MODULE, info->module);
	const VkShaderModuleCreateInfo *code =
		chain_find(info->pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
	const VkDebugUtilsObjectNameInfoEXT *name =
		chain_find(info->pNext, VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT);
	const VkSpecializationInfo *constants = info->pSpecializationInfo;
	struct stage stage = {
		module ? module->shader
		       : shader_read(code ? code->pCode : NULL, code ? code->codeSize : 0),
		module ? module->name
		: name ? name->pObjectName
		       : NULL,
	};

	stage.hash = hash_stable(stage.shader.hash, info->pName, strlen(info->pName));
	/* Not the whole of the data, whose padding may differ from run to run. */
	for (uint32_t i = 0; constants && i < constants->mapEntryCount; i++) {
		const VkSpecializationMapEntry *entry = &constants->pMapEntries[i];

		stage.hash = hash_stable(stage.hash, &entry->constantID, sizeof(entry->constantID));
		stage.hash = hash_stable(stage.hash, (const char *)constants->pData + entry->offset,
					 entry->size);
	}
	return stage;
}

/* A pipeline that draws lends its name to render passes. */
static void set_label(struct object *object, const char *name)
{
	char longer[NAME_SIZE + 16];

	if (object->type == VK_OBJECT_TYPE_PIPELINE && object->pipeline.draws) {
		snprintf(longer, sizeof(longer), "render pass: %s", name);
		name = longer;
	}
	object->label = recorder->label(BACKEND, GPUPROF_CATEGORY_KERNEL, name);
}

/* Some libraries give all their modules one name, such as "fragment". The first code keeps it. */
static bool owns_its_name(const struct stage *stage)
{
	static struct handles owners;
	const void *key =
		(const void *)(uintptr_t)(hash_stable(HASH_STABLE_START, stage->debug_name,
						      strlen(stage->debug_name)) |
					  1);
	const uintptr_t code = (uintptr_t)stage->shader.hash | 1;

	if (!handles_get(&owners, key))
		handles_set(&owners, key, code);
	return handles_get(&owners, key) == code;
}

static void write_name(char name[NAME_SIZE], const struct stage *stage, const char *entry)
{
	const bool is_main = strcmp(entry, "main") == 0;
	const bool named = stage->debug_name && *stage->debug_name;
	char hash[8] = "";

	if (!named || !owns_its_name(stage))
		snprintf(hash, sizeof(hash), "#%06x",
			 (uint32_t)(stage->hash ^ stage->hash >> 24 ^ stage->hash >> 48) &
				 0xffffff);
	if (named)
		snprintf(name, NAME_SIZE, "%s%s%s%s", stage->debug_name, is_main ? "" : ": ",
			 is_main ? "" : entry, hash);
	else
		snprintf(name, NAME_SIZE, "%s%s",
			 is_main && *stage->shader.file ? stage->shader.file : entry, hash);
}

/* Returns the stage's hash. */
static uint64_t add_pipeline(struct device *device, VkPipeline handle,
			     const VkPipelineShaderStageCreateInfo *info)
{
	const struct stage stage = read_stage(device, info);
	struct object *object = OBJECT_ADD(device, PIPELINE, handle);
	char name[NAME_SIZE];

	if (!object)
		return stage.hash;
	write_name(name, &stage, info->pName);
	object->pipeline.draws = info->stage != VK_SHADER_STAGE_COMPUTE_BIT;
	shader_block(&stage.shader, info->pSpecializationInfo, object->pipeline.block);
	set_label(object, name);
	return stage.hash;
}

static VkResult create_compute(VkDevice handle, VkPipelineCache cache, uint32_t count,
			       const VkComputePipelineCreateInfo *infos,
			       const VkAllocationCallbacks *allocator, VkPipeline *pipelines)
{
	struct device *device = device_of(handle);
	uint64_t hash = hash_stable(HASH_STABLE_START, &device->id, sizeof(device->id));
	struct call call;

	call_begin(&call, CALL_CreateComputePipelines);

	const VkResult result = device->next.CreateComputePipelines(handle, cache, count, infos,
								    allocator, pipelines);

	for (uint32_t i = 0; result >= 0 && i < count; i++) {
		const uint64_t stage =
			pipelines[i] ? add_pipeline(device, pipelines[i], &infos[i].stage) : 0;

		hash = hash_stable(hash, &stage, sizeof(stage));
	}

	/* Short enough for every JSON reader. */
	const struct gpuprof_entry_attribute program = {recorder->text("program"),
							GPUPROF_ATTRIBUTE_UINT, hash >> 11};

	return call_end_with(&call, result,
			     (struct gpuprof_entry){.attributes = &program, .attribute_count = 1});
}

/* Its fragment shader, or else its first. A library, or what is linked from some, has none. */
static const VkPipelineShaderStageCreateInfo *main_stage(const VkGraphicsPipelineCreateInfo *info)
{
	if (!info->stageCount || (info->flags & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR) ||
	    chain_find(info->pNext, VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT) ||
	    chain_find(info->pNext, VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR))
		return NULL;
	for (uint32_t i = 0; i < info->stageCount; i++) {
		if (info->pStages[i].stage == VK_SHADER_STAGE_FRAGMENT_BIT)
			return &info->pStages[i];
	}
	return info->pStages;
}

static VkResult create_graphics(VkDevice handle, VkPipelineCache cache, uint32_t count,
				const VkGraphicsPipelineCreateInfo *infos,
				const VkAllocationCallbacks *allocator, VkPipeline *pipelines)
{
	struct device *device = device_of(handle);
	struct call call;

	call_begin(&call, CALL_CreateGraphicsPipelines);

	const VkResult result =
		call_end(&call, device->next.CreateGraphicsPipelines(handle, cache, count, infos,
								     allocator, pipelines));

	for (uint32_t i = 0; result >= 0 && i < count; i++) {
		const VkPipelineShaderStageCreateInfo *stage = main_stage(&infos[i]);
		struct object *nameless =
			pipelines[i] && !stage ? OBJECT_ADD(device, PIPELINE, pipelines[i]) : NULL;

		if (nameless)
			nameless->pipeline.draws = true;
		else if (pipelines[i] && stage)
			add_pipeline(device, pipelines[i], stage);
	}
	return result;
}

static VkResult create_ray_tracing(VkDevice handle, VkDeferredOperationKHR deferred,
				   VkPipelineCache cache, uint32_t count,
				   const VkRayTracingPipelineCreateInfoKHR *infos,
				   const VkAllocationCallbacks *allocator, VkPipeline *pipelines)
{
	struct call call;

	call_begin(&call, CALL_CreateRayTracingPipelinesKHR);
	return call_end(&call,
			device_of(handle)->next.CreateRayTracingPipelinesKHR(
				handle, deferred, cache, count, infos, allocator, pipelines));
}

static VkResult set_name(VkDevice handle, const VkDebugUtilsObjectNameInfoEXT *info)
{
	struct device *device = device_of(handle);
	const VkObjectType type = info->objectType;
	struct object *object = NULL;

	if (info->pObjectName && *info->pObjectName)
		object = type == VK_OBJECT_TYPE_RENDER_PASS
				 ? object_add(device, type, info->objectHandle)
				 : object_find(device, type, info->objectHandle);
	if (object && type == VK_OBJECT_TYPE_SHADER_MODULE) {
		free(object->name);
		object->name = strdup(info->pObjectName);
	} else if (object &&
		   (type == VK_OBJECT_TYPE_PIPELINE || type == VK_OBJECT_TYPE_RENDER_PASS)) {
		set_label(object, info->pObjectName);
	}
	return device->next.SetDebugUtilsObjectNameEXT(handle, info);
}

DESTRUCTOR(destroy_module, ShaderModule, SHADER_MODULE)
DESTRUCTOR(destroy_pipeline, Pipeline, PIPELINE)
DESTRUCTOR(destroy_render_pass, RenderPass, RENDER_PASS)

const struct functions pipeline_hooks = {
	.CreateShaderModule = create_module,
	.CreateComputePipelines = create_compute,
	.CreateGraphicsPipelines = create_graphics,
	.CreateRayTracingPipelinesKHR = create_ray_tracing,
	.SetDebugUtilsObjectNameEXT = set_name,
	.DestroyShaderModule = destroy_module,
	.DestroyPipeline = destroy_pipeline,
	.DestroyRenderPass = destroy_render_pass,
};
