/* What the parts that are built on a session use of it. route.h has the session itself. */
#pragma once

#include "count/breakdown.h"
#include "route.h"

/* pmc_open(), for callers that have settled the route themselves. */
int session_open(struct pmc_session **out, const char *events, const struct pmc_options *options,
		 struct error *error);

/* Where a finished region's slots went. Returns false if it has no breakdown. */
bool region_breakdown(struct pmc_session *session, const struct region *region,
		      struct pmu_breakdown *out);

/* What the top-down item of @map counted in a finished region. */
struct sample region_sample(struct pmc_session *session, const struct lane_map *map,
			    const struct region *region);

/* Returns false if the list has no metric, or the region no counts. */
bool region_metric_counts(struct pmc_session *session, const struct region *region,
			  struct metric_counts *out);
