/*
 * Makes a range of each frame. Only its own thread can end a range, and only that thread's submits
 * belong to it. So a frame is held by a thread that submits and also acquires or presents. A thread
 * that only acquires, as in a renderer with a thread for its queue, holds none.
 */
#include "frames.h"

/* Counts of images. */
static _Atomic uint64_t acquired, presented;
static _Atomic uint64_t framed; /* 1 plus `presented`, when the latest frame began */

static THREAD_LOCAL struct {
	uint64_t range; /* 0 if none is open */
	uint64_t presented; /* when it began */
	uint64_t acquired; /* after this thread's latest acquire */
	bool presents, holds; /* it has presented an image, and has held a frame */
} frame;

/* Only outside the program's own ranges, whose ends would otherwise be taken for the frame's. */
static void begin_frame(void)
{
	if (frame.range || !recorder->recording() || recorder->current_range())
		return;
	recorder->range_push(recorder->label(BACKEND, GPUPROF_CATEGORY_HOST, "frame"));
	frame.range = recorder->current_range();
	frame.presented = presented;
	frame.holds = true;
	framed = frame.presented + 1;
}

/* Another thread may have presented it, and a range of the program's may keep it open for now. */
static void end_frame_if_presented(void)
{
	if (!frame.range || frame.presented == presented ||
	    recorder->current_range() != frame.range)
		return;
	recorder->range_pop();
	frame.range = 0;
}

void frame_before_acquire(void)
{
	end_frame_if_presented();
	if (frame.holds)
		begin_frame();
}

VkResult frame_after_acquire(VkResult result)
{
	if (result == VK_SUCCESS || result == VK_SUBOPTIMAL_KHR)
		frame.acquired = ++acquired;
	return result;
}

void frame_before_submit(void)
{
	if (acquired > presented && framed != presented + 1 &&
	    (frame.presents || frame.acquired == acquired))
		begin_frame();
}

void frame_after_present(uint32_t images)
{
	presented += images;
	frame.presents = true;
	end_frame_if_presented();
}
