/* Reads the program's strings, which may hold any byte, as UTF-8. */
#ifndef HOST_UTF8_H
#define HOST_UTF8_H

#include <stdbool.h>
#include <stddef.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* The length of the character at `text`, or 0 if it is not valid UTF-8. */
size_t utf8_length(const char *text);
/* Would a terminal act on this valid character? */
bool utf8_is_control(const char *text);

#endif
