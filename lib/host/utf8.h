/* What the sinks share: reading the program's strings as UTF-8, and writing numbers. */
#ifndef HOST_UTF8_H
#define HOST_UTF8_H

#include <gpuprof/sink.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* The length of the character at `text`, or 0 if it is not valid UTF-8. */
size_t utf8_length(const char *text);
/* Would a terminal act on this valid character? */
bool utf8_is_control(const char *text);

void put_integer(FILE *out, int64_t value);
/* With the fewest digits that read back as the same number. */
void put_real(FILE *out, double value);
/* 0, or the -errno of the stream's failure. */
int stream_status(FILE *out);

static inline bool is_diff(const struct gpuprof_report *report)
{
	return GPUPROF_HAS(report, baseline) && report->baseline;
}

#endif
