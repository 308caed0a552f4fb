/* Builds the register lists of an OA config. */
#include "config.h"

#include "guest/hash.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define SEPARATORS ", \t"

static const char *const list_options[OA_LISTS] = {"mux", "boolean", "flex"};

static bool take_word(const char **text, uint32_t *word)
{
	uint64_t number = 0;

	*text += strspn(*text, " \t");
	if (!take_number(text, &number) || number > UINT32_MAX)
		return false;
	*word = (uint32_t)number;
	return true;
}

static bool take_register(const char **text, struct oa_register *pair)
{
	if (!take_word(text, &pair->address))
		return false;
	*text += strspn(*text, " \t");
	if (**text != '=')
		return false;
	++*text;
	return take_word(text, &pair->value) && strchr(SEPARATORS, **text);
}

static int parse_list(struct oa_config *config, enum oa_list list, const char *text,
		      const char *origin, struct fault *fault)
{
	uint32_t *count = &config->counts[list];

	*count = 0;
	if (strcasecmp(text, "none") == 0)
		return 0;
	while (*(text += strspn(text, SEPARATORS))) {
		const char *item = text;
		struct oa_register pair;

		if (!take_register(&text, &pair))
			return FAULT(
				fault, EINVAL,
				"%.300s: %s takes ADDRESS=VALUE of 32 bits, such as 0xe458=0x5004, "
				"not '%.*s'",
				origin, list_options[list], (int)strcspn(item, ","), item);
		if (list == OA_FLEX && oa_flex_index(pair.address) < 0)
			return FAULT(fault, EINVAL,
				     "%.300s: %#x is not a flex register; they are 0xe458, 0xe558, "
				     "0xe658, 0xe758, 0xe45c, 0xe55c and 0xe65c",
				     origin, pair.address);
		if (*count == OA_MAX_REGISTERS)
			return FAULT(fault, E2BIG, "%.300s: %s has over %d registers", origin,
				     list_options[list], OA_MAX_REGISTERS);
		config->lists[list][(*count)++] = pair;
	}
	return 0;
}

int oa_config_read(struct oa_config *config, const struct oa_set *set,
		   const struct gpuprof_host *host, struct fault *fault)
{
	int status = 0;

	for (enum oa_list list = 0; list < OA_LISTS && !status; list++) {
		const char *option = list_options[list], *text = host->text(host, option);

		config->counts[list] = set ? set->lists[list].count : 0;
		if (text)
			status = parse_list(config, list, text, host->origin(host, option), fault);
		else if (config->counts[list])
			memcpy(config->lists[list], set->lists[list].at,
			       config->counts[list] * sizeof(struct oa_register));
	}
	return status;
}

static uint64_t hash_config(uint64_t hash, const struct oa_config *config)
{
	hash = hash_stable(hash, config->counts, sizeof(config->counts));
	for (size_t list = 0; list < OA_LISTS; list++)
		hash = hash_stable(hash, config->lists[list],
				   config->counts[list] * sizeof(struct oa_register));
	return hash;
}

void oa_config_uuid(const struct oa_config *config, char uuid[OA_UUID_SIZE])
{
	const uint64_t high = hash_config(HASH_STABLE_START, config);
	const uint64_t low = hash_config(high, config);

	snprintf(uuid, OA_UUID_SIZE, "%08x-%04x-%04x-%04x-%012" PRIx64, (uint32_t)(high >> 32),
		 (uint16_t)(high >> 16), (uint16_t)high, (uint16_t)(low >> 48),
		 low & UINT64_C(0xffffffffffff));
}
