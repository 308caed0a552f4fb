/* Reference-counted entries for programs and kernels, by handle. */
#include "objects.h"

#include <search.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int compare_handles(const void *left, const void *right)
{
	const uintptr_t a = (uintptr_t)((const struct object *)left)->handle;
	const uintptr_t b = (uintptr_t)((const struct object *)right)->handle;

	return (a > b) - (a < b);
}

bool object_add(struct objects *objects, struct object *object, const void *handle)
{
	*object = (struct object){handle, 1};
	pthread_mutex_lock(&lock);

	void *root = objects->root;
	struct object **node = tsearch(object, &root, compare_handles);

	if (node)
		*node = object;
	objects->root = root;
	pthread_mutex_unlock(&lock);
	return node;
}

/* Sets *last if no reference is left. */
static struct object *visit(struct objects *objects, const void *handle, int change, bool *last)
{
	const struct object key = {handle, 0};

	if (!objects->root)
		return NULL;
	pthread_mutex_lock(&lock);

	void *root = objects->root;
	struct object **node = tfind(&key, &root, compare_handles), *object = node ? *node : NULL;

	if (object && !(object->references += (size_t)change)) {
		tdelete(&key, &root, compare_handles);
		objects->root = root;
		*last = true;
	}
	pthread_mutex_unlock(&lock);
	return object;
}

void *object_find(struct objects *objects, const void *handle)
{
	return visit(objects, handle, 0, &(bool){false});
}

void object_retain(struct objects *objects, const void *handle)
{
	visit(objects, handle, 1, &(bool){false});
}

void *object_release(struct objects *objects, const void *handle)
{
	bool last = false;
	struct object *object = visit(objects, handle, -1, &last);

	return last ? object : NULL;
}

void objects_after_fork(void)
{
	pthread_mutex_init(&lock, NULL);
}
