/* A search tree of objects. Layers below may never reuse a handle, so entries must be removable. */
#include "objects.h"

#include <search.h>

static int by_identity(const void *left, const void *right)
{
	const struct object *a = left, *b = right;

	return a->handle != b->handle ? COMPARE(a->handle, b->handle) : COMPARE(a->type, b->type);
}

static void object_free(void *entry)
{
	struct object *object = entry;

	if (object->type == VK_OBJECT_TYPE_COMMAND_POOL)
		buffers_forget(object);
	free(object->name);
	free(object);
}

struct object *object_add(struct device *device, VkObjectType type, uint64_t handle)
{
	struct object *object = calloc(1, sizeof(*object)), *stale = NULL;

	if (!object)
		return NULL;
	object->type = type;
	object->handle = handle;
	pthread_rwlock_wrlock(&device->objects_lock);

	struct object **place = tsearch(object, &device->objects, by_identity);

	if (place && *place != object) {
		stale = *place;
		*place = object;
	}
	pthread_rwlock_unlock(&device->objects_lock);
	if (stale || !place)
		object_free(stale ? stale : object);
	return place ? object : NULL;
}

static struct object *search(const struct device *device, VkObjectType type, uint64_t handle)
{
	struct object key;

	key.type = type;
	key.handle = handle;

	struct object *const *place = tfind(&key, &device->objects, by_identity);

	return place ? *place : NULL;
}

struct object *object_find(struct device *device, VkObjectType type, uint64_t handle)
{
	pthread_rwlock_rdlock(&device->objects_lock);

	struct object *object = search(device, type, handle);

	pthread_rwlock_unlock(&device->objects_lock);
	return object;
}

void object_remove(struct device *device, VkObjectType type, uint64_t handle)
{
	pthread_rwlock_wrlock(&device->objects_lock);

	struct object *object = search(device, type, handle);

	if (object)
		tdelete(object, &device->objects, by_identity);
	pthread_rwlock_unlock(&device->objects_lock);
	if (object)
		object_free(object);
}

void objects_free(struct device *device)
{
	tdestroy(device->objects, object_free);
	device->objects = NULL;
}
