/* Records NVML's answers on a tape. */
#include "tape.h"

static int answer(const char *query, int selector, int status, const void *bytes, size_t size)
{
	FILE *tape = begin_line("nvml");

	fprintf(tape, " %s %d %d", query, selector, status);
	put_bytes(tape, bytes, status ? 0 : size);
	end_line(tape);
	return status;
}

#define PLAIN(query, size) \
	int nvmlDeviceGet##query(void *device, void *out); \
	int nvmlDeviceGet##query(void *device, void *out) \
	{ \
		return answer(#query, 0, REAL(nvmlDeviceGet##query)(device, out), out, size); \
	}
#define SELECTED(query) \
	int nvmlDeviceGet##query(void *device, int selector, void *out); \
	int nvmlDeviceGet##query(void *device, int selector, void *out) \
	{ \
		return answer(#query, selector, REAL(nvmlDeviceGet##query)(device, selector, out), \
			      out, 4); \
	}

int nvmlDeviceGetFieldValues(void *device, int count, uint32_t *field);
int nvmlDeviceGetFieldValues(void *device, int count, uint32_t *field)
{
	return answer("FieldValues", (int)*field,
		      REAL(nvmlDeviceGetFieldValues)(device, count, field), field, 40);
}

PLAIN(UtilizationRates, 8)
PLAIN(MemoryInfo, 24)
PLAIN(PowerUsage, 4)
PLAIN(CurrentClocksEventReasons, 8)
PLAIN(TotalEnergyConsumption, 8)
SELECTED(ClockInfo)
SELECTED(Temperature)
