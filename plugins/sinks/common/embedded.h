/* Source files that the build turns into strings, with embed.sh. */
#ifndef SINKS_COMMON_EMBEDDED_H
#define SINKS_COMMON_EMBEDDED_H

extern const char embedded_schema[];
extern const char embedded_markup[], embedded_style[], embedded_script[];

#endif
