/* The form of a device's key that joins its records across backends. */
#ifndef GUEST_UUID_H
#define GUEST_UUID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UUID_BYTES 16
#define UUID_KEY_SIZE (2 * UUID_BYTES + 1)

/* In lower-case hex, without dashes. Returns false for all zeros, which is no UUID. */
static inline bool uuid_to_key(const uint8_t uuid[UUID_BYTES], char key[UUID_KEY_SIZE])
{
	bool any = false;

	for (size_t i = 0; i < UUID_BYTES; i++) {
		*key++ = "0123456789abcdef"[uuid[i] >> 4];
		*key++ = "0123456789abcdef"[uuid[i] & 15];
		any |= uuid[i] != 0;
	}
	*key = 0;
	return any;
}

#endif
