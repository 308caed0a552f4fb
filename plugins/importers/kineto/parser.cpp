/*
 * The one file of C++, since simdjson has no interface for C. Numbers stay text, because a double
 * cannot hold a timestamp's nanoseconds. Strings are ended in place, behind the parser.
 */
#include "parser.h"

extern "C" {
#include "guest/macros.h"
#include "host/utf8.h"
}

/* These would assert on the depth of the input, which is not ours to choose. */
#define SIMDJSON_DEVELOPMENT_CHECKS 0
#define SIMDJSON_EXCEPTIONS 0
#include <simdjson.h>
#include <utility>
#include <vector>

using simdjson::error_code;
namespace ondemand = simdjson::ondemand;

/* A real batch has a few thousand. This bounds the memory that "[0,0,0,..." takes. */
static const size_t most_items = 1U << 18;

struct json_parser {
	ondemand::parser parser;
	std::vector<char> text;
	std::vector<json_field> members, args;
	std::vector<json_item> items;
	bool has_escapes; /* few batches do */
};

static std::string_view trimmed(std::string_view token)
{
	while (!token.empty() && static_cast<unsigned char>(token.back()) <= ' ')
		token.remove_suffix(1);
	return token;
}

/* `start` is in the parser's own copy of the input, where `text` was written with escapes. */
static uint32_t settle(const char *start, std::string_view text)
{
	char *place = const_cast<char *>(start);

	if (text.data() != start)
		memcpy(place, text.data(), text.size());
	place[text.size()] = '\0';
	return static_cast<uint32_t>(text.size());
}

static bool has_escapes(const json_parser &parser, std::string_view text)
{
	return parser.has_escapes && text.find('\\') != std::string_view::npos;
}

/* Only a colon and spaces lie between a key's closing quote and the value's `token`. */
static error_code read_key(const json_parser &parser, ondemand::field &member,
			   std::string_view token, json_field &field)
{
	const char *start = member.key().raw(), *end = token.data() - 1;

	while (end > start && *end != '"')
		end--;

	std::string_view key(start, static_cast<size_t>(end - start));

	if (has_escapes(parser, key))
		SIMDJSON_TRY(member.unescaped_key().get(key));
	field.key = start;
	field.key_length = settle(start, key);
	return simdjson::SUCCESS;
}

static error_code read_nested(ondemand::value &value, char bracket, json_field &field)
{
	ondemand::object object;
	ondemand::array array;
	std::string_view text;

	if (bracket == '{') {
		SIMDJSON_TRY(value.get_object().get(object));
		SIMDJSON_TRY(object.raw_json().get(text));
	} else {
		SIMDJSON_TRY(value.get_array().get(array));
		SIMDJSON_TRY(array.raw_json().get(text));
	}
	field.type = JSON_NESTED;
	field.text = text.data();
	/* Some releases give an object's text with the token that follows it. */
	field.length = static_cast<uint32_t>(text.find_last_of("]}") + 1);
	return simdjson::SUCCESS;
}

/* Some writers do not escape backslashes. Such a string stays as it was written. */
static inline __attribute__((always_inline)) error_code read_value(const json_parser &parser,
								   ondemand::value &value,
								   std::string_view token,
								   json_field &field)
{
	const char first = token.empty() ? ',' : token[0];

	if (first == '"' && token.size() >= 2) {
		std::string_view text(token.data() + 1, token.size() - 2), plain;

		field.type = JSON_TEXT;
		field.text = text.data();
		if (has_escapes(parser, text) && !value.get_string().get(plain))
			text = plain;
		field.length = settle(field.text, text);
		return simdjson::SUCCESS;
	}
	if (first == '{' || first == '[')
		return read_nested(value, first, field);
	field.type = JSON_BARE;
	field.text = token.data();
	field.length = static_cast<uint32_t>(token.size());
	return first == ',' || first == ':' || first == ']' || first == '}' ? simdjson::TAPE_ERROR
									    : simdjson::SUCCESS;
}

/* The object is the latest item, or else that item's "args". */
template <bool is_item> static error_code read_object(json_parser &parser, ondemand::value &whole)
{
	std::vector<json_field> &fields = is_item ? parser.members : parser.args;
	size_t &count = (is_item ? parser.items.back().members : parser.items.back().args).count;
	ondemand::object object;

	SIMDJSON_TRY(whole.get_object().get(object));
	for (auto result : object) {
		SIMDJSON_TRY(result.error());

		ondemand::field &member = result.value_unsafe();
		const std::string_view token = trimmed(member.value().raw_json_token());
		json_field &field = fields.emplace_back();

		SIMDJSON_TRY(read_key(parser, member, token, field));

		const bool is_args = is_item && token == "{" && strcmp(field.key, "args") == 0;

		SIMDJSON_TRY(is_args ? read_object<false>(parser, member.value())
				     : read_value(parser, member.value(), token, field));
		if (is_args || count == JSON_MOST_FIELDS)
			fields.pop_back();
		else
			count++;
	}
	return simdjson::SUCCESS;
}

static error_code read_items(json_parser &parser, size_t size)
{
	ondemand::document document;
	ondemand::array array;

	parser.members.clear();
	parser.args.clear();
	parser.items.clear();
	SIMDJSON_TRY(
		parser.parser.iterate(parser.text.data(), size, parser.text.size()).get(document));
	SIMDJSON_TRY(document.get_array().get(array));
	for (auto result : array) {
		ondemand::value value;
		json_field ignored;

		SIMDJSON_TRY(std::move(result).get(value));
		if (parser.items.size() == most_items)
			return simdjson::CAPACITY;
		parser.items.emplace_back();

		const std::string_view token = trimmed(value.raw_json_token());

		SIMDJSON_TRY(token == "{" ? read_object<true>(parser, value)
					  : read_value(parser, value, token, ignored));
	}
	/* There is a location only if something follows the array. */
	return document.current_location().error() ? simdjson::SUCCESS : simdjson::TAPE_ERROR;
}

json_parser *json_parser_new(void)
{
	return new json_parser;
}

const char *json_parse(json_parser *parser, const char *text, size_t size, json_batch *batch)
{
	const size_t room = size + 2 + simdjson::SIMDJSON_PADDING;

	parser->text.resize(MAX(room, parser->text.size()));

	char *copy = parser->text.data();

	parser->has_escapes = memchr(text, '\\', size) != nullptr;
	copy[0] = '[';
	memcpy(copy + 1, text, size);
	copy[size + 1] = ']';
	memset(copy + size + 2, 0, simdjson::SIMDJSON_PADDING);

	error_code error = read_items(*parser, size + 2);

	/* That is found before anything is changed. */
	if (error == simdjson::UTF8_ERROR) {
		for (char *at = copy; at < copy + size + 2; at += MAX(utf8_length(at), 1)) {
			if (!utf8_length(at))
				*at = '?';
		}
		error = read_items(*parser, size + 2);
	}
	if (error == simdjson::UNESCAPED_CHARS)
		return "a string holds a line break or another control character";
	if (error == simdjson::STRING_ERROR || error == simdjson::UNCLOSED_STRING)
		return "a string is malformed";
	if (error == simdjson::CAPACITY || error == simdjson::MEMALLOC)
		return "it is too large";
	if (error)
		return "a comma, colon, quote or bracket is missing or out of place";

	const json_field *members = parser->members.data(), *args = parser->args.data();

	for (json_item &item : parser->items) {
		item.members.at = std::exchange(members, members + item.members.count);
		item.args.at = std::exchange(args, args + item.args.count);
	}
	*batch = {parser->items.data(), parser->items.size()};
	return nullptr;
}

void json_parser_free(json_parser *parser)
{
	delete parser;
}
