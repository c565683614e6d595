/*
 * Metrics of a command that is being measured: which events to count for them, and their values
 * afterwards. A vendor's formulas hold for one type of core, so each type has its own view of the
 * measurement. Portable metrics hold for the sum over all types.
 */
#pragma once

#include "measure/summary.h"
#include "set.h"

/* A count that a metric brought, as `stat` shows it. */
struct measured_row {
	char name[PMU_EXPRESSION_NAME_SIZE];
	const char *unit;
	struct place place; /* only the pass, unless it is an event */
	struct count_summary summary;
};

struct view {
	uint32_t types; /* of core */
	struct metric_set set;
	struct counts counts;
	struct measured_row *rows; /* one for each count */
	uint64_t running_ns;       /* 0 if the command never ran on these cores */
	double drift;              /* by what share the passes differ in cycles, at most */
	bool sibling_doubt;
};

/* With @vendors_too it loads the catalog of the first of @types. */
int view_open(struct view *view, struct measurement *measurement, uint32_t types, bool vendors_too,
	      struct error *error);
void view_close(struct view *view);

/* Adds a bundle of the metric's inputs, unless it has one already or can have no value here. */
void view_want(struct view *view, struct measurement *measurement, struct metric *metric,
	       struct bundles *bundles);

/* Gathers the counts of the runs so far, and evaluates the set on them. */
void view_evaluate(struct view *view, const struct measurement *measurement);
