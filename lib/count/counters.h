/*
 * The claim that the counters count.
 *
 * A hypervisor can accept a counter's settings and leave it at 0, most often when the host keeps
 * one for itself and the guest uses them all. So in a guest, every counter is run at once before
 * the first group opens, and groups are kept off those that stood still. pmcd does the same for a
 * lease.
 *
 * A hypervisor can also filter single events, and a counter can die later. That shows only in the
 * events that cannot stay at 0, so those are looked at after each measurement.
 */
#pragma once

#include "count/padding.h"
#include "count/source.h"

/* Both are by COUNTER_ number. The NMI watchdog's counter is not tried, and no group gets it. */
struct counter_trial {
	uint64_t tried, dead;
	bool complete; /* not if another perf user held some counters, or the core is not x86 */
};

/* Runs all the counters that perf gives this thread at once, on a CPU of that type. */
int counters_try(const struct group_source *source, const struct core_type *type,
		 struct counter_trial *out, struct error *error);

/*
 * The counters to avoid: none on bare metal, and in a guest those of a trial, which the process
 * remembers. Fails with PMC_CAUSE_DEAD_COUNTERS if none works.
 */
int counters_find_dead(const struct group_source *source, const struct core_type *type,
		       uint64_t *dead, struct error *error);

/*
 * After counters_find_dead(): whether the host is short of counters, as under KVM. It is then how
 * many run at once that matters, and any one may stop when there are too many. The dead counters
 * are the highest general ones, and no group may be filled up to them.
 */
bool counters_are_rationed(const struct core_type *type);

/* Where they are: fails with -EBUSY if the plan and other users' events together are too many. */
int counters_check_room(const struct group_source *source, const struct core_type *type,
			const struct padded_group *plan, struct error *error);

/* After counters_find_dead(): whether this is a guest in which some counters could not be tried. */
bool counters_are_unchecked(const struct core_type *type);

/* With the rings below: far more than a short region ran, so reference cycles must have moved. */
#define WORK_WAS_LONG BIT(8)

/*
 * The events whose @values cannot be counts, as a mask: those that pmu_event_must_move() names and
 * that are 0 though work ran in their mode. Work is known to have run in @rings (PMU_EVENT_USER,
 * PMU_EVENT_KERNEL or neither), and in any mode in which another of the events counted something.
 */
uint32_t counters_stuck(const struct pmu_core *core, const struct pmu_event *events,
			const uint64_t *values, unsigned n_events, uint32_t rings);
