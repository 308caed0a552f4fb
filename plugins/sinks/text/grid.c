/* Measures and prints aligned columns. */
#include "grid.h"

#include <stdlib.h>
#include <string.h>

#define GAP 2
#define NARROWEST_NAME 16
#define ROOMY_NAME 20

void grid_row(struct grid *grid)
{
	vec_reserve(&grid->rows, grid->rows.count + 1);
	grid->rows.count++;
	grid->column = 0;
}

void grid_add(struct grid *grid, const char *text)
{
	if (grid->column < GRID_COLUMNS)
		grid->rows.at[grid->rows.count - 1][grid->column++] = xstrdup(text);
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
		others += column && widths[column] ? GAP + widths[column] : 0;
	}
	if (grid->optional && widths[grid->optional] &&
	    others + (widths[0] < ROOMY_NAME ? widths[0] : ROOMY_NAME) > room) {
		others -= GAP + widths[grid->optional];
		widths[grid->optional] = 0;
	}

	const size_t most = room > others + NARROWEST_NAME ? room - others : NARROWEST_NAME;

	widths[0] = widths[0] > most ? most : widths[0];
}

static void print_row(const struct grid *grid, size_t row, const size_t *widths, FILE *out)
{
	size_t owed = 0; /* spaces are written late, so that no line ends in them */

	for (size_t column = 0; column < GRID_COLUMNS; column++) {
		struct words words = {""};

		if (!widths[column])
			continue;
		readable_append(&words, cell(grid, row, column));
		readable_fit(&words, widths[column]);

		const size_t padding = widths[column] - readable_width(words.text);

		owed += grid->left[column] ? 0 : padding;
		if (*words.text) {
			fprintf(out, "%*s%s", (int)owed, "", words.text);
			owed = 0;
		}
		owed += GAP + (grid->left[column] ? padding : 0);
	}
}

void grid_print(struct grid *grid, const struct screen *screen)
{
	size_t widths[GRID_COLUMNS];

	measure(grid, screen->width, widths);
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
