/* pprof's format: one gzipped Profile message, with a sample type for each measure. */
#include "../common/profile.h"
#include "../common/protobuf.h"
#include "../common/records.h"

#include <errno.h>
#include <zlib.h>

/* Field numbers, from pprof's profile.proto. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_DURATION = 10,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,

	TYPE_NAME = 1,
	TYPE_UNIT = 2,
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE = 2,
	MAPPING_ID = 1,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILES = 8,
	MAPPING_HAS_LINES = 9,
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
};

#define ONLY_MAPPING 1
#define GZIP_WINDOW (MAX_WBITS + 16)
#define BATCH_BYTES 65536

struct writer {
	FILE *file;
	z_stream gzip;
	struct buffer out;
	struct map strings, functions;
	struct profile profile;
};

/* The core checks the file for errors. */
static void compress_buffer(struct writer *writer, int flush)
{
	z_stream *gzip = &writer->gzip;
	unsigned char packed[4096];

	gzip->next_in = (unsigned char *)writer->out.at;
	gzip->avail_in = (unsigned)writer->out.count;
	do {
		gzip->next_out = packed;
		gzip->avail_out = sizeof(packed);
		deflate(gzip, flush);
		fwrite(packed, 1, sizeof(packed) - gzip->avail_out, writer->file);
	} while (!gzip->avail_out);
	writer->out.count = 0;
}

/* Its index in the table of strings, which is written last. */
static uint32_t string_of(struct writer *writer, const char *text)
{
	return map_number(&writer->strings, text, strlen(text), NULL);
}

static void put_types(struct writer *writer)
{
	struct buffer *out = &writer->out;

	for (size_t i = 0; i < MEASURES; i++) {
		if (!writer->profile.measured[i])
			continue;

		const size_t type = proto_begin(out, PROFILE_SAMPLE_TYPE);

		proto_number(out, TYPE_NAME, string_of(writer, measure_names[i]));
		proto_number(out, TYPE_UNIT,
			     string_of(writer, i == MEASURE_COMMANDS ? "count" : "nanoseconds"));
		proto_end(out, type);
	}
	proto_number(out, PROFILE_DEFAULT_TYPE, string_of(writer, measure_names[MEASURE_GPU]));
}

/* The mapping says that the names are all there, so that pprof looks for no symbols. */
static int put_run(void *context, const struct gpuprof_cell *row)
{
	struct writer *writer = context;
	struct buffer *out = &writer->out;
	const char *program = row[0].present && *row[0].as.list ? *row[0].as.list : "gpuprof";
	const size_t mapping = proto_begin(out, PROFILE_MAPPING);

	proto_number(out, MAPPING_ID, ONLY_MAPPING);
	proto_number(out, MAPPING_FILE, string_of(writer, program));
	proto_number(out, MAPPING_HAS_FUNCTIONS, true);
	proto_number(out, MAPPING_HAS_FILES, true);
	proto_number(out, MAPPING_HAS_LINES, true);
	proto_end(out, mapping);
	proto_number(out, PROFILE_DURATION, (uint64_t)row[1].as.integer);
	return 0;
}

static int put_warning(void *context, const struct gpuprof_cell *row)
{
	struct writer *writer = context;
	char *text = xprintf("warning: %s", row->as.text);

	proto_number(&writer->out, PROFILE_COMMENT, string_of(writer, text));
	free(text);
	return 0;
}

/* With no system name, pprof leaves a name's templates and brackets as they are. */
static uint32_t function_of(struct writer *writer, const struct profile_place *place)
{
	struct buffer *out = &writer->out;
	const uint32_t key[] = {string_of(writer, place->name),
				string_of(writer, place->file ? place->file : "")};
	bool added = false;
	const uint32_t id = map_number(&writer->functions, key, sizeof(key), &added) + 1;

	if (added) {
		const size_t function = proto_begin(out, PROFILE_FUNCTION);

		proto_number(out, FUNCTION_ID, id);
		proto_number(out, FUNCTION_NAME, key[0]);
		proto_number(out, FUNCTION_FILE, key[1]);
		proto_end(out, function);
	}
	return id;
}

static void put_location(struct writer *writer, const struct profile_place *place)
{
	struct buffer *out = &writer->out;
	const uint32_t function = function_of(writer, place);
	const size_t location = proto_begin(out, PROFILE_LOCATION);

	proto_number(out, LOCATION_ID, place->id);
	proto_number(out, LOCATION_MAPPING, ONLY_MAPPING);

	const size_t line = proto_begin(out, LOCATION_LINE);

	proto_number(out, LINE_FUNCTION, function);
	proto_number(out, LINE_NUMBER, place->line);
	proto_end(out, line);
	proto_end(out, location);
}

static void put_sample(struct writer *writer, const struct profile_node *leaf)
{
	static const int64_t nothing[MEASURES];
	struct buffer *out = &writer->out;

	if (memcmp(leaf->values, nothing, sizeof(nothing)) == 0)
		return;

	const size_t sample = proto_begin(out, PROFILE_SAMPLE);

	for (const struct profile_node *node = leaf; node; node = node->caller)
		proto_number(out, SAMPLE_LOCATION, node->place->id);
	for (size_t i = 0; i < MEASURES; i++) {
		if (writer->profile.measured[i])
			proto_number(out, SAMPLE_VALUE, (uint64_t)leaf->values[i]);
	}
	proto_end(out, sample);
	if (out->count > BATCH_BYTES)
		compress_buffer(writer, Z_NO_FLUSH);
}

/* pprof prints its strings as they are, so they have no control characters. */
static void put_string(struct buffer *out, const char *text)
{
	const size_t string = proto_begin(out, PROFILE_STRING);

	buffer_line(out, text);
	proto_end(out, string);
}

static int put_profile(struct writer *writer, const struct gpuprof_report *report)
{
	static const char *const facts[] = {"command", "window_ns", NULL};
	int status = profile_read(&writer->profile, report);

	string_of(writer, ""); /* it must be the first */
	if (!status)
		status = table_read(report, "run", facts, put_run, writer);
	if (!status)
		status = read_warnings(report, put_warning, writer);
	if (status)
		return status;
	put_types(writer);
	vec_each (place, &writer->profile.places.values)
		put_location(writer, *place);
	vec_each (node, &writer->profile.nodes.values)
		put_sample(writer, *node);
	vec_each (string, &writer->strings.values)
		put_string(&writer->out, map_key(*string));
	compress_buffer(writer, Z_FINISH);
	return 0;
}

static int write_pprof(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	struct writer writer = {report->out};
	int status = require_one_run(host, report);

	if (status)
		return status;
	if (deflateInit2(&writer.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
			 MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		return -ENOMEM;
	status = put_profile(&writer, report);
	deflateEnd(&writer.gzip);
	vec_free(&writer.out);
	map_free(&writer.strings);
	map_free(&writer.functions);
	profile_free(&writer.profile);
	return status;
}

static const struct gpuprof_sink sink = {
	.size = sizeof(sink),
	.write = write_pprof,
	.extensions = (const char *const[]){".pprof", ".pb.gz", NULL},
	.flags = GPUPROF_SINK_NO_TERMINAL | GPUPROF_SINK_YIELDS,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "pprof",
	.summary = "GPU, waiting and idle time by call stack, for pprof",
	.sink = &sink,
};
