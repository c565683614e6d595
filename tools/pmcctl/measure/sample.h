/* From a lease's totals to a sample, and from a sample to a breakdown. */
#pragma once

#include "meter.h"

/* Brings the lease's totals up to date, and if PERF_METRICS is in use starts it afresh. */
int lease_mark(struct tenancy *tenancy, struct error *error);

/* What was counted between @before and the lease's latest totals. Returns the verdict. */
unsigned lease_sample(const struct tenancy *tenancy, const struct wire_lease *before,
		      struct sample *out);

/* The selection must have a top-down item. */
void sample_breakdown(const struct sample *sample, const struct pmu_selection *selection,
		      struct pmu_breakdown *out);
