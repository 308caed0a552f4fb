/* Sweeps each queue's executions in order, and writes the commands whose timestamps have come. */
#include "collect.h"

#include <errno.h>
#include <gpuprof/vocabulary.h>

/* The watcher calibrates while there is work. A sweep does so only after the device has idled. */
#define WATCHER_CALIBRATES_NS (50 * NS_PER_MS)
#define SWEEP_CALIBRATES_NS NS_PER_S

/* Executions up to this serial number, or submitted before this time, are known to have ended. */
struct certainty {
	uint64_t serial;
	int64_t submit_ns;
};

struct sweep {
	struct certainty certainty;
	bool watching;
	/* The block that was read last, and when. */
	const struct block *block;
	uint64_t ticks[BLOCK_QUERIES];
	int64_t read_ns;
};

static struct {
	uint32_t grid[3], block[3], host_memory, pinned;
} texts;

static void make_texts(void)
{
	static const char *const grid[] = {GPUPROF_LAUNCH_GRID "x", GPUPROF_LAUNCH_GRID "y",
					   GPUPROF_LAUNCH_GRID "z"};
	static const char *const block[] = {GPUPROF_LAUNCH_BLOCK "x", GPUPROF_LAUNCH_BLOCK "y",
					    GPUPROF_LAUNCH_BLOCK "z"};

	for (size_t i = 0; i < LENGTH(grid); i++) {
		texts.grid[i] = recorder->text(grid[i]);
		texts.block[i] = recorder->text(block[i]);
	}
	texts.host_memory = recorder->text(GPUPROF_TRANSFER_HOST_MEMORY);
	texts.pinned = recorder->text("pinned");
}

/* Dimensions of 1 at the end are left out. */
static uint32_t add_sizes(struct gpuprof_entry_attribute *attributes, const uint32_t keys[3],
			  const uint32_t sizes[3])
{
	if (!(sizes[0] && sizes[1] && sizes[2]))
		return 0;

	const uint32_t count = sizes[2] > 1 ? 3 : sizes[1] > 1 ? 2 : 1;

	for (size_t i = 0; i < count; i++)
		attributes[i] =
			(struct gpuprof_entry_attribute){keys[i], GPUPROF_ATTRIBUTE_UINT, sizes[i]};
	return count;
}

/* As a command that has no time. */
static struct gpuprof_entry entry_of(const struct queue *queue, const struct execution *execution,
				     size_t number, uint16_t flags)
{
	const struct command *command = &execution->recording->commands.at[number];

	return (struct gpuprof_entry){
		.size = sizeof(struct gpuprof_entry),
		.kind = GPUPROF_SPAN,
		.flags = flags,
		.label = command->label,
		.track = queue->track,
		.range = execution->each[number].range,
		.stack = command->in_pause ? execution->stack : command->stack,
		.bytes = command->bytes,
		.correlation = execution->correlation,
		.start_ns = execution->submit_ns,
	};
}

static void write_entry(const struct execution *execution, size_t number,
			struct gpuprof_entry *entry)
{
	const struct command *command = &execution->recording->commands.at[number];
	struct gpuprof_entry_attribute attributes[7];
	uint32_t count = add_sizes(attributes, texts.grid, command->grid);

	count += add_sizes(attributes + count, texts.block, command->block);
	if (command->pinned)
		attributes[count++] = (struct gpuprof_entry_attribute){
			texts.host_memory, GPUPROF_ATTRIBUTE_TEXT, texts.pinned};
	entry->attributes = attributes;
	entry->attribute_count = count;
	recorder->withdraw_command(execution->each[number].announcement);
	recorder->write(entry);
	entry->attributes = NULL;
}

static bool has_timer(const struct execution *execution, size_t number)
{
	return !execution->untimed && execution->recording->commands.at[number].timer != NO_TIMER;
}

/* `ticks` are its two timestamps, or 0 for each that never came. */
static void write_finished(struct queue *queue, const struct execution *execution,
			   const uint64_t ticks[2], int64_t now_ns)
{
	const struct command *command = &execution->recording->commands.at[execution->done];
	const struct ticket ticket = command->ticket;
	struct gpuprof_entry entry = entry_of(queue, execution, execution->done, GPUPROF_UNTIMED);
	const bool ended = ticks[0] && ticks[1];
	struct interval interval = {0, 0};

	if (ended && !(execution->original && execution->original->contested) &&
	    clocks_place(queue, ticks[0], ticks[1], execution->submit_ns, now_ns, &interval)) {
		entry.flags = GPUPROF_QUEUED | (ticket.weight > 1 ? GPUPROF_ESTIMATE : 0);
		entry.value = ticket.weight > 1 ? ticket.weight : 0;
		entry.queued_ns = entry.submit_ns = execution->submit_ns;
		entry.start_ns = interval.start_ns;
		entry.duration_ns = interval.duration_ns;
	} else if (!ended && queue->device->lost) {
		entry.status = status_of(VK_ERROR_DEVICE_LOST);
		entry.bytes = 0;
	}
	sampling_learn(command, interval.duration_ns);
	write_entry(execution, execution->done, &entry);
}

static struct gpuprof_entry in_progress(const struct queue *queue,
					const struct execution *execution, size_t number)
{
	const bool running = number == execution->done && execution->running_ns;
	struct gpuprof_entry entry = entry_of(queue, execution, number,
					      GPUPROF_UNFINISHED | (running ? 0 : GPUPROF_UNTIMED));

	if (running)
		entry.start_ns = execution->running_ns;
	return entry;
}

static void announce(const struct queue *queue, struct execution *execution, size_t number)
{
	const struct gpuprof_entry entry = in_progress(queue, execution, number);

	recorder->withdraw_command(execution->each[number].announcement);
	execution->each[number].announcement = recorder->announce_command(&entry);
}

static const uint64_t *read_timer(struct device *device, struct sweep *sweep,
				  const struct execution *execution)
{
	const uint32_t timer = execution->recording->commands.at[execution->done].timer;
	const struct block *block = execution->recording->blocks.at[timer / BLOCK_QUERIES];

	if (block != sweep->block) {
		if (block_read(block, sweep->ticks) == VK_ERROR_DEVICE_LOST)
			device->lost = true;
		sweep->block = block;
		sweep->read_ns = clock_ns();
	}
	return &sweep->ticks[timer % BLOCK_QUERIES];
}

/* Returns false if some command has yet to finish. */
static bool settle(struct queue *queue, struct sweep *sweep, struct execution *execution)
{
	const bool ended = execution->serial <= sweep->certainty.serial ||
			   execution->submit_ns < sweep->certainty.submit_ns;

	sweep->block = NULL;
	for (; execution->done < execution->recording->commands.count; execution->done++) {
		if (!has_timer(execution, execution->done))
			continue;

		const uint64_t *ticks = read_timer(queue->device, sweep, execution);

		if (!(ticks[0] && ticks[1]) && !ended && !queue->device->lost) {
			if (sweep->watching && ticks[0] && !execution->running_ns) {
				execution->running_ns = sweep->read_ns;
				announce(queue, execution, execution->done);
			}
			return false;
		}
		write_finished(queue, execution, ticks, sweep->read_ns);
		execution->running_ns = 0;
	}
	return true;
}

void execution_free(struct execution *execution)
{
	recording_release(execution->recording);
	recording_release(execution->original);
	free(execution);
}

static void drop_first(struct queue *queue)
{
	struct execution *execution = queue->first;

	queue->first = execution->next;
	if (execution->original && !--execution->original->executions)
		execution->original->contested = false;
	execution_free(execution);
}

static void sweep_queue(struct queue *queue, struct certainty certainty, bool watching)
{
	if (!queue->first)
		return;

	struct sweep sweep = {certainty, watching};

	clocks_calibrate(queue->device, watching ? WATCHER_CALIBRATES_NS : SWEEP_CALIBRATES_NS);
	while (queue->first && settle(queue, &sweep, queue->first))
		drop_first(queue);
}

void collect_idle(struct device *device, const struct queue *idle, int64_t since_ns)
{
	const int saved = errno;

	pthread_mutex_lock(&device->lock);
	for (struct queue *queue = device->queues; queue; queue = queue->older)
		sweep_queue(queue, (struct certainty){0, !idle || queue == idle ? since_ns : 0},
			    false);
	pthread_mutex_unlock(&device->lock);
	errno = saved;
}

VkResult collect_finished(struct device *device, VkResult result)
{
	if (result == VK_ERROR_DEVICE_LOST)
		device->lost = true;
	collect_idle(device, NULL, 0);
	return result;
}

void collect_and_watch(struct device *device)
{
	if (!lock_patiently(&device->lock))
		return;
	for (struct queue *queue = device->queues; queue; queue = queue->older)
		sweep_queue(queue, (struct certainty){0}, true);
	pthread_mutex_unlock(&device->lock);
}

/* The program may submit it only once its last run has ended, whether or not it waited for that. */
void collect_make_way(struct queue *queue, const struct recording *recording, uint64_t serial)
{
	pthread_mutex_lock(&queue->device->lock);
	vec_each (item, &recording->blocks) {
		struct block *block = *item;

		if (block->queue && block->queue->first &&
		    block->queue->first->serial <= block->serial)
			sweep_queue(block->queue, (struct certainty){block->serial}, false);
		block->queue = queue;
		block->serial = serial;
		block_clear(block);
	}
	pthread_mutex_unlock(&queue->device->lock);
}

/* Commands without a timer are written now. Returns false if those are all. */
static bool take_commands(const struct queue *queue, struct execution *execution)
{
	bool any_timer = false;

	for (size_t i = 0; i < execution->recording->commands.count; i++) {
		const struct ticket ticket = execution->recording->commands.at[i].ticket;
		const bool timed = has_timer(execution, i);

		budget_account(&budget, ticket, timed ? sampling_cost(!any_timer) : 0);
		any_timer |= timed;
		if (timed) {
			announce(queue, execution, i);
			continue;
		}

		struct gpuprof_entry entry =
			entry_of(queue, execution, i,
				 GPUPROF_UNTIMED | (ticket.weight ? 0 : GPUPROF_ESTIMATE));

		write_entry(execution, i, &entry);
	}
	return any_timer;
}

static void enqueue(struct queue *queue, struct execution *execution)
{
	struct recording *original = execution->original;

	pthread_mutex_lock(&queue->device->lock);
	if (original) {
		if (original->executions && original->queue != queue)
			sweep_queue(original->queue, (struct certainty){0}, false);
		original->contested |= original->executions && original->queue != queue;
		original->queue = queue;
		original->executions++;
	}
	execution->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = execution;
	queue->last = execution;
	pthread_mutex_unlock(&queue->device->lock);
}

void collect_submitted(struct queue *queue, struct execution *list)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_texts);
	while (list) {
		struct execution *execution = list;

		list = list->next;
		if (take_commands(queue, execution))
			enqueue(queue, execution);
		else
			execution_free(execution);
	}
}

static void write_unfinished(const struct queue *queue, const struct execution *execution)
{
	for (size_t i = execution->done; i < execution->recording->commands.count; i++) {
		struct gpuprof_entry entry = in_progress(queue, execution, i);

		if (!(entry.flags & GPUPROF_UNTIMED))
			entry.duration_ns = clock_ns() - entry.start_ns;
		if (has_timer(execution, i))
			write_entry(execution, i, &entry);
	}
}

void collect_unfinished(struct device *device)
{
	if (!lock_patiently(&device->lock))
		return;
	for (struct queue *queue = device->queues; queue; queue = queue->older) {
		for (; queue->first; drop_first(queue))
			write_unfinished(queue, queue->first);
	}
	pthread_mutex_unlock(&device->lock);
}
