/* Hashes: a quick one for tables in memory, and a stable one for values that are stored. */
#ifndef GUEST_HASH_H
#define GUEST_HASH_H

#include <stdint.h>
#include <string.h>

/* The values of hash_word and hash_bytes may change, so store none. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ (hash >> 32);
}

static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size)
{
	const uint8_t *at = data;
	uint64_t word = 0;

	for (; size >= sizeof(word); size -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = hash_word(hash, word);
	}
	for (word = size; size; size--)
		word = word << 8 | *at++;
	return hash_word(hash_word(hash, word), 0);
}

#define HASH_STABLE_START UINT64_C(0xcbf29ce484222325)

/* 64-bit FNV-1a. Start with HASH_STABLE_START, or go on from an earlier result. */
static inline uint64_t hash_stable(uint64_t hash, const void *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
	return hash;
}

#endif
