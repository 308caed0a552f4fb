/* Writes and reads the fact "property", which is "VALUE NAME KEY". */
#include "capture/format/properties.h"

#include "capture/format/facts.h"

#include <inttypes.h>

void properties_add_fact(byte_vec *facts, const char *device_key, const char *name, uint64_t value)
{
	if (*name && !strchr(name, ' '))
		facts_add(facts, "property", "%" PRIu64 " %s %s", value, name, device_key);
}

void properties_read_facts(struct catalog *catalog, const char *host, const byte_vec *facts)
{
	for (const char *fact = NULL; (fact = facts_next(facts, "property", fact));) {
		char *name = NULL;
		const uint64_t value = strtoull(fact, &name, 10);
		const char *key = *name == ' ' ? strchr(++name, ' ') : NULL;

		if (!key)
			continue;
		name = xstrndup(name, (size_t)(key - name));
		catalog_describe_device(catalog, host, key + 1, name, value);
		free(name);
	}
}
