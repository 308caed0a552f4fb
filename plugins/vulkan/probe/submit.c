/* Submits. The program's batches go down as they are, unless a buffer in them needs a courier. */
#include "couriers.h"
#include "frames.h"
#include "labels.h"

#include <errno.h>
#include <string.h>

struct submit {
	struct queue *queue;
	bool recording;
	bool timed; /* some command of it is */
	struct label_replay labels;
	struct execution *executions, **end;
	struct courier *courier;
	void *batches; /* a changed copy of the program's, followed by their lists of buffers */
	struct call call;
	uint64_t correlation;
	int64_t start_ns;
	int saved_errno;
};

/* A courier's buffers around one of the program's. Either may be NULL. */
struct escort {
	VkCommandBuffer before, after;
};

static struct recording *recording_of(VkCommandBuffer handle)
{
	const struct buffer *buffer = buffer_of(handle);

	return buffer ? buffer->recording : NULL;
}

static bool needs_courier(const struct recording *recording)
{
	return recording && recording->overlapping && recording->blocks.count;
}

static void submit_begin(struct submit *submit, struct queue *queue)
{
	*submit = (struct submit){queue, recorder->recording(), .end = &submit->executions,
				  .saved_errno = errno};
	frame_before_submit();
	pthread_mutex_lock(&queue->lock);
	submit->labels = labels_begin_submit(queue);
}

static struct execution *add_execution(struct submit *submit, struct recording *recording)
{
	struct execution *execution = calloc(
		1, sizeof(*execution) + recording->commands.count * sizeof(execution->each[0]));

	if (!execution) {
		recorder->lose("no_memory", recording->commands.count, 0);
		return NULL;
	}
	execution->recording = recording_hold(recording);
	execution->serial = submit->queue->submitted;
	*submit->end = execution;
	submit->end = &execution->next;
	return execution;
}

static bool have_courier(struct submit *submit)
{
	if (!submit->courier)
		submit->courier = courier_take(submit->queue);
	return submit->courier != NULL;
}

/* Returns the courier's buffer, or NULL if the execution has to go untimed. */
static VkCommandBuffer follow(struct submit *submit, struct execution *execution)
{
	const struct buffer *buffer =
		have_courier(submit)
			? courier_follow(submit->courier, submit->queue, execution->recording)
			: NULL;

	if (!buffer)
		return NULL;
	execution->original = execution->recording;
	execution->recording = recording_hold(buffer->recording);
	collect_make_way(submit->queue, execution->recording, execution->serial);
	return buffer->handle;
}

/* Nothing is put around the buffer unless there is `room`. */
static struct escort submit_add(struct submit *submit, VkCommandBuffer handle, bool room)
{
	struct recording *recording = recording_of(handle);
	struct queue *queue = submit->queue;
	struct escort escort = {NULL, NULL};

	if (!recording)
		return escort;
	queue->submitted++;
	sampling_note_run(recording);
	if (recording->submits < 2)
		recording->submits++;

	struct execution *execution = submit->recording && recording->commands.count
					      ? add_execution(submit, recording)
					      : NULL;

	submit->timed |= recording->blocks.count > 0;
	labels_replay(&submit->labels, recording, execution);
	if (!needs_courier(recording)) {
		if (recording->blocks.count)
			collect_make_way(queue, recording, queue->submitted);
		return escort;
	}
	if (room && queue->device->traits.validated && !recording->suspends && have_courier(submit))
		escort.before = courier_lead(submit->courier, queue, recording);
	if (room && execution && !recording->suspended)
		escort.after = follow(submit, execution);
	if (execution)
		execution->untimed = !escort.after;
	return escort;
}

/* Returns the fence to pass down. */
static VkFence submit_call(struct submit *submit, enum call_number number, VkFence fence)
{
	labels_before_call(&submit->labels);
	call_begin_for(&submit->call, number, submit->timed);
	submit->correlation = submit->call.timing ? recorder->current_call() : 0;
	submit->start_ns = submit->executions ? clock_ns() : 0;
	errno = submit->saved_errno;
	return fence || !submit->courier ? fence : submit->courier->fence;
}

/* If the program has a fence of its own, the courier's needs a submit to itself. */
static VkResult submit_end(struct submit *submit, VkFence fence, VkResult result)
{
	struct queue *queue = submit->queue;
	const int saved = errno;

	call_end(&submit->call, result);
	labels_after_call(&submit->labels);
	if (submit->courier && result == VK_SUCCESS) {
		if (fence)
			queue->device->next.QueueSubmit(queue->handle, 0, NULL,
							submit->courier->fence);
		submit->courier->in_flight = true;
	}
	for (struct execution *execution = submit->executions, *next; execution; execution = next) {
		next = execution->next;
		execution->correlation = submit->correlation;
		execution->stack = submit->call.stack;
		execution->submit_ns = submit->start_ns;
		if (result != VK_SUCCESS)
			execution_free(execution);
	}
	if (result == VK_SUCCESS)
		collect_submitted(queue, submit->executions);
	else
		collect_finished(queue->device, result);
	pthread_mutex_unlock(&queue->lock);
	free(submit->batches);
	errno = saved;
	return result;
}

/* Copies the batches, and returns room after them for three times their `buffers`, or NULL. */
static void *copy_batches(struct submit *submit, const void *batches, size_t size, size_t buffers)
{
	submit->batches = submit->recording || submit->queue->device->traits.validated
				  ? malloc(size + 3 * buffers)
				  : NULL;
	return submit->batches ? (char *)memcpy(submit->batches, batches, size) + size : NULL;
}

static const VkSubmitInfo *add_batches(struct submit *submit, uint32_t count,
				       const VkSubmitInfo *batches)
{
	size_t total = 0;
	bool changes = false;

	for (uint32_t b = 0; b < count; b++) {
		for (uint32_t i = 0; i < batches[b].commandBufferCount; i++, total++)
			changes |= needs_courier(recording_of(batches[b].pCommandBuffers[i]));
	}

	VkCommandBuffer *list = changes ? copy_batches(submit, batches, count * sizeof(*batches),
						       total * sizeof(VkCommandBuffer))
					: NULL;
	VkSubmitInfo *changed = submit->batches;

	for (uint32_t b = 0; b < count; b++) {
		/* That structure has a mask for each buffer. */
		const bool room = list && !chain_find(batches[b].pNext,
						      VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO);
		const VkCommandBuffer *first = list;

		for (uint32_t i = 0; i < batches[b].commandBufferCount; i++) {
			const struct escort escort =
				submit_add(submit, batches[b].pCommandBuffers[i], room);

			if (!room)
				continue;
			if (escort.before)
				*list++ = escort.before;
			*list++ = batches[b].pCommandBuffers[i];
			if (escort.after)
				*list++ = escort.after;
		}
		if (room) {
			changed[b].pCommandBuffers = first;
			changed[b].commandBufferCount = (uint32_t)(list - first);
		}
	}
	return changed ? changed : batches;
}

static const VkSubmitInfo2 *add_batches2(struct submit *submit, uint32_t count,
					 const VkSubmitInfo2 *batches)
{
	size_t total = 0;
	bool changes = false;

	for (uint32_t b = 0; b < count; b++) {
		for (uint32_t i = 0; i < batches[b].commandBufferInfoCount; i++, total++)
			changes |= needs_courier(
				recording_of(batches[b].pCommandBufferInfos[i].commandBuffer));
	}

	VkCommandBufferSubmitInfo *list =
		changes ? copy_batches(submit, batches, count * sizeof(*batches),
				       total * sizeof(*list))
			: NULL;
	VkSubmitInfo2 *changed = submit->batches;

	for (uint32_t b = 0; b < count; b++) {
		const VkCommandBufferSubmitInfo *first = list;

		for (uint32_t i = 0; i < batches[b].commandBufferInfoCount; i++) {
			const VkCommandBufferSubmitInfo *info = &batches[b].pCommandBufferInfos[i];
			const struct escort escort = submit_add(submit, info->commandBuffer, list);

			if (!list)
				continue;
			if (escort.before)
				*list++ = (VkCommandBufferSubmitInfo){info->sType, NULL,
								      escort.before};
			*list++ = *info;
			if (escort.after)
				*list++ = (VkCommandBufferSubmitInfo){info->sType, NULL,
								      escort.after};
		}
		if (list) {
			changed[b].pCommandBufferInfos = first;
			changed[b].commandBufferInfoCount = (uint32_t)(list - first);
		}
	}
	return changed ? changed : batches;
}

#define SUBMIT(function, name, Batch, add) \
	static VkResult function(VkQueue handle, uint32_t count, const Batch *batches, \
				 VkFence fence) \
	{ \
		struct queue *queue = queue_of(handle); \
		struct submit submit; \
\
		if (!queue) \
			return device_of(handle)->next.name(handle, count, batches, fence); \
		submit_begin(&submit, queue); \
		batches = add(&submit, count, batches); \
\
		VkFence signalled = submit_call(&submit, CALL_##name, fence); \
\
		return submit_end(&submit, fence, \
				  queue->device->next.name(handle, count, batches, signalled)); \
	}
SUBMIT(queue_submit, QueueSubmit, VkSubmitInfo, add_batches)
SUBMIT(queue_submit2, QueueSubmit2, VkSubmitInfo2, add_batches2)
SUBMIT(queue_submit2_khr, QueueSubmit2KHR, VkSubmitInfo2, add_batches2)

const struct functions submit_hooks = {
	.QueueSubmit = queue_submit,
	.QueueSubmit2 = queue_submit2,
	.QueueSubmit2KHR = queue_submit2_khr,
};
