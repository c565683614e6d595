/*
 * The metrics that a command line asks for, compiled for one type of core. A set also holds the
 * metrics that their thresholds name, which are evaluated but not shown.
 */
#pragma once

#include "command.h"
#include "counts.h"

enum flag {
	FLAG_UNKNOWN, /* there is no threshold, or it has no value */
	FLAG_CLEAR,
	FLAG_RAISED,
};

struct metric {
	struct pmu_catalog_metric definition;
	struct pmu_metric formula;
	struct metric_input *inputs; /* the formula's */
	struct pmu_metric threshold; /* its inputs are metrics; it has no terms if there is none */
	char *fault;                 /* why its expression was refused, or NULL */
	char *obstacle;              /* why it cannot be counted on this core, or NULL */

	struct metric_result result;
	enum flag flag;
	bool shown, is_portable;
	bool wanted; /* its inputs are being counted */
};

#define MAX_ASSUMPTIONS 4

struct metric_set {
	const struct arguments *arguments;
	struct pmu_input_scope scope;
	const struct counts *saved; /* if set, an event is known if it is among them */
	const char *assumptions[MAX_ASSUMPTIONS]; /* such as "#smt_on=0"; the unused are NULL */
	bool ignores_smt;
	unsigned n;
	struct metric **metrics;
};

#define FOR_EACH_METRIC(each, set)                          \
	for (struct metric **at_ = (set)->metrics, *(each); \
	     at_ && at_ < (set)->metrics + (set)->n && ((each) = *at_); at_++)

/* @catalog may be NULL, which leaves the portable metrics. */
void metric_set_init(struct metric_set *set, const struct arguments *arguments,
		     const struct pmu_core *core, const struct pmu_catalog *catalog);
void metric_set_free(struct metric_set *set);

/* Fails with -EINVAL if --constant names something that no expression can use. */
int metric_set_check_constants(const struct metric_set *set, struct error *error);

/* Whether a list of names, separated by commas, needs a catalog. */
bool metric_names_are_portable(const char *names);

/* Shows a metric, or every metric of a group. Fails with -ENOENT, or -EINVAL for a faulty metric.
 */
int metric_set_add(struct metric_set *set, const char *name, struct error *error);
void metric_set_add_all(struct metric_set *set);

/* Compiles a metric unless the set has it, and shows it. A fault becomes its reason. */
struct metric *metric_set_show(struct metric_set *set, const struct pmu_catalog_metric *definition);

/* The catalog's metrics and then the portable ones. Returns false past the last. */
bool metric_set_definition(const struct metric_set *set, unsigned index,
			   struct pmu_catalog_metric *out);

/* Among those in the set; or NULL. */
struct metric *metric_set_find(const struct metric_set *set, const char *name);

/* Gives each metric its result and its flag. */
void metric_set_evaluate(struct metric_set *set, const struct counts *counts);
