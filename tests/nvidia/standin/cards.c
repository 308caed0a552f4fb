/* NVML and the CUDA driver. Lines "card UUID NAME" give the cards; CUDA numbers them backwards. */
#include "standin.h"

#include <stdio.h>
#include <string.h>

#define NOT_SUPPORTED 3
#define NOT_FOUND 6
#define INVALID_DEVICE 101
#define API(type, name, ...) \
	type name(__VA_ARGS__); \
	type name(__VA_ARGS__)

static unsigned count_cards(void)
{
	unsigned count = 0;

	while (tape_line("card", count))
		count++;
	return count;
}

API(int, nvmlDeviceGetName, const struct line *card, char *text, unsigned size)
{
	snprintf(text, size, "%s %s", card->word[2], card->word[3]);
	return 0;
}

API(int, cuDeviceGetCount, int *count)
{
	*count = (int)count_cards();
	return 0;
}

API(int, cuDeviceGetName, char *text, int size, int ordinal)
{
	return nvmlDeviceGetName(tape_line("card", count_cards() - 1 - (unsigned)ordinal), text,
				 (unsigned)size);
}

API(int, cuDeviceGetUuid, uint8_t *uuid, int ordinal)
{
	const struct line *card = tape_line("card", count_cards() - 1 - (unsigned)ordinal);

	return card && tape_bytes(card->word[1], uuid) ? 0 : INVALID_DEVICE;
}

/* From a line "attribute NUMBER VALUE", the same for every card. */
API(int, cuDeviceGetAttribute, int *value, int attribute, int ordinal)
{
	const struct line *line = NULL;

	for (size_t i = 0; (line = tape_line("attribute", i)); i++) {
		if (tape_number(line->word[1]) == attribute) {
			*value = (int)tape_number(line->word[2]);
			return 0;
		}
	}
	return INVALID_DEVICE;
}

/* A line "driver VERSION" gives another than that of a driver from the future. */
API(int, cuDriverGetVersion, int *version)
{
	*version =
		tape_line("driver", 0) ? (int)tape_number(tape_line("driver", 0)->word[1]) : 20000;
	return 0;
}

API(int, cuGetErrorName, int error, const char **name)
{
	*name = error == 2 ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_NO_DEVICE";
	return 0;
}

API(int, nvmlInit_v2, void)
{
	return tape_failure(__func__);
}

API(const char *, nvmlErrorString, int error)
{
	return "Driver Not Loaded";
}

API(int, nvmlDeviceGetCount_v2, unsigned *count)
{
	*count = count_cards();
	return 0;
}

API(int, nvmlDeviceGetHandleByIndex_v2, unsigned index, const struct line **card)
{
	*card = tape_line("card", index);
	return 0;
}

API(int, nvmlDeviceGetUUID, const struct line *card, char *text, unsigned size)
{
	const char *hex = card->word[1];

	snprintf(text, size, "GPU-%.8s-%.4s-%.4s-%.4s-%s", hex, hex + 8, hex + 12, hex + 16,
		 hex + 20);
	return 0;
}

/* Each query gets the tape's answers in turn, and then the last one for ever. */
static int answer(const char *query, int selector, size_t turn, void *out)
{
	const struct line *line = NULL, *found = NULL;

	for (size_t i = 0, seen = 0; seen <= turn && (line = tape_line("nvml", i)); i++) {
		if (strcmp(line->word[1], query) == 0 && tape_number(line->word[2]) == selector) {
			found = line;
			seen++;
		}
	}
	if (!found)
		return NOT_SUPPORTED;
	tape_bytes(found->word[4], out);
	return (int)tape_number(found->word[3]);
}

#define PLAIN(query) \
	API(int, nvmlDeviceGet##query, void *card, void *out) \
	{ \
		static size_t turn; \
		return answer(#query, 0, turn++, out); \
	}
#define SELECTED(query) \
	API(int, nvmlDeviceGet##query, void *card, int selector, void *out) \
	{ \
		static size_t turns[4]; \
		return answer(#query, selector, turns[selector]++, out); \
	}

PLAIN(UtilizationRates)
PLAIN(MemoryInfo)
PLAIN(PowerUsage)
PLAIN(CurrentClocksEventReasons)
PLAIN(TotalEnergyConsumption)
SELECTED(ClockInfo)
SELECTED(Temperature)

API(int, nvmlDeviceGetFieldValues, void *card, int count, uint32_t *field)
{
	static size_t turn;

	return answer("FieldValues", (int)*field, turn++, field);
}

/* Lines "logged MS GPU MEMORY" are the driver's log, with times from the first query. */
API(int, nvmlDeviceGetSamples, void *card, int log, uint64_t after_us, int *type, unsigned *count,
    uint64_t (*entries)[2])
{
	static uint64_t first_us;
	const uint64_t now_us = (uint64_t)clock_now(CLOCK_REALTIME) / 1000;
	const struct line *line = NULL;
	unsigned found = 0;

	if (!first_us)
		first_us = now_us;
	for (size_t i = 0; found < *count && (line = tape_line("logged", i)); i++) {
		entries[found][0] = first_us + (uint64_t)tape_number(line->word[1]) * 1000;
		entries[found][1] = (uint64_t)tape_number(line->word[1 + log]);
		found += entries[found][0] > after_us && entries[found][0] <= now_us;
	}
	if (found)
		*count = found;
	return found ? 0 : tape_line("logged", 0) ? NOT_FOUND : NOT_SUPPORTED;
}
