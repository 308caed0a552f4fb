/*
 * Calls that wait, poll or present. Commands are collected after each, outside its span, so that
 * they are safe before the program can learn that they have finished.
 */
#include "collect.h"
#include "frames.h"

/* A poll gets no span: a program that spins makes millions. The arguments start with `handle`. */
#define WAIT(name, blocks, handle, ...) \
	struct device *device = device_of(handle); \
	struct call call = {.timing = false}; \
\
	if (blocks) \
		call_begin(&call, CALL_##name); \
\
	const VkResult result = call_end(&call, device->next.name(handle, __VA_ARGS__)); \
\
	return result == VK_NOT_READY || result == VK_TIMEOUT ? result \
							      : collect_finished(device, result)

static VkResult wait_for_fences(VkDevice handle, uint32_t count, const VkFence *fences,
				VkBool32 all, uint64_t timeout)
{
	WAIT(WaitForFences, timeout, handle, count, fences, all, timeout);
}

static VkResult wait_semaphores(VkDevice handle, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
	WAIT(WaitSemaphores, timeout, handle, info, timeout);
}

static VkResult wait_semaphores_khr(VkDevice handle, const VkSemaphoreWaitInfo *info,
				    uint64_t timeout)
{
	WAIT(WaitSemaphoresKHR, timeout, handle, info, timeout);
}

static VkResult get_results(VkDevice handle, VkQueryPool pool, uint32_t first, uint32_t count,
			    size_t size, void *data, VkDeviceSize stride, VkQueryResultFlags flags)
{
	WAIT(GetQueryPoolResults, flags & VK_QUERY_RESULT_WAIT_BIT, handle, pool, first, count,
	     size, data, stride, flags);
}

static VkResult get_fence_status(VkDevice handle, VkFence fence)
{
	WAIT(GetFenceStatus, false, handle, fence);
}

static VkResult get_counter(VkDevice handle, VkSemaphore semaphore, uint64_t *value)
{
	WAIT(GetSemaphoreCounterValue, false, handle, semaphore, value);
}

static VkResult get_counter_khr(VkDevice handle, VkSemaphore semaphore, uint64_t *value)
{
	WAIT(GetSemaphoreCounterValueKHR, false, handle, semaphore, value);
}

static VkResult bind_sparse(VkQueue handle, uint32_t count, const VkBindSparseInfo *infos,
			    VkFence fence)
{
	WAIT(QueueBindSparse, true, handle, count, infos, fence);
}

static VkResult timed_present(VkQueue handle, const VkPresentInfoKHR *info)
{
	WAIT(QueuePresentKHR, true, handle, info);
}

static VkResult present(VkQueue handle, const VkPresentInfoKHR *info)
{
	const VkResult result = timed_present(handle, info);

	frame_after_present(info->swapchainCount);
	return result;
}

static VkResult timed_acquire(VkDevice handle, VkSwapchainKHR swapchain, uint64_t timeout,
			      VkSemaphore semaphore, VkFence fence, uint32_t *index)
{
	WAIT(AcquireNextImageKHR, timeout, handle, swapchain, timeout, semaphore, fence, index);
}

static VkResult acquire(VkDevice handle, VkSwapchainKHR swapchain, uint64_t timeout,
			VkSemaphore semaphore, VkFence fence, uint32_t *index)
{
	frame_before_acquire();
	return frame_after_acquire(
		timed_acquire(handle, swapchain, timeout, semaphore, fence, index));
}

static VkResult timed_acquire2(VkDevice handle, const VkAcquireNextImageInfoKHR *info,
			       uint32_t *index)
{
	WAIT(AcquireNextImage2KHR, info->timeout, handle, info, index);
}

static VkResult acquire2(VkDevice handle, const VkAcquireNextImageInfoKHR *info, uint32_t *index)
{
	frame_before_acquire();
	return frame_after_acquire(timed_acquire2(handle, info, index));
}

static VkResult wait_for_present(VkDevice handle, VkSwapchainKHR swapchain, uint64_t id,
				 uint64_t timeout)
{
	WAIT(WaitForPresentKHR, timeout, handle, swapchain, id, timeout);
}

static VkResult queue_wait_idle(VkQueue handle)
{
	struct device *device = device_of(handle);
	struct queue *queue = queue_of(handle);
	const int64_t start_ns = clock_ns();
	struct call call;

	call_begin(&call, CALL_QueueWaitIdle);

	const VkResult result = call_end(&call, device->next.QueueWaitIdle(handle));

	if (result != VK_SUCCESS || !queue)
		return collect_finished(device, result);
	collect_idle(device, queue, start_ns);
	return result;
}

static VkResult device_wait_idle(VkDevice handle)
{
	struct device *device = device_of(handle);
	const int64_t start_ns = clock_ns();
	struct call call;

	call_begin(&call, CALL_DeviceWaitIdle);

	const VkResult result = call_end(&call, device->next.DeviceWaitIdle(handle));

	if (result != VK_SUCCESS)
		return collect_finished(device, result);
	collect_idle(device, NULL, start_ns);
	return result;
}

const struct functions wait_hooks = {
	.WaitForFences = wait_for_fences,
	.WaitSemaphores = wait_semaphores,
	.WaitSemaphoresKHR = wait_semaphores_khr,
	.GetQueryPoolResults = get_results,
	.GetFenceStatus = get_fence_status,
	.GetSemaphoreCounterValue = get_counter,
	.GetSemaphoreCounterValueKHR = get_counter_khr,
	.QueueBindSparse = bind_sparse,
	.QueuePresentKHR = present,
	.AcquireNextImageKHR = acquire,
	.AcquireNextImage2KHR = acquire2,
	.WaitForPresentKHR = wait_for_present,
	.QueueWaitIdle = queue_wait_idle,
	.DeviceWaitIdle = device_wait_idle,
};
