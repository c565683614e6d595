/* The inside of struct pmc_totals, for totals.c and its report. */
#pragma once

#include "checks.h"
#include "metrics.h"
#include "pmcclient.h"
#include "pmu/topdown.h"

#define N_CAUSES 32

#define STALE_TEXT                                                                       \
	"a session failed its check after these regions, so the sums may be wrong; see " \
	"`pmcctl doctor`, and measure again"

struct event_total {
	char name[PMU_ITEM_TEXT_SIZE];
	uint64_t regions, sum, min, max;
};

/* A session's check on which some of the sums depend. */
struct awaited_check {
	struct checks *of;
	uint64_t number;
};

struct pmc_totals {
	unsigned n_events; /* 0 until the first region gives the names */
	unsigned scopes;   /* by enum pmc_scope: those of the sessions that fed it */
	bool simulated;
	bool stale; /* by a check that is no longer among the awaited ones */
	uint64_t clean, spoiled, unmeasured, by_cause[N_CAUSES];
	char *unmeasured_reason; /* the first one given */
	struct awaited_check *awaited;
	size_t n_awaited;
	struct event_total events[PMC_MAX_EVENTS];
	struct pmu_breakdown breakdown;
	uint32_t metrics;            /* the items that are metrics */
	unsigned n_parts;            /* one for each way in which their inputs were counted */
	struct metric_counts *parts; /* each holds its plan */
};

bool totals_are_stale(const struct pmc_totals *totals);
