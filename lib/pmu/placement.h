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

/* Whether the event corrupts the counter of the same number on the SMT sibling. */
bool pmu_event_leaks_to_sibling(const struct pmu_event *event, const struct pmu_core *core);

/*
 * Once it has booted with SMT on, Linux guards against that leak by scheduling only half the
 * general-purpose counters beside such an event. It opens a larger group all the same, and never
 * runs it. @fixed_taken are the fixed counters that others hold. Returns 0 or -ENOSPC.
 */
int pmu_check_half_rule(const struct pmu_core *core, const struct pmu_event *events,
			unsigned n_events, uint64_t fixed_taken, struct error *error);
