/*
 * What a metric's input is on a given core. Vendors' formulas name whatever perf can count: core
 * events in several spellings, the bytes of PERF_METRICS, clocks, and units outside the core.
 */
#pragma once

#include "pmu/metric.h"

enum pmu_input_kind {
	PMU_INPUT_ABSENT, /* pmcd cannot count it here */
	PMU_INPUT_EVENT,
	PMU_INPUT_TOPDOWN, /* the slots of one byte of PERF_METRICS */
	PMU_INPUT_SECONDS, /* elapsed */
	PMU_INPUT_TSC,     /* the same, in ticks of the time-stamp counter */
};

struct pmu_input {
	enum pmu_input_kind kind;
	struct pmu_item item; /* an event, or the top-down item that reads the byte */
	unsigned byte;
	const char *why; /* if it is absent: the words that follow "needs NAME, which" */
};

/* Where inputs are looked up. */
struct pmu_input_scope {
	const struct pmu_core *core;
	const struct pmu_catalog *catalog; /* may be NULL */
};

void pmu_input_find(struct pmu_input *out, const char *name, const struct pmu_input_scope *scope);

/*
 * Spells a name one way: in lower case, without this core's own PMU around it, and without the
 * rings, which it returns as PMU_EVENT_ flags. "cpu_core/X,cmask=1/u" becomes "x,cmask=1".
 */
uint32_t pmu_input_key(const char *name, const struct pmu_core *core,
		       char key[PMU_EXPRESSION_NAME_SIZE]);

/* perf's names for the bytes of PERF_METRICS. */
extern const char *const pmu_topdown_input_names[8];
