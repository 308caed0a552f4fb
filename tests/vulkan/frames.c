/*
 * frames HOW: presents 12 frames to the swapchain that card.c pretends to have. The main thread
 * acquires the first image. HOW says what other threads do:
 *
 *   alone      nothing
 *   presented  they present
 *   queued     one submits and presents, and others acquire the later images
 */
#include "rig.h"

#include <pthread.h>
#include <string.h>

#define FRAMES 12
#define FIND(name) ((PFN_##name)vkGetDeviceProcAddr(rig.device, #name))

static void *acquire(void *unused)
{
	uint32_t image;

	MUST(FIND(vkAcquireNextImageKHR)(rig.device, VK_NULL_HANDLE, UINT64_MAX, VK_NULL_HANDLE,
					 VK_NULL_HANDLE, &image));
	return NULL;
}

static void *present(void *unused)
{
	const VkPresentInfoKHR info = {TYPE(PRESENT_INFO_KHR), .swapchainCount = 1};

	MUST(FIND(vkQueuePresentKHR)(rig.queues->handle, &info));
	return NULL;
}

static void call(void *(*function)(void *), void *argument, bool on_another_thread)
{
	pthread_t thread;

	if (!on_another_thread)
		function(argument);
	else if (pthread_create(&thread, NULL, function, argument) || pthread_join(thread, NULL))
		abort();
}

static void *draw(void *how)
{
	for (int i = 0; i < FRAMES; i++) {
		VkCommandBuffer commands = begin(rig.queues, ONCE);

		if (i)
			call(acquire, NULL, strcmp(how, "queued") == 0);
		stir(commands, rig.stir, 1, 1);
		run(rig.queues, commands);
		call(present, NULL, strcmp(how, "presented") == 0);
	}
	return NULL;
}

void frames(char **arguments)
{
	acquire(NULL);
	call(draw, arguments[0], strcmp(arguments[0], "queued") == 0);
}
