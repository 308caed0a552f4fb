/* Feeds a saved OA stream to a decoder. */
#include "replay.h"

#include <errno.h>
#include <string.h>

/* More than the longest record. */
#define BATCH_SIZE (128 << 10)

int oa_replay_setup(FILE *file, struct oa_setup *setup, struct fault *fault)
{
	if (fread(setup, sizeof(*setup), 1, file) == 1 && setup->header.type == OA_RECORD_SETUP &&
	    setup->header.size == sizeof(*setup) &&
	    memcmp(setup->magic, OA_MAGIC, sizeof(OA_MAGIC)) == 0)
		return 0;
	if (ferror(file))
		return FAULT(fault, errno, "%s", strerror(errno));
	return FAULT(fault, EBADMSG, "it is not an OA stream as [i915] raw saves them");
}

int oa_replay(FILE *file, struct oa_decoder *decoder, struct fault *fault)
{
	static uint8_t batch[BATCH_SIZE];
	size_t held = 0, offset = sizeof(struct oa_setup);

	for (size_t got = 0; (got = fread(batch + held, 1, sizeof(batch) - held, file));) {
		struct fault flaw;
		size_t used = 0;
		const int status = oa_decoder_feed(decoder, batch, held + got, &used, &flaw);

		offset += used;
		if (status)
			return FAULT(fault, -status, "at byte %zu, %s", offset, flaw.text);
		held += got - used;
		memmove(batch, batch + used, held);
	}
	if (ferror(file))
		return FAULT(fault, errno, "%s", strerror(errno));
	return held ? FAULT(fault, EBADMSG, "it is cut short in the record at byte %zu", offset)
		    : 0;
}
