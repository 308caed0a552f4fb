/* Solves the normal equations by inverting them, since the errors need the inverse too. */
#include "regression.h"

#include "guest/macros.h"

#include <math.h>

/* Keeps the equations solvable where a term never occurs, or two always occur alike. */
#define RIDGE 1e-4

void regression_add(struct regression *regression, const double terms[MAX_TERMS],
		    const double quantities[MAX_QUANTITIES])
{
	size_t present[MAX_TERMS], count = 0;

	for (size_t i = 0; i < MAX_TERMS; i++) {
		if (terms[i] > 0)
			present[count++] = i;
	}
	for (size_t i = 0; i < count; i++) {
		const size_t term = present[i];

		for (size_t j = 0; j < count; j++)
			regression->products[term][present[j]] += terms[term] * terms[present[j]];
		for (size_t q = 0; q < MAX_QUANTITIES; q++)
			regression->sums[q][term] += terms[term] * quantities[q];
	}
	for (size_t q = 0; count && q < MAX_QUANTITIES; q++)
		regression->squares[q] += quantities[q] * quantities[q];
	regression->count += count > 0;
}

/* Gauss-Jordan, in place. The matrix is positive definite, so it needs no pivoting. */
static void invert(double matrix[MAX_TERMS][MAX_TERMS])
{
	for (size_t pivot = 0; pivot < MAX_TERMS; pivot++) {
		const double scale = 1 / matrix[pivot][pivot];

		matrix[pivot][pivot] = 1;
		for (size_t column = 0; column < MAX_TERMS; column++)
			matrix[pivot][column] *= scale;
		for (size_t row = 0; row < MAX_TERMS; row++) {
			const double factor = matrix[row][pivot];

			if (row == pivot)
				continue;
			matrix[row][pivot] = 0;
			for (size_t column = 0; column < MAX_TERMS; column++)
				matrix[row][column] -= factor * matrix[pivot][column];
		}
	}
}

void regression_solve(struct regression *regression, struct fit *fit)
{
	double freedom = (double)regression->count;

	for (size_t i = 0; i < MAX_TERMS; i++) {
		freedom -= regression->products[i][i] > 0;
		regression->products[i][i] += RIDGE;
	}
	invert(regression->products);
	for (size_t i = 0; i < MAX_TERMS; i++)
		fit->uncertainty[i] = sqrt(regression->products[i][i]);
	for (size_t q = 0; q < MAX_QUANTITIES; q++) {
		double left = regression->squares[q];

		for (size_t i = 0; i < MAX_TERMS; i++) {
			fit->slopes[q][i] = 0;
			for (size_t j = 0; j < MAX_TERMS; j++)
				fit->slopes[q][i] +=
					regression->products[i][j] * regression->sums[q][j];
			left -= fit->slopes[q][i] * regression->sums[q][i];
		}
		fit->scatter[q] = sqrt(MAX(left, 0) / MAX(freedom, 1));
	}
}
