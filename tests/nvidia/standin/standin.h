/*
 * One library that stands in for CUPTI, the CUDA driver, NVML and the resource manager. It answers
 * from the tape named in TAPE: lines of words, recorded on a card by ../taping.
 */
#ifndef TESTS_NVIDIA_STANDIN_H
#define TESTS_NVIDIA_STANDIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define MAX_WORDS 16
/* The player writes here what to add to the tape's times, for the sampler's process to read. */
#define SHIFT_FILE "shift"

struct line {
	const char *word[MAX_WORDS]; /* missing ones are empty */
	const char *rest; /* all but the first word */
};

/* The line of that kind with that number, from 0, or NULL. A NULL kind matches every line. */
const struct line *tape_line(const char *kind, size_t number);
/* The status that a line "fail FUNCTION STATUS" gives the function, or 0. */
int tape_failure(const char *function);
int64_t tape_number(const char *word);
size_t tape_bytes(const char *word, void *bytes);
int64_t clock_now(clockid_t clock);

void *standin_malloc(size_t size);
void *standin_calloc(size_t count, size_t each);
char *standin_strdup(const char *text);
void standin_free(void *block);

/* For the player. */
void player_nccl(const struct line *line);
/* Starts the tool, as cuInit does. */
void standin_inject(void);
bool standin_is_attached(void);
void standin_await_subscriber(void);
void standin_await_records(void);
/* How often CUPTI was detached, and how many records it made. */
void standin_print_use(void);
void standin_call(const struct line *line);
void standin_node(const struct line *line);
void standin_record(const struct line *line, int64_t shift_ns);
void standin_drop(size_t records);
void standin_request(const struct line *line);

#endif
