/* Metrics' results as JSON and in tables. */
#pragma once

#include "output.h"
#include "set.h"

/* Adds an entry to the array @metrics, and returns it. @value is as the expression gives it. */
json_object *metric_add_json(json_object *metrics, const struct metric *metric);
void metric_add_json_flag(json_object *entry, enum flag flag);

/* The value in the table's scale, such as "97.1", or "-". Returns @buffer. */
const char *metric_value_text(const struct metric *metric, char buffer[CELL_SIZE]);

struct libscols_table *metric_table_new(void);

/* A row for each metric that is shown. @core, unless NULL, follows each name. */
void metric_table_add(struct libscols_table *table, const struct metric_set *set, const char *core);

/* Fills lines of up to 80 columns, each after @indent. */
void print_wrapped(FILE *stream, const char *indent, const char *text);
