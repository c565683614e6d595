/*
 * Keeping a perf group's events off counters that would miscount them: those that a hypervisor has
 * frozen, and those that an event cannot use if the kernel is too old to know that.
 *
 * Perf has no way to ask for a counter. But Linux on x86 hands them out by a fixed rule: events
 * that can use the fewest go first, and each takes the lowest free one, fixed counters before
 * general. So an extra event of the same kind, put just before one, occupies the counter that it
 * must not get.
 *
 * Other perf users would shift that layout. A full group leaves no room for them, and its members
 * on dead counters prove the layout by staying at 0.
 */
#pragma once

#include "count/core-types.h"
#include "sys/perf.h"

struct padded_group {
	unsigned n_events, n_members;
	struct pmu_event members[PMU_MAX_EVENTS]; /* in the order in which to open them */
	uint8_t counter[PMU_MAX_EVENTS];          /* the one that each member will get */
	uint8_t member_of[PMU_MAX_EVENTS];        /* for each event */
	uint64_t unsound[PMU_MAX_EVENTS];         /* for each event */
	uint32_t on_dead_counters;                /* by member */
};

bool padding_is_needed(const struct core_type *type, uint64_t dead, const struct pmu_event *events,
		       unsigned n_events);

/* With @fill, the group takes every general counter. Returns 0 or -ENOSPC. */
int padding_plan(struct padded_group *out, const struct core_type *type, uint64_t dead,
		 const struct pmu_event *events, unsigned n_events, bool fill, struct error *error);

/* Renumbers a group that was opened with the plan's members, so that the events come first. */
void padding_hide(struct perf_group *group, const struct padded_group *plan);
