/* Lends and takes back printf buffers. */
#include "pool.h"

#define ALLOWED_BYTES (256U << 20)
#define ALIGNMENT 4096U
#define FEWEST_ALLOWED 4
#define MOST_ALLOWED 1024

static _Atomic size_t buffer_count;

size_t buffers_allowed(void)
{
	const size_t count = ALLOWED_BYTES / settings.header.capacity;

	if (count < FEWEST_ALLOWED)
		return FEWEST_ALLOWED;
	return count < MOST_ALLOWED ? count : MOST_ALLOWED;
}

/* Early rusticl calls a command complete once it is waited for, and those before it only later. */
static bool status_lags(cl_device_id device)
{
	cl_platform_id platform = NULL;
	char name[128] = "", version[128] = "";

	next->clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
	next->clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof(name) - 1, name, NULL);
	next->clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof(version) - 1, version, NULL);
	return strcmp(name, "rusticl") == 0 && strtol(version, NULL, 10) < 24;
}

static bool is_processor(cl_device_id device)
{
	cl_device_type type = 0;

	next->clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof(type), &type, NULL);
	return type & CL_DEVICE_TYPE_CPU;
}

static struct pool *pool_for(struct pools *pools, cl_context context, cl_device_id device,
			     cl_int *error)
{
	struct pool *pool = pools->first;

	while (pool && (pool->context != context || pool->device != device))
		pool = pool->next;
	if (pool || !(pool = malloc(sizeof(*pool))))
		return pool;
	*pool = (struct pool){pools->first,
			      context,
			      device,
			      next->clCreateCommandQueue(context, device, 0, error),
			      status_lags(device),
			      is_processor(device),
			      INT64_MIN};
	if (pool->reading)
		return pools->first = pool;
	free(pool);
	return NULL;
}

static void free_contents(cl_mem memory, void *contents)
{
	free(contents);
}

static struct buffer *buffer_new(struct pool *pool, cl_int *error)
{
	const size_t size = settings.header.capacity;
	struct buffer *buffer = malloc(sizeof(*buffer));
	void *contents =
		pool->on_host ? aligned_alloc(ALIGNMENT, (size / ALIGNMENT + 1) * ALIGNMENT) : NULL;
	const cl_mem_flags flags = CL_MEM_READ_WRITE | (contents ? CL_MEM_USE_HOST_PTR : 0);
	cl_mem memory =
		buffer ? next->clCreateBuffer(pool->context, flags, size, contents, error) : NULL;

	if (!memory) {
		free(contents);
		free(buffer);
		return NULL;
	}
	if (contents)
		next->clSetMemObjectDestructorCallback(memory, free_contents, contents);
	*buffer = (struct buffer){NULL, pool, memory, contents};
	buffer_count++;
	return buffer;
}

static void buffer_free(struct buffer *buffer)
{
	next->clReleaseMemObject(buffer->memory);
	buffer_count--;
	free(buffer);
}

struct buffer *buffer_take(struct pools *pools, cl_command_queue queue, cl_int *error)
{
	cl_context context = NULL;
	cl_device_id device = NULL;

	*error = next->clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context,
					     NULL);
	if (*error)
		return NULL;
	next->clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
	pthread_mutex_lock(&pools->lock);

	struct pool *pool = pool_for(pools, context, device, error);
	struct buffer *buffer = pool ? pool->idle : NULL;

	if (buffer)
		pool->idle = buffer->next;
	pthread_mutex_unlock(&pools->lock);
	if (pool && !buffer)
		buffer = buffer_new(pool, error);
	if (!buffer && !*error)
		*error = CL_OUT_OF_HOST_MEMORY;
	/* Until the launch's own header is there, the records are those of an earlier one. */
	if (buffer && buffer->contents)
		memset(buffer->contents, 0, sizeof(settings.header));
	return buffer;
}

void buffer_give(struct pools *pools, struct buffer *buffer, bool reusable)
{
	pthread_mutex_lock(&pools->lock);
	reusable = reusable && (buffer_count <= buffers_allowed() || !buffer->pool->idle);
	if (reusable) {
		buffer->next = buffer->pool->idle;
		buffer->pool->idle = buffer;
	}
	pthread_mutex_unlock(&pools->lock);
	if (!reusable)
		buffer_free(buffer);
}

void pools_free(struct pools *pools)
{
	while (pools->first) {
		struct pool *pool = pools->first;

		while (pool->idle) {
			struct buffer *buffer = pool->idle;

			pool->idle = buffer->next;
			buffer_free(buffer);
		}
		next->clReleaseCommandQueue(pool->reading);
		pools->first = pool->next;
		free(pool);
	}
}
