/* Converts a file's encoding, and replaces the characters that editors add. */
#include "config/normalise.h"

#include <iconv.h>

static const struct {
	const char *from, *to;
} replacements[] = {
	{"\r\n", "\n"},		{"\r", "\n"},		{"\x1a", ""},
	{"\xef\xbb\xbf", ""},	{"\xe2\x80\x8b", ""},	{"\xc2\xa0", " "},
	{"\xe2\x80\x9c", "\""}, {"\xe2\x80\x9d", "\""}, {"\xe2\x80\x98", "'"},
	{"\xe2\x80\x99", "'"},
};

/* Windows editors and PowerShell save UTF-16, nearly always with a mark. */
static const char *wide_encoding(const byte_vec *file)
{
	const uint8_t *bytes = file->at;

	if (file->count < 2)
		return NULL;
	if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] && !bytes[1]))
		return "UTF-16LE";
	if ((bytes[0] == 0xfe && bytes[1] == 0xff) || (!bytes[0] && bytes[1]))
		return "UTF-16BE";
	return NULL;
}

static char *as_utf8(const byte_vec *file)
{
	const char *encoding = wide_encoding(file);
	char *text = xcalloc(file->count + 1, 2), *in = (char *)file->at, *out = text;
	size_t in_left = file->count, out_left = 2 * file->count;

	if (encoding) {
		iconv_t converter = iconv_open("UTF-8", encoding);

		if ((intptr_t)converter != -1) {
			iconv(converter, &in, &in_left, &out, &out_left);
			iconv_close(converter);
		}
	} else {
		out = mempcpy(text, in, in_left);
		in_left = 0;
	}
	if (in_left || strlen(text) != (size_t)(out - text)) {
		free(text);
		return NULL;
	}
	return text;
}

char *normalise_text(const byte_vec *file)
{
	char *text = as_utf8(file), *out = text;

	if (!text)
		return NULL;
	for (const char *in = text; *in;) {
		size_t i = 0;

		while (i < LENGTH(replacements) &&
		       strncmp(in, replacements[i].from, strlen(replacements[i].from)) != 0)
			i++;
		if (i == LENGTH(replacements)) {
			*out++ = *in++;
			continue;
		}
		in += strlen(replacements[i].from);
		out = mempcpy(out, replacements[i].to, strlen(replacements[i].to));
	}
	*out = '\0';
	return text;
}
