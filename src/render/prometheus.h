/* Gauges in Prometheus's text format, as node_exporter's textfile collector and the Pushgateway take them. */
#pragma once

#include "base/string_set.h"

/* Set `arena` to use. */
struct gauges {
    struct arena *arena;
    MAP_OF(struct text) families; /* the format wants all samples of a name together */
    MAP_OF(int) label_sets;
};

/* Adds NAME="VALUE" to a list of labels, unless the value is empty. A name that is not valid is made so. */
const char *prometheus_label(struct arena *arena, const char *labels, const char *name, const char *value);

/* The same labels, with a number added if they were used before: Prometheus refuses two samples with the same. */
const char *prometheus_unique(struct gauges *gauges, const char *labels);

/* Leaves out a value that is not a number. */
void prometheus_add(struct gauges *gauges, const char *name, const char *help, const char *labels, double value);

char *prometheus_render(const struct gauges *gauges);
