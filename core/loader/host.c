/* The host of every plugin, struct gpuprof_host: options, failures and warnings. */
#include "base/log.h"
#include "loader/plugin.h"

static struct plugin *plugin_of(const struct gpuprof_host *host)
{
	return CONTAINER_OF(host, struct plugin, host);
}

static const char *option_text(const struct gpuprof_host *host, const char *option)
{
	return section_value(plugin_of(host)->section, option)->text;
}

static int64_t option_number(const struct gpuprof_host *host, const char *option)
{
	return section_value(plugin_of(host)->section, option)->number;
}

static const char *option_origin(const struct gpuprof_host *host, const char *option)
{
	return section_value(plugin_of(host)->section, option)->origin;
}

GPUPROF_PRINTF(3, 4)
static int fail(const struct gpuprof_host *host, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *failure = xvprintf(format, arguments);
	va_end(arguments);
	free(plugin_of(host)->failure);
	plugin_of(host)->failure = failure;
	return error ? -abs(error) : -1;
}

GPUPROF_PRINTF(2, 3) static void warn(const struct gpuprof_host *host, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = xvprintf(format, arguments);
	va_end(arguments);
	log_warning("%s: %s", plugin_of(host)->name, text);
	free(text);
}

void plugin_init_host(struct plugin *plugin)
{
	plugin->host = (struct gpuprof_host){
		.size = sizeof(plugin->host),
		.abi_major = GPUPROF_ABI_MAJOR,
		.abi_minor = GPUPROF_ABI_MINOR,
		.folder = plugin->folder,
		.text = option_text,
		.number = option_number,
		.origin = option_origin,
		.fail = fail,
		.warn = warn,
	};
}

const char *plugin_failure(const struct plugin *plugin, int status)
{
	return plugin->failure ? plugin->failure : strerror(abs(status));
}

void plugin_forget_failure(struct plugin *plugin)
{
	free(plugin->failure);
	plugin->failure = NULL;
}
