// A sink in C++: device time as folded stacks, the input of flame graph tools.
// A line is "DEVICE;OUTER RANGE;INNER RANGE;COMMAND NANOSECONDS".
#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <gpuprof/sink.h>
#include <map>
#include <new>
#include <string>
#include <tuple>

namespace
{

// These are interned, so their addresses will do for a key.
using place = std::tuple<const gpuprof_device *, const gpuprof_scope *, const gpuprof_label *>;
using totals = std::map<place, int64_t>;

// No exception may pass through gpuprof, which is C.
int add(void *context, const gpuprof_record *const *records, size_t count) noexcept
try {
	totals &by_place = *static_cast<totals *>(context);

	for (size_t i = 0; i < count; i++) {
		const gpuprof_record *span = records[i];

		if (gpuprof_is_command(span) && !(span->flags & GPUPROF_UNTIMED))
			by_place[{span->track->device, span->scope, span->label}] +=
				span->duration_ns;
	}
	return 0;
} catch (const std::bad_alloc &) {
	return -ENOMEM;
}

// Names come from the program, and may hold any byte.
std::string frame(std::string name)
{
	const auto is_special = [](unsigned char byte) { return byte == ';' || byte < ' '; };

	std::replace_if(name.begin(), name.end(), is_special, '_');
	return name;
}

std::string stack_of(const place &where)
{
	const auto [device, innermost, label] = where;
	std::string stack = frame(label->name);

	for (const gpuprof_scope *scope = innermost; scope; scope = scope->outer)
		stack.insert(0, frame(scope->name) + ';');
	return frame(device->name) + ';' + stack;
}

int write_stacks(const gpuprof_host *, const gpuprof_report *report) noexcept
try {
	totals by_place;
	std::map<std::string, int64_t> by_stack;
	const int status = report->records(report, 0, INT64_MAX, add, &by_place);

	for (const auto &[where, ns] : by_place)
		by_stack[stack_of(where)] += ns;
	for (const auto &[stack, ns] : by_stack)
		fprintf(report->out, "%s %" PRId64 "\n", stack.c_str(), ns);
	return status;
} catch (const std::bad_alloc &) {
	return -ENOMEM;
}

const char *const extensions[] = {".folded", nullptr};
const gpuprof_sink sink = {
	.size = sizeof(gpuprof_sink), .write = write_stacks, .extensions = extensions};

} // namespace

// C++ wants the members in the order of their declaration.
const gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "flame",
	.summary = "device time by marked range, for flame graphs",
	.sink = &sink,
};
