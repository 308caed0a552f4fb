/* The recorder's devices and tracks for CUDA's cards and streams. */
#include "probe.h"

#include <stdio.h>

struct device {
	uint32_t id, key; /* the recorder's */
	uint32_t first_context;
};

static struct device *device_of(uint32_t ordinal)
{
	static struct device devices[MAX_CARDS + 1];
	struct device *device = &devices[MIN(ordinal, MAX_CARDS)];
	struct card card;

	if (device->id && ordinal < MAX_CARDS)
		return device;
	if (!libraries_describe_card((int)ordinal, &card)) {
		snprintf(card.key, sizeof(card.key), "cuda/%u", ordinal);
		snprintf(card.name, sizeof(card.name), "CUDA device %u", ordinal);
	}
	device->id = recorder->device(card.key, card.name);
	device->key = recorder->text(card.key);
	properties_describe(recorder, device->id, (int)ordinal);
	return device;
}

uint32_t track_device(uint32_t ordinal)
{
	return device_of(ordinal)->id;
}

uint32_t track_device_key(uint32_t ordinal)
{
	return device_of(ordinal)->key;
}

/* Most programs have one context on a card, so the first goes unnamed. */
uint32_t track_of_stream(uint32_t ordinal, uint32_t context, uint32_t stream)
{
	static struct known {
		uint32_t ordinal, context, stream, track;
	} recent[64];
	struct known *known = &recent[stream % LENGTH(recent)];
	char name[48];

	if (known->track && known->ordinal == ordinal && known->context == context &&
	    known->stream == stream)
		return known->track;

	struct device *device = device_of(ordinal);

	if (!device->first_context)
		device->first_context = context;
	if (context == device->first_context)
		snprintf(name, sizeof(name), "stream %u", stream);
	else
		snprintf(name, sizeof(name), "stream %u of context %u", stream, context);
	*known = (struct known){ordinal, context, stream, recorder->track(device->id, name)};
	return known->track;
}

uint32_t track_of_launches(uint32_t ordinal)
{
	return recorder->track(device_of(ordinal)->id, "unknown stream");
}

uint32_t track_of_memory(uint32_t ordinal)
{
	return recorder->track(device_of(ordinal)->id, "memory");
}
