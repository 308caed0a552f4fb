/* What the sources share about cards and time. */
#ifndef NVIDIA_CARD_H
#define NVIDIA_CARD_H

#include <gpuprof/plugin.h>
#include <stdbool.h>
#include <time.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)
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

static inline int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline int64_t now_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

#endif
