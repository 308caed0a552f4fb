/* Sorts launches into kernels, and sums them up. */
#include "kernels.h"

#include "host/tables.h"

#include <gpuprof/vocabulary.h>

/* Past this many, launches with new needs count as their name's, with none known. */
#define MAX_KERNELS 65536

struct by_label {
	enum {
		UNJUDGED,
		KERNEL,
		OTHER,
	} kind;
	struct kernel *recent;
};

struct by_device {
	struct kernel *last; /* the one that ends last */
	int64_t first_ns, until_ns;
};

static const struct block_needs unknown_needs = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};

static inline struct by_label *label_of_launch(struct kernels *kernels,
					       const struct gpuprof_record *record)
{
	if (!gpuprof_is_command(record) || record->flags & (GPUPROF_UNTIMED | GPUPROF_UNFINISHED))
		return NULL;

	struct by_label *label = vec_slot(&kernels->labels, record->label->id);

	if (label->kind == UNJUDGED)
		label->kind = strcmp(record->label->category, GPUPROF_CATEGORY_KERNEL) == 0 ? KERNEL
											    : OTHER;
	return label->kind == KERNEL ? label : NULL;
}

static inline bool multiply(double *product, const struct gpuprof_attribute *attribute,
			    const char *stem)
{
	if (attribute->key[0] != stem[0] || attribute->key[1] != stem[1] ||
	    strncmp(attribute->key, stem, strlen(stem)) != 0)
		return false;

	const char *axis = attribute->key + strlen(stem);

	if (*axis >= 'x' && *axis <= 'z' && !axis[1])
		*product = (*product ? *product : 1) * (double)attribute->as.uint;
	return true;
}

static inline bool take(uint32_t *number, const struct gpuprof_attribute *attribute,
			const char *name)
{
	if (*attribute->key != *name || strcmp(attribute->key, name) != 0)
		return false;
	*number = (uint32_t)MIN(attribute->as.uint, UNKNOWN);
	return true;
}

static inline struct kernel_key read_launch(const struct gpuprof_record *record, double *blocks)
{
	struct kernel_key key = {record->label, record->track->device, unknown_needs};
	double threads = 0;

	*blocks = 0;
	for (uint32_t i = 0; i < record->attribute_count; i++) {
		const struct gpuprof_attribute *attribute = &record->attributes[i];

		if (attribute->type == GPUPROF_ATTRIBUTE_UINT &&
		    !multiply(blocks, attribute, GPUPROF_LAUNCH_GRID) &&
		    !multiply(&threads, attribute, GPUPROF_LAUNCH_BLOCK) &&
		    !take(&key.needs.registers, attribute, GPUPROF_LAUNCH_REGISTERS) &&
		    !take(&key.needs.shared_bytes, attribute, GPUPROF_LAUNCH_SHARED))
			take(&key.needs.carveout, attribute, GPUPROF_LAUNCH_CARVEOUT);
	}
	if (threads >= 1 && threads < UNKNOWN)
		key.needs.threads = (uint32_t)threads;
	return key;
}

static inline bool is_same(const struct kernel_key *a, const struct kernel_key *b)
{
	return a->label == b->label && a->device == b->device &&
	       a->needs.threads == b->needs.threads && a->needs.registers == b->needs.registers &&
	       a->needs.shared_bytes == b->needs.shared_bytes &&
	       a->needs.carveout == b->needs.carveout;
}

/* If there is no such kernel, it leaves in `key` that of the one to add. */
static inline struct kernel *look_up(struct kernels *kernels, struct by_label *label,
				     struct kernel_key *key)
{
	if (!label->recent || !is_same(&label->recent->key, key))
		label->recent = map_find(&kernels->all, key, sizeof(*key));
	if (!label->recent && kernels->all.values.count >= MAX_KERNELS) {
		key->needs = unknown_needs;
		label->recent = map_find(&kernels->all, key, sizeof(*key));
	}
	return label->recent;
}

struct kernel *kernels_find(struct kernels *kernels, const struct gpuprof_record *record,
			    double *blocks)
{
	struct by_label *label = label_of_launch(kernels, record);
	double unused = 0;

	if (!label)
		return NULL;

	struct kernel_key key = read_launch(record, blocks ? blocks : &unused);

	return look_up(kernels, label, &key);
}

static struct kernel *add_kernel(struct kernels *kernels, const struct kernel_key *key,
				 const struct gpuprof_record *launch)
{
	struct kernel *kernel = map_get(&kernels->all, key, sizeof(*key), sizeof(*kernel), NULL);
	const struct gpuprof_attribute *symbol =
		record_attribute(launch, GPUPROF_LAUNCH_SYMBOL, GPUPROF_ATTRIBUTE_TEXT);

	kernel->key = *key;
	kernel->id = (uint32_t)kernels->all.values.count - 1;
	kernel->symbol = xstrndup(symbol ? symbol->as.text : key->label->name, 512);
	kernel->occupancy = occupancy_of(key->device, &key->needs);
	return kernel;
}

static void note_company(struct by_device *device, struct kernel *kernel,
			 const struct gpuprof_record *launch)
{
	const int64_t end_ns = launch->start_ns + launch->duration_ns;
	const int64_t shared_ns = MIN(end_ns, device->until_ns) - launch->start_ns;

	if (!device->last)
		device->first_ns = launch->start_ns;
	if (device->last && shared_ns > 0) {
		kernel->shared_ns += shared_ns;
		device->last->shared_ns += shared_ns;
	}
	if (end_ns >= device->until_ns) {
		device->last = kernel;
		device->until_ns = end_ns;
	}
}

/* Without the device's properties or counters, a kernel gets no row. */
static bool is_one_too_many(const struct kernels *kernels, const struct gpuprof_device *device)
{
	return kernels->all.values.count >= MAX_KERNELS && !device->property_count &&
	       !kernels->counted;
}

void kernels_feed(struct kernels *kernels, const struct gpuprof_record *const *records,
		  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *record = records[i];
		struct by_label *label = label_of_launch(kernels, record);
		double blocks = 0;

		kernels->counted |= (record->flags & GPUPROF_JOINED) != 0;
		if (!label)
			continue;

		struct kernel_key key = read_launch(record, &blocks);
		struct kernel *kernel = look_up(kernels, label, &key);

		if (!kernel && is_one_too_many(kernels, key.device))
			continue;
		if (!kernel)
			kernel = add_kernel(kernels, &key, record);
		kernel->count++;
		kernel->total_ns += record->duration_ns;
		kernel->block_ns += blocks * (double)record->duration_ns;
		note_company(vec_slot(&kernels->devices, key.device->id), kernel, record);
	}
}

static int by_time(const void *left, const void *right)
{
	const struct kernel *a = *(struct kernel *const *)left, *b = *(struct kernel *const *)right;

	return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns)
					  : COMPARE(a->id, b->id);
}

kernel_vec kernels_by_time(const struct kernels *kernels)
{
	kernel_vec sorted = {0};

	vec_each (kernel, &kernels->all.values)
		*vec_add(&sorted) = *kernel;
	vec_sort(&sorted, by_time);
	return sorted;
}

int64_t kernels_active_ns(const struct kernels *kernels, const struct gpuprof_device *device)
{
	const struct by_device *own =
		device->id < kernels->devices.count ? &kernels->devices.at[device->id] : NULL;

	return own ? own->until_ns - own->first_ns : 0;
}

void kernels_release(struct kernels *kernels)
{
	vec_each (kernel, &kernels->all.values)
		free(((struct kernel *)*kernel)->symbol);
	map_free(&kernels->all);
	vec_free(&kernels->labels);
	vec_free(&kernels->devices);
}
