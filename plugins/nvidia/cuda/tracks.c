/* The recorder's devices and tracks for CUDA's cards and streams. */
#include "probe.h"

#include <stdio.h>

static uint32_t device_of(uint32_t ordinal)
{
	static uint32_t devices[MAX_CARDS];
	uint32_t unkept = 0, *device = ordinal < MAX_CARDS ? &devices[ordinal] : &unkept;
	struct card card;

	if (*device)
		return *device;
	if (!libraries_describe_card((int)ordinal, &card)) {
		snprintf(card.key, sizeof(card.key), "cuda/%u", ordinal);
		snprintf(card.name, sizeof(card.name), "CUDA device %u", ordinal);
	}
	return *device = recorder->device(card.key, card.name);
}

uint32_t track_of_stream(uint32_t ordinal, uint32_t stream)
{
	static struct known {
		uint32_t ordinal, stream, track;
	} recent[64];
	struct known *known = &recent[stream % LENGTH(recent)];
	char name[32];

	if (known->track && known->ordinal == ordinal && known->stream == stream)
		return known->track;
	snprintf(name, sizeof(name), "stream %u", stream);
	*known = (struct known){ordinal, stream, recorder->track(device_of(ordinal), name)};
	return known->track;
}

uint32_t track_of_memory(uint32_t ordinal)
{
	return recorder->track(device_of(ordinal), "memory");
}
