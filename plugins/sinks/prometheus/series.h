/* Prometheus's time series: values by labels, of which there are only so many, and their text. */
#ifndef PROMETHEUS_SERIES_H
#define PROMETHEUS_SERIES_H

#include "host/buffer.h"
#include "host/map.h"

#define MOST_FAMILIES 6
#define MOST_LABELS 3
#define OTHERS "(others)"

/* A name that ends in _total is a counter's, and one in _seconds has its values in ns. */
struct family {
	const char *name, *help;
};

/* Families whose series have the same labels. Both lists end early with NULL. */
struct group {
	const char *labels[MOST_LABELS];
	struct family families[MOST_FAMILIES];
};

/* A group's series. All zeros is an empty set. */
struct series_set {
	struct map series; /* struct series, by the text of its labels */
	struct map names; /* the same texts, without the label `estimate` */
};

struct series {
	double values[MOST_FAMILIES];
	bool present[MOST_FAMILIES];
};

/* The series with these values of the labels. Past `most` of them, that whose values are OTHERS. */
struct series *series_get(struct series_set *set, const struct group *group,
			  const char *const *values, bool estimate, size_t most);
void series_add(struct series *series, size_t family, double value);
/* Adds the text format's lines. `common` is labels that every series has. */
void series_print(struct buffer *out, const struct series_set *set, const struct group *group,
		  const char *common);
void series_free(struct series_set *set);

/* Adds `,name="value"`. */
void label_add(struct buffer *labels, const char *name, const char *value);

#endif
