/* Makes a card's key from its UUID, and looks for the kernel's driver. */
#include "card.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void card_key_from_bytes(struct card *card, const uint8_t uuid[16])
{
	for (size_t i = 0; i < 16; i++)
		snprintf(card->key + 2 * i, 3, "%02x", uuid[i]);
}

/* Reads up to a comma. */
void card_key_from_text(struct card *card, const char *uuid)
{
	size_t length = 0;

	uuid += strspn(uuid, " \t");
	if (strncasecmp(uuid, "GPU-", 4) == 0)
		uuid += 4;
	for (; *uuid && *uuid != ',' && length < sizeof(card->key) - 1; uuid++) {
		if (isalnum((unsigned char)*uuid))
			card->key[length++] = (char)tolower((unsigned char)*uuid);
	}
	card->key[length] = '\0';
}

bool card_is_chosen(const struct card *card, const char *choice)
{
	if (!choice)
		return true;
	for (const char *item = choice; item; item = strchr(item, ',')) {
		struct card start;

		item += *item == ',';
		card_key_from_text(&start, item);
		if (*start.key && strncmp(card->key, start.key, strlen(start.key)) == 0)
			return true;
	}
	return false;
}

int card_check_driver(const struct gpuprof_host *host)
{
	/* The last is how WSL reaches the card. */
	static const char *const signs[] = {"/dev/nvidiactl", "/proc/driver/nvidia/version",
					    "/usr/lib/wsl/lib/libcuda.so.1"};

	for (size_t i = 0; i < LENGTH(signs); i++) {
		if (access(signs[i], F_OK) == 0)
			return 0;
	}
	return host->fail(host, ENODEV, "NVIDIA's driver is not loaded: there is no %s", signs[0]);
}
