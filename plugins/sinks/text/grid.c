/* Measures and prints aligned columns. */
#include "grid.h"

#include "distinct.h"

#include <stdlib.h>
#include <string.h>

#define GAP 2
#define NARROWEST_NAME 16
#define ROOMY_NAME 20
#define NAME_BESIDE_SOURCE 32
#define NARROWEST_SOURCE 12

void grid_row(struct grid *grid)
{
	vec_reserve(&grid->rows, grid->rows.count + 1);
	grid->rows.count++;
	grid->column = 0;
}

void grid_add(struct grid *grid, const char *text)
{
	if (grid->column < GRID_COLUMNS)
		grid->rows.at[grid->rows.count - 1][grid->column++] = readable_copy(text);
}

static const char *cell(const struct grid *grid, size_t row, size_t column)
{
	return grid->rows.at[row][column] ? grid->rows.at[row][column] : "";
}

static void measure(const struct grid *grid, size_t room, size_t widths[GRID_COLUMNS])
{
	size_t others = 0;

	for (size_t column = 0; column < GRID_COLUMNS; column++) {
		widths[column] = 0;
		/* The heading comes last, and counts only if the column has something under it. */
		for (size_t row = grid->rows.count; row-- > (widths[column] ? 0 : 1);) {
			const size_t width = readable_width(cell(grid, row, column));

			widths[column] = width > widths[column] ? width : widths[column];
		}
		widths[column] = MIN(widths[column], DISTINCT_WIDEST);
		if (column && grid->widest && grid->left[column])
			widths[column] =
				MIN(widths[column],
				    MAX(grid->widest, readable_width(cell(grid, 0, column))));
		others += column && column != grid->source && widths[column] ? GAP + widths[column]
									     : 0;
	}
	if (grid->optional && widths[grid->optional] &&
	    others + (widths[0] < ROOMY_NAME ? widths[0] : ROOMY_NAME) > room) {
		others -= GAP + widths[grid->optional];
		widths[grid->optional] = 0;
	}

	const size_t most = room > others + NARROWEST_NAME ? room - others : NARROWEST_NAME;

	widths[0] = widths[0] > most ? most : widths[0];
	if (grid->source && widths[grid->source]) {
		widths[0] = MIN(widths[0], NAME_BESIDE_SOURCE);

		const size_t left = room - MIN(widths[0] + others + GAP, room);

		widths[grid->source] =
			left < NARROWEST_SOURCE ? 0 : MIN(widths[grid->source], left);
	}
}

static void shorten_column(struct grid *grid, size_t column, size_t width)
{
	const size_t count = grid->rows.count;
	bool too_wide = false;

	for (size_t row = 0; row < count; row++)
		too_wide |= readable_width(cell(grid, row, column)) > width;
	if (!too_wide || !width)
		return;

	struct entry *entries = xcalloc(count, sizeof(*entries));

	for (size_t row = 0; row < count; row++)
		entries[row].whole = cell(grid, row, column);
	shorten_distinctly(entries, count, width,
			   column && column == grid->source ? readable_cut : readable_fit);
	for (size_t row = 0; row < count; row++) {
		free(grid->rows.at[row][column]);
		grid->rows.at[row][column] = xstrdup(entries[row].shown.text);
	}
	free(entries);
}

static void print_row(const struct grid *grid, size_t row, const size_t *widths, FILE *out)
{
	size_t owed = 0; /* spaces are written late, so that no line ends in them */

	for (size_t column = 0; column < GRID_COLUMNS; column++) {
		const char *text = cell(grid, row, column);

		if (!widths[column])
			continue;

		const size_t padding = widths[column] - MIN(readable_width(text), widths[column]);

		owed += grid->left[column] ? 0 : padding;
		if (*text) {
			fprintf(out, "%*s%s", (int)owed, "", text);
			owed = 0;
		}
		owed += GAP + (grid->left[column] ? padding : 0);
	}
}

void grid_print(struct grid *grid, const struct screen *screen)
{
	size_t widths[GRID_COLUMNS];

	measure(grid, screen->width, widths);
	for (size_t column = 0; column < GRID_COLUMNS; column++)
		shorten_column(grid, column, widths[column]);
	for (size_t row = 0; row < grid->rows.count && grid->rows.count > 1; row++) {
		fprintf(screen->out, "%s%s", row ? "" : "\n", row ? "" : screen->bold);
		print_row(grid, row, widths, screen->out);
		fprintf(screen->out, "%s\n", row ? "" : screen->plain);
	}
	for (size_t row = 0; row < grid->rows.count; row++) {
		for (size_t column = 0; column < GRID_COLUMNS; column++)
			free(grid->rows.at[row][column]);
	}
	vec_free(&grid->rows);
}
