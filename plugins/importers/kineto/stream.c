/*
 * Cuts the file into batches of whole events for the parser.
 *
 * The end of a batch is guessed: it is the window's last "},{". A guess is right if the batch
 * parses, since it starts between two events. Where one fails, and outside the events, a scanner
 * finds the end of each value.
 */
#include "stream.h"

#include "host/buffer.h"
#include "host/file_kinds.h"
#include "worker.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <zlib.h>

#define READ_SIZE (256U << 10)
#define LARGEST_VALUE_MIB 4U
/* Traces shrink 10 to 40 times. */
#define MOST_EXPANSION 250U
#define FREE_EXPANSION (64U << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define GZIP_MAGIC "\x1f\x8b"
#define EVENTS_KEY "traceEvents"
#define END_OF_FILE (-1)

struct stream {
	const struct gpuprof_host *host;
	const struct gpuprof_import *import;
	const struct stream_reader *reader;
	struct worker worker;
	struct json_parser *parser, *spare; /* the worker may have the spare one's batch */
	gzFile file;
	struct buffer window;
	size_t at; /* in the window */
	uint64_t passed; /* bytes that have left it */
	uint64_t offset; /* in the file */
	bool ended, has_events;
	bool cut_short;
	int status;
};

struct scanner {
	uint64_t depth;
	bool quoted, escaped;
};

static bool is_space(char c)
{
	return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

/* Waits until the reader and the core are free. False if the reading has failed. */
static bool settle(struct stream *stream)
{
	const int status = worker_wait(&stream->worker);

	if (!stream->status)
		stream->status = status;
	return !stream->status;
}

/* The first failure counts. Returns false. */
GPUPROF_PRINTF(2, 3) static bool fail(struct stream *stream, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *cause = xvprintf(format, arguments);
	va_end(arguments);
	if (settle(stream))
		stream->status = stream->host->fail(stream->host, EINVAL, "%s", cause);
	free(cause);
	return false;
}

static bool refuse(struct stream *stream, const char *problem)
{
	return fail(stream, "its JSON is wrong in what starts at byte %" PRIu64 "%s: %s",
		    stream->passed + stream->at,
		    gzdirect(stream->file) ? "" : " once it is unpacked", problem);
}

static void judge_end(struct stream *stream)
{
	int error = Z_OK;
	const char *message = gzerror(stream->file, &error), *cause = strstr(message, ": ");

	stream->ended = true;
	stream->cut_short |= error == Z_BUF_ERROR;
	if (error != Z_OK && error != Z_BUF_ERROR)
		fail(stream, "%s: %s",
		     error == Z_ERRNO ? "reading failed" : "its gzip data is damaged",
		     cause ? cause + 2 : message);
}

/* Drops what is before `at`, and reads on. False if there is no more. */
static bool refill(struct stream *stream)
{
	struct buffer *window = &stream->window;

	if (stream->ended || stream->status)
		return false;
	window->count -= stream->at;
	vec_reserve(window, window->count + stream->at + READ_SIZE);
	memmove(window->at, window->at + stream->at, window->count);
	stream->passed += stream->at;
	stream->at = 0;

	const int size = gzread(stream->file, window->at + window->count, READ_SIZE);

	if (size <= 0) {
		judge_end(stream);
		return false;
	}
	window->count += (size_t)size;
	stream->offset = (uint64_t)gzoffset(stream->file);
	if (stream->passed > FREE_EXPANSION + MOST_EXPANSION * stream->offset)
		fail(stream,
		     "it unpacks to over %u times its size, as no trace does; if it is one, "
		     "gunzip it first",
		     MOST_EXPANSION);
	return !stream->status;
}

/* The next character that is not a space, which stays unread. */
static int peek(struct stream *stream)
{
	do {
		for (; stream->at < stream->window.count; stream->at++) {
			if (!is_space(stream->window.at[stream->at]))
				return (unsigned char)stream->window.at[stream->at];
		}
	} while (refill(stream));
	return END_OF_FILE;
}

static bool take(struct stream *stream, char wanted)
{
	const bool found = peek(stream) == wanted;

	stream->at += found;
	return found;
}

static bool run_out(struct stream *stream)
{
	stream->cut_short = true;
	return false;
}

/* A file system may leave zeros in place of what a crash kept it from writing. */
static bool expect(struct stream *stream, char wanted, const char *problem)
{
	return take(stream, wanted) ||
	       (peek(stream) <= '\0' ? run_out(stream) : refuse(stream, problem));
}

/* Where the value ends, or NULL if that is past `end`. */
static const char *scan(struct scanner *scanner, const char *at, const char *end)
{
	for (; at < end; at++) {
		const bool opens = *at == '{' || *at == '[', closes = *at == '}' || *at == ']';

		if (scanner->quoted) {
			scanner->quoted = scanner->escaped || *at != '"';
			scanner->escaped = !scanner->escaped && *at == '\\';
			if (!scanner->quoted && !scanner->depth)
				return at + 1;
		} else if (!scanner->depth && (closes || *at == ',' || is_space(*at))) {
			return at;
		} else if (closes && !--scanner->depth) {
			return at + 1;
		} else {
			scanner->quoted = *at == '"';
			scanner->depth += opens;
		}
	}
	return NULL;
}

/* Gets the next value whole into the window, at `at`. Without `size` it is only passed over. */
static bool frame_value(struct stream *stream, size_t *size)
{
	struct scanner scanner = {0};
	const struct buffer *window = &stream->window;
	const char *end = NULL;

	if (peek(stream) <= '\0')
		return run_out(stream);
	for (size_t scanned = 0; !(end = scan(&scanner, window->at + stream->at + scanned,
					      window->at + window->count));) {
		if (!size)
			stream->at = window->count;
		scanned = window->count - stream->at;
		if (scanned > LARGEST_VALUE_MIB << 20)
			return refuse(stream, "it goes on for over 4 MiB, the limit for one event");
		if (!refill(stream))
			return run_out(stream);
	}
	if (!size)
		stream->at = (size_t)(end - window->at);
	else if (!(*size = (size_t)(end - window->at) - stream->at))
		return refuse(stream, "a value is missing");
	return true;
}

/* The size of what seem to be whole events, or 0. */
static size_t guess_batch(const struct stream *stream)
{
	const char *start = stream->window.at + stream->at;

	for (const char *brace = stream->window.at + stream->window.count;
	     (brace = memrchr(start, '{', (size_t)(brace - start)));) {
		const char *at = brace;

		while (at > start && is_space(at[-1]))
			at--;
		if (at == start || *--at != ',')
			continue;
		while (at > start && is_space(at[-1]))
			at--;
		if (at > start && at[-1] == '}')
			return (size_t)(at - start);
	}
	return 0;
}

/* Returns NULL, or what is wrong with those bytes. */
static const char *deliver(struct stream *stream, size_t size)
{
	struct json_parser *parser = stream->parser;
	struct json_batch batch = {0};
	const char *problem = json_parse(parser, stream->window.at + stream->at, size, &batch);

	if (problem || !settle(stream))
		return problem;
	stream->import->progress(stream->import, stream->offset, stream->import->file_size);
	worker_give(&stream->worker, batch);
	stream->parser = stream->spare;
	stream->spare = parser;
	stream->at += size;
	return NULL;
}

/* After the opening bracket. The format lets a bare array go without its closing one. */
static bool read_events(struct stream *stream, bool bare)
{
	uint64_t careful_until = 0;

	stream->has_events = true;
	while (!take(stream, ']') && !stream->status) {
		size_t size = 0;

		if (bare && peek(stream) == END_OF_FILE)
			return true;
		if (stream->passed + stream->at >= careful_until) {
			size = guess_batch(stream);
			careful_until = stream->passed + stream->window.count;
		}
		if (!size || deliver(stream, size)) {
			if (!frame_value(stream, &size))
				return false;

			const char *problem = deliver(stream, size);

			if (problem)
				return refuse(stream, problem);
		}
		if (peek(stream) != ']' && !(bare && peek(stream) == END_OF_FILE) &&
		    !expect(stream, ',', "a comma is missing between two events"))
			return false;
	}
	return !stream->status;
}

static bool read_member(struct stream *stream, const char *key)
{
	struct buffer wrapped = {0};
	struct json_batch batch = {0};
	size_t size = 0;

	if (!settle(stream) || !frame_value(stream, &size))
		return false;

	const char *value = stream->window.at + stream->at;
	const size_t brackets = *value == '[';
	const bool plain = *value != '[' && *value != '{';

	buffer_add(&wrapped, plain ? "{\"\":" : "");
	buffer_bytes(&wrapped, value + brackets, size - 2 * brackets);
	buffer_add(&wrapped, plain ? "}" : "");

	const char *problem = json_parse(stream->parser, wrapped.at, wrapped.count, &batch);

	vec_free(&wrapped);
	if (problem)
		return refuse(stream, problem);
	for (size_t i = 0; i < batch.count; i++)
		stream->reader->member(stream->reader->context, key, &batch.at[i]);
	stream->at += size;
	return true;
}

static bool is_key(const char *quoted, size_t size, const char *key)
{
	return size == strlen(key) + 2 && memcmp(quoted + 1, key, size - 2) == 0;
}

static bool read_pair(struct stream *stream)
{
	const char *const *key = stream->reader->keys;
	size_t size = 0;

	if (peek(stream) != '"')
		return expect(stream, '"', "a key in double quotes is missing");
	if (!frame_value(stream, &size))
		return false;

	const bool events = is_key(stream->window.at + stream->at, size, EVENTS_KEY);

	while (*key && !is_key(stream->window.at + stream->at, size, *key))
		key++;
	stream->at += size;
	if (!expect(stream, ':', "a colon is missing"))
		return false;
	if (events)
		return expect(stream, '[', EVENTS_KEY " is not an array") &&
		       read_events(stream, false);
	return *key ? read_member(stream, *key) : frame_value(stream, NULL);
}

/* After the opening brace. */
static bool read_object(struct stream *stream)
{
	while (!take(stream, '}')) {
		if (!read_pair(stream) ||
		    (peek(stream) != '}' && !expect(stream, ',', "a comma is missing")))
			return false;
	}
	return true;
}

static void refuse_start(struct stream *stream)
{
	const struct buffer *window = &stream->window;
	const char *kind = file_kind_of(window->at, window->count);

	if (kind)
		fail(stream, "it holds %s", kind);
	else if (window->count >= 2 &&
		 (!memcmp(window->at, "\xff\xfe", 2) || !memcmp(window->at, "\xfe\xff", 2) ||
		  !window->at[0] != !window->at[1]))
		fail(stream, "it is in UTF-16; convert it with `iconv -f utf-16 -t utf-8`");
	else
		fail(stream, "what it holds is not a JSON trace, which starts with { or [");
}

static void read_document(struct stream *stream)
{
	const size_t mark = strlen(BYTE_ORDER_MARK);
	bool whole = false;

	if (refill(stream) && stream->window.count >= mark &&
	    memcmp(stream->window.at, BYTE_ORDER_MARK, mark) == 0)
		stream->at = mark;
	if (take(stream, '['))
		whole = read_events(stream, true);
	else if (take(stream, '{'))
		whole = read_object(stream);
	else if (!stream->status && !stream->cut_short)
		refuse_start(stream);
	if (whole && !stream->has_events)
		fail(stream, "it is JSON, but not a trace: it has no " EVENTS_KEY);
	else if (whole && peek(stream) > '\0')
		refuse(stream, "more follows the end of the trace; give each trace a file");
}

int stream_read(const struct gpuprof_host *host, const struct gpuprof_import *import,
		const struct stream_reader *reader)
{
	const int fd = dup(import->fd);
	struct stream stream = {
		host, import, reader, {reader}, .file = fd < 0 ? NULL : gzdopen(fd, "rb")};

	if (!stream.file)
		return host->fail(host, errno, "%s", strerror(errno));
	gzbuffer(stream.file, READ_SIZE / 8);
	stream.parser = json_parser_new();
	stream.spare = json_parser_new();
	read_document(&stream);
	settle(&stream);
	worker_stop(&stream.worker);
	if (stream.cut_short)
		import->cut_short(import);
	json_parser_free(stream.parser);
	json_parser_free(stream.spare);
	vec_free(&stream.window);
	gzclose(stream.file);
	return stream.status;
}

/* A trace's first key may be anything, and its events may come long after the head. */
uint32_t stream_recognise(const char *head, size_t size)
{
	const size_t mark = strlen(BYTE_ORDER_MARK);
	const char *start = head + (strncmp(head, BYTE_ORDER_MARK, mark) == 0 ? mark : 0);

	start += strspn(start, " \t\r\n");
	if (*start == '{' || *start == '[')
		return strstr(start, "\"" EVENTS_KEY "\"") || strstr(start, "\"ph\"")
			       ? GPUPROF_MINE
			       : GPUPROF_PERHAPS_MINE;
	return strncmp(head, GZIP_MAGIC, strlen(GZIP_MAGIC)) == 0 ||
			       strstr(head, "\"" EVENTS_KEY "\"") ||
			       (size > 4 &&
				(memmem(head, 5, "{\0", 2) || memmem(head, 5, "[\0", 2)))
		       ? GPUPROF_PERHAPS_MINE
		       : GPUPROF_NOT_MINE;
}
