/* Which counter each event gets. */
#pragma once

#include "pmu/event.h"

#define PMU_MAX_EVENTS 28

struct pmu_counter {
	struct pmu_event event; /* as programmed: an offcore event may have moved to its twin */
	uint32_t extra_msr;     /* 0: none */
	uint8_t number;         /* a COUNTER_ number */
};

/*
 * Checks the events and finds a fit whenever one exists. Raw events take the lowest counters
 * that still allow one, in list order; named events then take what is left, fixed counters first.
 *
 * Returns 0, -EINVAL, or -ENOSPC with the conflict named.
 */
int pmu_place(const struct pmu_core *core, const struct pmu_event *events, unsigned n_events,
	      struct pmu_counter *out, struct error *error);
