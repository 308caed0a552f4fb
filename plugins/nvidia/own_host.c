/* Passes all but failures on to the real host. */
#include "own_host.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct gpuprof_host *real_host(const struct gpuprof_host *host)
{
	return ((const struct own_host *)host)->real;
}

static const char *own_text(const struct gpuprof_host *host, const char *option)
{
	return real_host(host)->text(real_host(host), option);
}

static int64_t own_number(const struct gpuprof_host *host, const char *option)
{
	return real_host(host)->number(real_host(host), option);
}

static const char *own_origin(const struct gpuprof_host *host, const char *option)
{
	return real_host(host)->origin(real_host(host), option);
}

GPUPROF_PRINTF(3, 4)
static int own_fail(const struct gpuprof_host *host, int error, const char *format, ...)
{
	struct own_host *own = (struct own_host *)host;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(own->failure, sizeof(own->failure), format, arguments);
	va_end(arguments);
	return error ? -abs(error) : -1;
}

GPUPROF_PRINTF(2, 3) static void own_warn(const struct gpuprof_host *host, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	real_host(host)->warn(real_host(host), "%s", text);
}

const struct gpuprof_host *own_host_init(struct own_host *host, const struct gpuprof_host *real)
{
	*host = (struct own_host){
		.public = {.size = sizeof(host->public),
			   .abi_major = real->abi_major,
			   .abi_minor = real->abi_minor,
			   .folder = real->folder,
			   .text = own_text,
			   .number = own_number,
			   .origin = own_origin,
			   .fail = own_fail,
			   .warn = own_warn},
		.real = real,
	};
	return &host->public;
}

const char *own_host_failure(const struct own_host *host, int status)
{
	return *host->failure ? host->failure : strerror(abs(status));
}
