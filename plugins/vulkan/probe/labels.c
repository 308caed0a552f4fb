/* Turns the labels of VK_EXT_debug_utils into the recorder's ranges. */
#include "labels.h"

#include "guest/vec.h"

#include <string.h>

/* A program that never ends its labels must not make each submit slower than the last. */
#define MOST_OPEN 64

/* A range belongs to its thread, and another may end the label. So the owner pops and frees it. */
struct queue_label {
	struct queue_label *outer_in_queue, *outer_in_thread;
	_Atomic bool ended;
};

static THREAD_LOCAL struct queue_label *innermost;

static const char *name_of(const VkDebugUtilsLabelEXT *label)
{
	return label->pLabelName && *label->pLabelName ? label->pLabelName : "(unnamed)";
}

static void push(const char *name)
{
	static _Atomic uint32_t label;

	if (!label)
		label = recorder->label(BACKEND, GPUPROF_CATEGORY_HOST, "(unnamed)");
	recorder->range_push_named(label, name);
}

static void pop_ended(void)
{
	uint32_t inner = 0;

	for (struct queue_label **place = &innermost; *place;) {
		struct queue_label *label = *place;

		if (label->ended) {
			recorder->range_pop_outer(inner);
			*place = label->outer_in_thread;
			free(label);
		} else {
			inner++;
			place = &label->outer_in_thread;
		}
	}
}

static void end_queue_label(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	if (queue->label_depth && queue->label_depth-- <= MOST_OPEN && queue->label) {
		struct queue_label *label = queue->label;

		queue->label = label->outer_in_queue;
		label->ended = true;
	}
	pthread_mutex_unlock(&queue->lock);
	pop_ended();
}

static void begin_queue_label(struct queue *queue, const char *name)
{
	pop_ended();
	pthread_mutex_lock(&queue->lock);

	struct queue_label *label =
		++queue->label_depth <= MOST_OPEN ? malloc(sizeof(*label)) : NULL;

	if (label) {
		*label = (struct queue_label){queue->label, innermost};
		queue->label = innermost = label;
		push(name);
	}
	pthread_mutex_unlock(&queue->lock);
}

static void queue_begin(VkQueue handle, const VkDebugUtilsLabelEXT *info)
{
	struct queue *queue = queue_of(handle);

	if (queue)
		begin_queue_label(queue, name_of(info));
	device_of(handle)->next.QueueBeginDebugUtilsLabelEXT(handle, info);
}

static void queue_end(VkQueue handle)
{
	struct queue *queue = queue_of(handle);

	device_of(handle)->next.QueueEndDebugUtilsLabelEXT(handle);
	if (queue)
		end_queue_label(queue);
}

static void add_edge(VkCommandBuffer handle, const char *name)
{
	const struct buffer *buffer = buffer_of(handle);

	if (buffer && buffer->recording)
		recording_add_edge(buffer->recording, buffer->recording->commands.count, name);
}

static void buffer_begin(VkCommandBuffer handle, const VkDebugUtilsLabelEXT *info)
{
	add_edge(handle, name_of(info));
	device_of(handle)->next.CmdBeginDebugUtilsLabelEXT(handle, info);
}

static void buffer_end(VkCommandBuffer handle)
{
	add_edge(handle, NULL);
	device_of(handle)->next.CmdEndDebugUtilsLabelEXT(handle);
}

static void pop_to(struct label_replay *replay, size_t depth)
{
	for (; replay->open > depth; replay->open--)
		recorder->range_pop();
	if (replay->around_all != SIZE_MAX)
		replay->around_all = MIN(replay->around_all, replay->open);
}

struct label_replay labels_begin_submit(struct queue *queue)
{
	pop_ended();
	vec_each (name, &queue->buffer_labels)
		push(*name);
	return (struct label_replay){queue, queue->buffer_labels.count, SIZE_MAX};
}

static void take_edge(struct label_replay *replay, const struct label_edge *edge)
{
	struct queue *queue = replay->queue;

	if (!edge->name) {
		if (queue->labels_dropped)
			queue->labels_dropped--;
		else if (queue->buffer_labels.count)
			free(queue->buffer_labels.at[--queue->buffer_labels.count]);
		return;
	}
	pop_to(replay, queue->buffer_labels.count);

	char *name = replay->open < MOST_OPEN && !queue->labels_dropped ? strdup(edge->name) : NULL;
	char **place = name ? vec_try_add(&queue->buffer_labels) : NULL;

	if (!place) {
		free(name);
		queue->labels_dropped++;
		return;
	}
	*place = name;
	push(name);
	replay->open++;
}

void labels_replay(struct label_replay *replay, const struct recording *recording,
		   struct execution *execution)
{
	size_t number = 0;

	for (size_t edge = 0; edge <= recording->edges.count; edge++) {
		const bool last = edge == recording->edges.count;
		const size_t until =
			last ? recording->commands.count
			     : MIN(recording->edges.at[edge].before, recording->commands.count);

		if (execution && number < until) {
			pop_to(replay, replay->queue->buffer_labels.count);
			replay->around_all = MIN(replay->around_all, replay->open);
			for (const uint64_t range = recorder->current_range(); number < until;)
				execution->each[number++].range = range;
		}
		if (!last)
			take_edge(replay, &recording->edges.at[edge]);
	}
}

void labels_before_call(struct label_replay *replay)
{
	pop_to(replay, replay->around_all);
}

void labels_after_call(struct label_replay *replay)
{
	pop_to(replay, 0);
}

void labels_free(struct queue *queue)
{
	while (queue->label_depth)
		end_queue_label(queue);
	vec_each (name, &queue->buffer_labels)
		free(*name);
	free(queue->buffer_labels.at);
}

const struct functions label_hooks = {
	.QueueBeginDebugUtilsLabelEXT = queue_begin,
	.QueueEndDebugUtilsLabelEXT = queue_end,
	.CmdBeginDebugUtilsLabelEXT = buffer_begin,
	.CmdEndDebugUtilsLabelEXT = buffer_end,
};
