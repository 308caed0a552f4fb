/*
 * A run that starts paused does not attach CUPTI until it resumes, since any subscriber slows
 * launches and graphs. The entrance tells of cudaProfilerStart meanwhile, and of the memory that is
 * allocated, which still counts afterwards. It also tells when a detached CUPTI is needed again.
 */
#include "entrance.h"
#include "probe.h"

#include <search.h>

#define WAKING_LIMIT_NS (250 * NS_PER_MS)

struct early_block {
	uint64_t address, bytes;
	uint32_t ordinal;
};

static _Atomic bool is_listening, dormant, is_bypassed, may_have_missed;
static __typeof__(cuda_entrance_check) *check_entrance;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *blocks;
static _Atomic uint64_t allocated[MAX_CARDS];

/* Blocks that overlap are equal. */
static int compare_blocks(const void *left, const void *right)
{
	const struct early_block *a = left, *b = right;

	return a->address + a->bytes <= b->address ? -1 : b->address + b->bytes <= a->address;
}

bool dormancy_forget(uint64_t address, uint64_t bytes)
{
	const struct early_block range = {address, MAX(bytes, 1)};
	bool any = false;

	pthread_mutex_lock(&lock);
	for (struct early_block **node; (node = tfind(&range, &blocks, compare_blocks));) {
		struct early_block *block = *node;

		allocated[block->ordinal] -= block->bytes;
		tdelete(block, &blocks, compare_blocks);
		free(block);
		any = true;
	}
	pthread_mutex_unlock(&lock);
	return any;
}

static void on_release(uint64_t address, uint64_t bytes)
{
	if (dormant && tracing)
		dormancy_forget(address, bytes);
}

static void on_allocation(uint64_t address, uint64_t bytes)
{
	uint32_t ordinal = 0;

	if (!dormant || !tracing || !bytes || !libraries_card_of_memory(address, &ordinal) ||
	    ordinal >= MAX_CARDS)
		return;

	struct early_block *block = malloc(sizeof(*block));

	if (!block)
		return;
	*block = (struct early_block){address, bytes, ordinal};
	/* The end of a context releases blocks without a word. */
	dormancy_forget(address, bytes);
	pthread_mutex_lock(&lock);

	struct early_block *const *node = tsearch(block, &blocks, compare_blocks);

	if (node && *node == block)
		allocated[ordinal] += bytes;
	else
		free(block);
	pthread_mutex_unlock(&lock);
}

static void keep_cupti(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	habits_forbid_detaching();
	if (tracing)
		pthread_once(&once, attachment_wake);
}

static void meet_others(void)
{
	peers_note_others();
	keep_cupti();
}

static void resume(void)
{
	keep_cupti();
	if (tracing)
		recorder->set_paused(false);
}

void dormancy_wake(void)
{
	if (dormant && tracing)
		attachment_wake();
}

static void on_bypass(void)
{
	const int saved = errno;
	const int64_t until_ns = clock_ns() + WAKING_LIMIT_NS;

	is_bypassed = true;
	if (tracing)
		buffers_hurry();
	while (dormant && tracing && clock_ns() < until_ns)
		clock_sleep(NS_PER_MS);
	errno = saved;
}

void dormancy_tend(void)
{
	if (is_bypassed)
		dormancy_wake();
}

void dormancy_listen(void)
{
	static const struct entrance_listener listener = {resume,	 on_allocation, on_release,
							  dormancy_wake, keep_cupti,	meet_others,
							  on_bypass};
	__typeof__(cuda_entrance_listen) *listen = dlsym(RTLD_DEFAULT, "cuda_entrance_listen");

	check_entrance = dlsym(RTLD_DEFAULT, "cuda_entrance_check");
	dlerror();
	is_listening = listen && listen(&listener);
}

bool dormancy_is_listening(void)
{
	return is_listening && !is_bypassed;
}

bool dormancy_may_have_missed(void)
{
	return may_have_missed;
}

bool dormancy_begin(void)
{
	dormant = is_listening;
	return dormant;
}

bool dormancy_holds(void)
{
	return dormant;
}

/* A bypass hides nothing while CUPTI is attached, so only one that has come by now counts. */
void dormancy_end(void)
{
	static uint32_t known_detachments;

	if (!atomic_exchange(&dormant, false) && known_detachments == detachments)
		return;
	known_detachments = detachments;
	may_have_missed |= !is_listening || !check_entrance || check_entrance();
}

uint64_t dormancy_allocated(uint32_t ordinal)
{
	return allocated[ordinal];
}
