/* What the parts that are built on a session use of it. route.h has the session itself. */
#pragma once

#include "route.h"

/* pmc_open(), for callers that have settled the route themselves. */
int session_open(struct pmc_session **out, const char *events, const struct pmc_options *options,
		 struct error *error);

/* Where a finished region's slots went. Returns false if it has no breakdown. */
bool region_breakdown(struct pmc_session *session, const struct region *region,
		      struct pmu_breakdown *out);
