/* Where shortened texts read alike, shows the part in which they differ, or else numbers them. */
#include "distinct.h"

#include "host/map.h"

#include <ctype.h>

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;
	const int order = strcmp(a->shown.text, b->shown.text);

	return order ? order : strcmp(a->whole, b->whole);
}

static size_t shared_bytes(const char *a, const char *b)
{
	size_t length = 0;

	while (a[length] && a[length] == b[length])
		length++;
	return length;
}

/* "head...part...", where the part holds the byte `at`, from the start of its word if it can. */
static struct words around(const char *whole, size_t at, size_t width)
{
	const size_t head = width / 2, room = width - head - strlen(ELLIPSIS);
	const size_t length = readable_width(whole);
	struct words words = readable_cut(whole, head + strlen(ELLIPSIS));

	for (size_t lead = 0; at && lead < room / 3 && isalnum((unsigned char)whole[at - 1]);
	     lead++)
		at--;
	while (at && (whole[at] & 0xc0) == 0x80)
		at--;

	const size_t first = MIN(length - readable_width(whole + at), length - room);

	if (first <= head + strlen(ELLIPSIS))
		return readable_cut(whole, width);
	readable_append(&words, readable_cut(readable_skip(whole, first), room).text);
	return words;
}

/* They are sorted, so the text that shares most with each is the next different one either way. */
static void show_differences(struct entry **alike, size_t count, size_t width)
{
	for (size_t start = 0, end = 0; start < count; start = end) {
		const char *whole = alike[start]->whole;

		while (end < count && strcmp(alike[end]->whole, whole) == 0)
			end++;
		if (end - start == count || readable_width(whole) <= width)
			continue;

		const size_t at = MAX(start ? shared_bytes(whole, alike[start - 1]->whole) : 0,
				      end < count ? shared_bytes(whole, alike[end]->whole) : 0);

		for (size_t i = start; i < end; i++)
			alike[i]->shown = around(whole, at, width);
	}
}

struct claim {
	const char *whole; /* that is shown as the key */
	size_t rivals;
};

static struct claim *claim_on(struct map *claims, const struct entry *entry)
{
	const char *text = entry->shown.text;
	struct claim *claim = map_get(claims, text, strlen(text), sizeof(*claim), NULL);

	claim->whole = claim->whole ? claim->whole : entry->whole;
	return claim;
}

static void number_the_rest(struct entry *entries, size_t count, size_t width)
{
	struct map claims = {0};

	for (struct entry *entry = entries; entry < entries + count; entry++) {
		if (strcmp(entry->whole, entry->shown.text) == 0)
			claim_on(&claims, entry);
	}
	for (struct entry *entry = entries; entry < entries + count; entry++) {
		struct claim *first = claim_on(&claims, entry);
		const struct words plain = entry->shown;
		char number[24];

		while (strcmp(claim_on(&claims, entry)->whole, entry->whole) != 0) {
			snprintf(number, sizeof(number), " #%zu", ++first->rivals + 1);
			entry->shown = readable_fit(plain.text, width - MIN(strlen(number), width));
			readable_append(&entry->shown, number);
		}
	}
	map_free(&claims);
}

void shorten_distinctly(struct entry *entries, size_t count, size_t width,
			struct words (*shorten)(const char *text, size_t width))
{
	VEC(struct entry *) sorted = {0};

	for (size_t i = 0; i < count; i++) {
		entries[i].shown = shorten(entries[i].whole, width);
		*vec_add(&sorted) = &entries[i];
	}
	vec_sort(&sorted, compare_entries);
	for (size_t start = 0, end = 0; start < count; start = end) {
		while (end < count &&
		       strcmp(sorted.at[end]->shown.text, sorted.at[start]->shown.text) == 0)
			end++;
		show_differences(sorted.at + start, end - start, width);
	}
	vec_free(&sorted);
	number_the_rest(entries, count, width);
}
