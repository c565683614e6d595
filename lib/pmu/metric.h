/*
 * A metric is an expression over counts and other metrics. Compiling one for a machine folds in the
 * metrics that it uses and the machine's constants, which leaves a list of inputs to count. It is
 * evaluated afterwards, from finished counts, and has either a value or a reason why not.
 */
#pragma once

#include "pmu/catalog.h"
#include "pmu/expression.h"

#define PMU_METRIC_MAX_NAMES 512 /* events, metrics and constants, in one metric */

/* They use portable events alone, so they need no catalog. A NULL name ends the table. */
extern const struct pmu_catalog_metric pmu_portable_metrics[];

/* In any case, and with '_' for '-'. Returns NULL for any other name. */
const struct pmu_catalog_metric *pmu_portable_metric(const char *name);

/* Whether @group, in any case, is one of the metric's. */
bool pmu_metric_in_group(const struct pmu_catalog_metric *definition, const char *group);

/* What the names in an expression mean. */
struct pmu_metric_scope {
	const struct pmu_catalog *catalog; /* with NULL, every name is an input */
	/* A constant, or the result of a function of a name. NaN if it is not known. */
	double (*fact)(void *context, enum pmu_name_use use, const char *name);
	void *context;
};

/* It keeps no pointer into the catalog. All zeros may be freed. */
struct pmu_metric {
	struct pmu_terms terms;
	unsigned root, n_names, n_inputs;
	struct pmu_metric_name *names;
	const char **inputs; /* the counts that it needs here, named as for perf's -e */
};

/* Fails with -EINVAL if it is malformed, past a limit or part of a cycle. @name is for messages. */
int pmu_metric_compile(struct pmu_metric *out, const char *name, const char *expression,
		       const struct pmu_metric_scope *scope, struct error *error);
void pmu_metric_free(struct pmu_metric *metric);

/*
 * @counts has a number for each input, or NaN. @why may be NULL, or say for each missing input why
 * it is missing, in words that follow "needs NAME, which". The terms serve as scratch space, so a
 * metric is for one thread at a time.
 *
 * Returns 0, or -ENODATA with NaN in @out and the reason in @error.
 */
int pmu_metric_evaluate(struct pmu_metric *metric, const double *counts, const char *const *why,
			double *out, struct error *error);

/* How far the value may be off, if each count may be off by its entry in @errors. */
double pmu_metric_error(struct pmu_metric *metric, double *counts, const double *errors);

/*
 * Before counting: fails as above if no counts could give it a value. Input i cannot be counted if
 * why[i] is not NULL.
 */
int pmu_metric_check(struct pmu_metric *metric, const char *const *why, struct error *error);
