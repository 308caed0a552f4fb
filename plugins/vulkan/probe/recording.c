/* Notes a buffer's commands, and puts timestamps around those that are to be timed. */
#include "recording.h"

#include "guest/vec.h"

#include <string.h>

static void recording_empty(struct recording *recording)
{
	vec_each (edge, &recording->edges)
		free(edge->name);
	vec_each (block, &recording->blocks)
		block_release(*block);
	recording->commands.count = recording->edges.count = recording->blocks.count = 0;
	recording->copied_blocks.count = recording->series.count = 0;
	recording->suspends = recording->suspended = recording->sampled = false;
	recording->submits = 0;
}

struct recording *recording_hold(struct recording *recording)
{
	if (recording)
		recording->references++;
	return recording;
}

void recording_release(struct recording *recording)
{
	if (!recording || --recording->references)
		return;
	recording_empty(recording);
	free(recording->commands.at);
	free(recording->edges.at);
	free(recording->blocks.at);
	free(recording->copied_blocks.at);
	free(recording->series.at);
	free(recording);
}

/*
 * Timestamps cannot be added later, so a buffer that may outlast a pause gets them even then. Many
 * programs record a buffer for each submit without saying so; its last recording gives that away.
 */
void recording_begin(struct buffer *buffer, VkCommandBufferUsageFlags usage)
{
	const struct device *device = buffer->device;
	const bool overlapping = usage & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
	struct recording *recording = buffer->recording;

	buffer->once = (usage & VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT) ||
		       (recording && recording->submits == 1 && buffer->begun > 1);
	buffer->begun++;
	if (recording && recording->references == 1) {
		recording_empty(recording);
	} else {
		recording_release(recording);
		recording = buffer->recording = recording_hold(calloc(1, sizeof(*recording)));
	}
	if (recording)
		recording->overlapping = overlapping;
	buffer->readback = buffer->protected || device->grouped
				   ? READBACK_NONE
				   : traits_readback(&device->traits, buffer->family, overlapping);
	buffer->passed_over = buffer->once && !recorder->recording();
	buffer->block = NULL;
	buffer->adjoining = buffer->needs_barrier = false;
	buffer->pass = buffer->unfenced = buffer->kernel = buffer->drawing = 0;
}

static void copy_results(struct buffer *buffer)
{
	const struct block *block = buffer->block;

	if (!block || !block->results || buffer->copied == block->used)
		return;
	buffer->device->next.CmdCopyQueryPoolResults(
		buffer->handle, block->pool, block->first + buffer->copied,
		block->used - buffer->copied, block->buffer, block_offset(block, buffer->copied),
		sizeof(uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
	buffer->copied = block->used;
	buffer->needs_barrier = true;
}

void recording_flush(struct buffer *buffer)
{
	const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
					 VK_ACCESS_TRANSFER_WRITE_BIT,
					 VK_ACCESS_HOST_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT |
						 VK_ACCESS_TRANSFER_WRITE_BIT};

	copy_results(buffer);
	if (buffer->needs_barrier)
		buffer->device->next.CmdPipelineBarrier(
			buffer->handle, VK_PIPELINE_STAGE_TRANSFER_BIT,
			VK_PIPELINE_STAGE_HOST_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1, &barrier,
			0, NULL, 0, NULL);
	buffer->needs_barrier = false;
}

/* Takes over the reference. Returns false if `block` is NULL, or without memory. */
static bool add_block(struct recording *recording, struct block *block)
{
	struct block **place = block ? vec_try_add(&recording->blocks) : NULL;

	if (place)
		*place = block;
	else if (block)
		block_release(block);
	return place != NULL;
}

static bool start_block(struct buffer *buffer)
{
	struct block *block = block_take(buffer->device, buffer->family, buffer->readback);

	if (!add_block(buffer->recording, block)) {
		buffer->readback = READBACK_NONE;
		return false;
	}
	copy_results(buffer);
	buffer->block = block;
	buffer->block_number = (uint32_t)buffer->recording->blocks.count - 1;
	buffer->copied = 0;
	if (block->results)
		block_record_reset(block, buffer->handle);
	return true;
}

/* Once all before it has finished. At an earlier stage, a start would count their time too. */
static void write_timestamp(struct buffer *buffer)
{
	const struct device *device = buffer->device;
	struct block *block = buffer->block;

	device->next.CmdWriteTimestamp(buffer->handle, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
				       block->pool, block->first + block->used++);
	/* On a CPU a copy is cheap, shows a hang's progress, and keeps the timestamp from lagging.
	 */
	if (device->traits.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU)
		copy_results(buffer);
}

/* A timestamp costs a GPU about a microsecond, so commands in a row share theirs. */
static uint32_t start_timer(struct buffer *buffer, bool adjoining)
{
	if (!buffer->block || buffer->block->used + (adjoining ? 1 : 2) > BLOCK_QUERIES) {
		if (!start_block(buffer))
			return NO_TIMER;
		adjoining = false;
	}
	if (!adjoining)
		write_timestamp(buffer);
	return buffer->block_number * BLOCK_QUERIES + buffer->block->used - 1;
}

size_t command_begin(struct buffer *buffer, struct call *call, const struct command *command,
		     bool timeable)
{
	struct recording *recording = buffer ? buffer->recording : NULL;
	struct command *added = recording ? vec_try_add(&recording->commands) : NULL;

	if (!added) {
		recorder->lose("no_memory", 1, 0);
		return 0;
	}

	const bool adjoining = buffer->adjoining;

	buffer->adjoining = false;
	*added = *command;
	added->timer = NO_TIMER;
	added->ticket = (struct ticket){.weight = 1};
	if (timeable && !buffer->passed_over && buffer->readback != READBACK_NONE) {
		if (budget.share)
			added->ticket = sampling_draw(buffer, command);
		if (added->ticket.weight)
			added->timer = start_timer(buffer, adjoining);
	}
	recording->sampled |= !added->ticket.weight;
	call_take_stack(call, added->timer != NO_TIMER);
	added->stack = call->stack;
	added->in_pause = !call->timing;
	return recording->commands.count;
}

void command_end(struct buffer *buffer, size_t number)
{
	if (!number || buffer->recording->commands.at[number - 1].timer == NO_TIMER)
		return;
	write_timestamp(buffer);
	buffer->adjoining = true;
}

void recording_add_edge(struct recording *recording, size_t before, const char *name)
{
	char *copy = name ? strdup(name) : NULL;
	struct label_edge *edge = copy || !name ? vec_try_add(&recording->edges) : NULL;

	if (edge)
		*edge = (struct label_edge){before, copy};
	else
		free(copy);
}

static bool add_copy_of(struct buffer *buffer, const struct block *source)
{
	struct block *block = block_take(buffer->device, buffer->family, READBACK_COPY);

	if (!add_block(buffer->recording, block))
		return false;

	const VkBufferCopy region = {block_offset(source, 0), block_offset(block, 0),
				     source->used * sizeof(uint64_t)};
	const struct block **noted = vec_try_add(&buffer->recording->copied_blocks);

	if (noted)
		*noted = source;
	block->used = source->used;
	buffer->device->next.CmdCopyBuffer(buffer->handle, source->buffer, block->buffer, 1,
					   &region);
	buffer->needs_barrier = true;
	return true;
}

/* Returns false if the timers of `other` cannot be read. */
static bool add_blocks_of(struct buffer *buffer, const struct recording *other)
{
	bool added = !(other->overlapping && other->suspended);

	for (size_t i = 0; added && i < other->blocks.count; i++) {
		struct block *block = other->blocks.at[i];

		if (!other->overlapping)
			block->references++;
		added = other->overlapping ? add_copy_of(buffer, block)
					   : add_block(buffer->recording, block);
	}
	if (other->overlapping && other->blocks.count && !other->suspended)
		recording_flush(buffer);
	return added;
}

void recording_append(struct buffer *buffer, const struct recording *other)
{
	struct recording *recording = buffer->recording;
	const uint32_t first_timer = (uint32_t)recording->blocks.count * BLOCK_QUERIES;
	const bool timed = add_blocks_of(buffer, other);

	buffer->adjoining = false;
	recording->sampled |= other->sampled;
	/* So the specification says of a primary buffer with such a secondary one. */
	recording->overlapping &= other->overlapping;
	vec_each (edge, &other->edges)
		recording_add_edge(recording, recording->commands.count + edge->before, edge->name);
	vec_each (command, &other->commands) {
		struct command *added = vec_try_add(&recording->commands);

		if (!added) {
			recorder->lose("no_memory", 1, 0);
			continue;
		}
		*added = *command;
		added->timer = timed && command->timer != NO_TIMER ? first_timer + command->timer
								   : NO_TIMER;
	}
}
