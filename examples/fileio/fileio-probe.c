/* Preloaded into the program: times fread and fwrite, which may be what its GPU waits for. */
#include <dlfcn.h>
#include <errno.h>
#include <gpuprof/recorder.h>
#include <stdio.h>

/* NULL outside gpuprof, and in constructors that run before ours. */
static const struct gpuprof_recorder *recorder;
static uint32_t read_label, write_label;
static size_t min_size;

__attribute__((constructor)) static void attach(void)
{
	const int programs_errno = errno;

	recorder = gpuprof_recorder_attach();
	if (recorder) {
		const char *size = recorder->option("fileio", "min_size");

		min_size = size ? strtoull(size, NULL, 10) : 0;
		read_label = recorder->label("fileio", GPUPROF_CATEGORY_API, "fread");
		write_label = recorder->label("fileio", GPUPROF_CATEGORY_API, "fwrite");
	}
	errno = programs_errno;
}

static bool begin(struct gpuprof_call *call, size_t bytes)
{
	return recorder && bytes >= min_size && recorder->call_begin(call);
}

/* The recorder keeps errno. */
static void end(const struct gpuprof_call *call, uint32_t label, size_t bytes)
{
	const struct gpuprof_entry entry = {.size = sizeof(entry), .label = label, .bytes = bytes};

	recorder->call_end_with(call, &entry);
}

GPUPROF_EXPORT size_t fread(void *data, size_t size, size_t count, FILE *file)
{
	static __typeof__(fread) *_Atomic next;
	struct gpuprof_call call;

	if (!next)
		next = (__typeof__(fread) *)dlsym(RTLD_NEXT, "fread");

	const bool timed = begin(&call, size * count);
	const size_t done = next(data, size, count, file);

	if (timed)
		end(&call, read_label, size * done);
	return done;
}

GPUPROF_EXPORT size_t fwrite(const void *data, size_t size, size_t count, FILE *file)
{
	static __typeof__(fwrite) *_Atomic next;
	struct gpuprof_call call;

	if (!next)
		next = (__typeof__(fwrite) *)dlsym(RTLD_NEXT, "fwrite");

	const bool timed = begin(&call, size * count);
	const size_t done = next(data, size, count, file);

	if (timed)
		end(&call, write_label, size * done);
	return done;
}
