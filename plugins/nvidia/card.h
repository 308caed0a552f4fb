/* What the sources share about cards. */
#ifndef NVIDIA_CARD_H
#define NVIDIA_CARD_H

#include "guest/clock.h"
#include "guest/macros.h"

#include <gpuprof/plugin.h>
#include <stdbool.h>

#define MAX_CARDS 64

struct card {
	char key[33]; /* its UUID, as every backend gives it to the recorder */
	char name[96];
};

void card_key_from_bytes(struct card *card, const uint8_t uuid[16]);
/* From "GPU-01234567-89ab-...". */
void card_key_from_text(struct card *card, const char *uuid);
/* `choice` is the option `device`. */
bool card_is_chosen(const struct card *card, const char *choice);

/* Fails if there is no sign of the kernel's driver. It loads nothing. */
int card_check_driver(const struct gpuprof_host *host);

#endif
