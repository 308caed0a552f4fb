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

static error_code read_key(ondemand::field &member, json_field &field)
{
	const char *end = field.key = member.key().raw();

	while (*end != '"' && *end != '\\')
		end++;

	std::string_view key(field.key, static_cast<size_t>(end - field.key));

	if (*end == '\\')
		SIMDJSON_TRY(member.unescaped_key().get(key));
	field.key_length = settle(field.key, key);
	return simdjson::SUCCESS;
}

/* Some writers do not escape backslashes. Such a string stays as it was written. */
static void read_text(ondemand::value &value, std::string_view token, json_field &field)
{
	std::string_view text = token.substr(1, token.size() - 2), plain;

	field.type = JSON_TEXT;
	field.text = text.data();
	if (text.find('\\') != std::string_view::npos && !value.get_string().get(plain))
		text = plain;
	field.length = settle(field.text, text);
}

static error_code read_value(ondemand::value &value, json_field &field)
{
	std::string_view token = trimmed(value.raw_json_token());
	ondemand::object object;
	ondemand::array array;

	field.type = JSON_NESTED;
	if (token.empty() || strchr(",:]}", token[0]))
		return simdjson::TAPE_ERROR;
	if (token[0] == '"' && token.size() >= 2) {
		read_text(value, token, field);
		return simdjson::SUCCESS;
	}
	if (token[0] == '{') {
		SIMDJSON_TRY(value.get_object().get(object));
		SIMDJSON_TRY(object.raw_json().get(token));
	} else if (token[0] == '[') {
		SIMDJSON_TRY(value.get_array().get(array));
		SIMDJSON_TRY(array.raw_json().get(token));
	} else {
		field.type = JSON_BARE;
	}
	/* Some releases give an object's text with the token that follows it. */
	if (field.type == JSON_NESTED)
		token = token.substr(0, token.find_last_of("]}") + 1);
	field.text = token.data();
	field.length = static_cast<uint32_t>(token.size());
	return simdjson::SUCCESS;
}

/* With an `item`, the object is that one. Otherwise it is the "args" of the latest. */
static error_code read_object(json_parser &parser, ondemand::object object, json_item *item)
{
	std::vector<json_field> &fields = item ? parser.members : parser.args;
	size_t &count = item ? item->members.count : parser.items.back().args.count;

	for (auto result : object) {
		ondemand::field member;
		ondemand::object args;
		json_field field;

		SIMDJSON_TRY(std::move(result).get(member));
		SIMDJSON_TRY(read_key(member, field));
		if (item && field.key_length == 4 && memcmp(field.key, "args", 4) == 0 &&
		    member.value().raw_json_token().substr(0, 1) == "{") {
			SIMDJSON_TRY(member.value().get_object().get(args));
			SIMDJSON_TRY(read_object(parser, args, nullptr));
			continue;
		}
		SIMDJSON_TRY(read_value(member.value(), field));
		if (count < JSON_MOST_FIELDS) {
			fields.push_back(field);
			count++;
		}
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
		ondemand::object object;
		json_field ignored;

		SIMDJSON_TRY(std::move(result).get(value));
		if (parser.items.size() == most_items)
			return simdjson::CAPACITY;
		parser.items.emplace_back();
		if (value.raw_json_token().substr(0, 1) != "{") {
			SIMDJSON_TRY(read_value(value, ignored));
			continue;
		}
		SIMDJSON_TRY(value.get_object().get(object));
		SIMDJSON_TRY(read_object(parser, object, &parser.items.back()));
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
