/* Linear least squares for several measured quantities at once, fed one observation at a time. */
#ifndef NVIDIA_KERNELS_REGRESSION_H
#define NVIDIA_KERNELS_REGRESSION_H

#include <stddef.h>
#include <stdint.h>

#define MAX_TERMS 64
#define MAX_QUANTITIES 8

/* All zeros is an empty one. */
struct regression {
	double products[MAX_TERMS][MAX_TERMS]; /* of the terms with each other */
	double sums[MAX_QUANTITIES][MAX_TERMS], squares[MAX_QUANTITIES];
	uint64_t count;
};

struct fit {
	double slopes[MAX_QUANTITIES][MAX_TERMS];
	double scatter[MAX_QUANTITIES]; /* the standard deviation of what is left over */
	/* Times a scatter, it is a slope's standard error. It is huge for terms that move as one.
	 */
	double uncertainty[MAX_TERMS];
};

/* An observation in which every term is 0 says nothing, and is left out. */
void regression_add(struct regression *regression, const double terms[MAX_TERMS],
		    const double quantities[MAX_QUANTITIES]);
/* Uses the regression up. */
void regression_solve(struct regression *regression, struct fit *fit);

#endif
