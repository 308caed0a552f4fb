/* For a program that makes its own calls and records, and does not play a tape's. */
#ifndef TESTS_NVIDIA_STANDIN_ACTIVITY_H
#define TESTS_NVIDIA_STANDIN_ACTIVITY_H

#include <cupti.h>
#include <stdbool.h>

/* The size of every block that is freed. */
#define STANDIN_BLOCK_BYTES (1 << 20)

/* As on a card, its nodes end late if they are still in the buffer when the records go off. */
#define STANDIN_FRAIL_GRAPH 99

#ifndef CUpti_SubscriberParams_STRUCT_SIZE /* before CUDA 13 */
typedef void CUpti_SubscriberParams;
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
			      void *context, CUpti_SubscriberParams *names);
#endif

bool standin_is_enabled(CUpti_CallbackDomain domain, CUpti_CallbackId id);
void standin_notify(CUpti_CallbackDomain domain, CUpti_CallbackId id,
		    const CUpti_CallbackData *data);
size_t standin_detachments(void);
size_t standin_largest_buffer(void);
void standin_memory(uint64_t address, uint64_t bytes, bool frees);
void standin_kernel(const CUpti_ActivityKernel9 *kernel, const char *name);

#endif
