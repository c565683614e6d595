/* From a lease's totals to a sample. */
#pragma once

#include "meter.h"

/* Brings the lease's totals up to date, and if PERF_METRICS is in use starts it afresh. */
int lease_mark(struct tenancy *tenancy, struct error *error);

/* What was counted between @before and the lease's latest totals. Returns the verdict. */
unsigned lease_sample(const struct tenancy *tenancy, const struct wire_lease *before,
		      struct sample *out);
