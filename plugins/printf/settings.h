/* What the plugin and its probe agree on. */
#ifndef PRINTF_SETTINGS_H
#define PRINTF_SETTINGS_H

#define BACKEND "printf"
#define CATEGORY_MESSAGE "message"
/* [printf] formats as an absolute path, since the program may change its folder. */
#define FORMATS_VARIABLE "GPUPROF_PRINTF_FORMATS"

#endif
