/* Everything that a lease puts on one core, and the register writes that put it there. */
#pragma once

#include "pmu/placement.h"

#define PMU_MAX_COUNTERS 32
#define PMU_MAX_SETTINGS 32
#define PMU_MAX_WRITES 72

/* A field of a control register, and what the lease sets it to. */
struct pmu_setting {
	uint32_t msr;
	uint32_t counter_msr; /* the counter that it switches on; 0 for a second register */
	uint64_t mask, value;
};

struct pmu_plan {
	/* The events asked for, in their order, then the fixed counters that every lease gets. */
	struct pmu_counter counters[PMU_MAX_COUNTERS];
	unsigned n_counters, n_requested;
	unsigned guard; /* the index of the counter that the kernel programs */
	uint64_t used;  /* by COUNTER_ number */
};

/* The register becomes (register & ~mask) | value. */
struct pmu_write {
	uint32_t msr;
	uint64_t mask, value;
	const char *purpose;
};

/* The COUNTER_ number on which the kernel will put a lease's guard. */
unsigned pmu_guard_counter(const struct pmu_core *core);

/* Returns 0, -ENODEV for a core that cannot be leased, or pmu_place()'s errors. */
int pmu_plan_build(struct pmu_plan *plan, const struct pmu_core *core,
		   const struct pmu_event *events, unsigned n_events, struct error *error);

/*
 * Finds each event among @counters, for a session that shares a lease. @found receives their
 * indexes. Returns whether all are there.
 */
bool pmu_counters_find(const struct pmu_counter *counters, unsigned n_counters,
		       const struct pmu_core *core, const struct pmu_event *events,
		       unsigned n_events, uint8_t *found);

/* The field that switches one counter on, without the interrupt bit. Not for PERF_METRICS. */
struct pmu_setting pmu_counter_setting(const struct pmu_counter *counter,
				       const struct pmu_core *core);

/*
 * How often its counts must be read so that none wraps unseen. An event that adds 16 a cycle at
 * 5 GHz uses a quarter of the narrowest counter in this time: 15 minutes at 48 bits, 3 seconds
 * at 40.
 */
unsigned pmu_plan_fold_seconds(const struct pmu_plan *plan, const struct pmu_core *core);

/* The control fields that pmcd sets, in the order in which it sets them. Returns how many. */
unsigned pmu_plan_settings(const struct pmu_plan *plan, const struct pmu_core *core,
			   struct pmu_setting settings[PMU_MAX_SETTINGS]);

/* The writes that start the lease's idle counters from zero. Returns how many. */
unsigned pmu_plan_writes(const struct pmu_plan *plan, const struct pmu_core *core,
			 struct pmu_write writes[PMU_MAX_WRITES]);

/* Keeps @event off the counters where it and a sibling's plan would corrupt each other. */
void pmu_event_avoid_sibling(struct pmu_event *event, const struct pmu_core *core,
			     const struct pmu_plan *sibling);
