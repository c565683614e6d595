/*
 * Finished counts, just measured or read from a file, and the evaluation of a metric on them.
 *
 * An input is found by its name, or else by its encoding, so that "cycles" serves for
 * CPU_CLK_UNHALTED.THREAD. All of a metric's inputs must have been counted in the same modes, and
 * they come from one pass if any pass has them all.
 */
#pragma once

#include "pmu/metric-input.h"

/* What tells one count from another. */
struct metric_input {
	char key[PMU_EXPRESSION_NAME_SIZE];
	uint32_t rings; /* 0 if the name gives none */
	struct pmu_input found;
	struct pmu_event event; /* if it is one; in user mode */
};

void metric_input_find(struct metric_input *out, const char *name,
		       const struct pmu_input_scope *scope);

struct count {
	struct metric_input of;
	uint64_t pass;   /* the same for counts that were taken together */
	double value;    /* NaN if there is none */
	const char *why; /* then: the words that follow "needs NAME, which" */
	double error;    /* how far the value may be off */
	double length;   /* of its pass, in any unit that all passes share; or 0 */
	bool spoiled, estimated;
	bool stood_still; /* it is 0, and any work would have moved it */
	bool all_cores;   /* summed over the types of core, so no use to one type's formulas */
};

struct counts {
	const struct pmu_core *core;
	unsigned n;
	struct count *count;
	uint32_t plain_rings;            /* what a name without rings is sure to have counted */
	const char *not_for_vendors;     /* why only portable metrics can use them, or NULL */
	const char *not_combinable;      /* why passes cannot be combined, or NULL */
	bool names_p_core, names_e_core; /* in saved counts */
};

/* The new count has no value yet, and lasts until the next is added. */
struct count *counts_add(struct counts *counts, const struct metric_input *of, uint64_t pass);
void counts_free(struct counts *counts);

bool counts_have(const struct counts *counts, const struct metric_input *input);

#define METRIC_REASON_SIZE 320

struct metric_result {
	double value; /* NaN if there is a reason */
	double error; /* how far the errors of the counts, and the mixing of passes, can move it */
	char reason[METRIC_REASON_SIZE];
	bool spoiled, estimated;
	bool together; /* its inputs were counted in one pass */
};

void metric_result_refuse(struct metric_result *result, const char *reason);

/* With @any_core, the formula holds for a sum over the types of core. */
void counts_evaluate(const struct counts *counts, struct pmu_metric *formula,
		     const struct metric_input *inputs, bool any_core, struct metric_result *out);
