/* Perf groups on the calling thread, one for each type of core, by the perf or the broker route. */
#pragma once

#include "count/connection.h"
#include "pmcclient.h"
#include "pmu/selection.h"
#include "sys/host.h"
#include "sys/perf.h"

struct core_type {
	struct host_pmu pmu;
	struct pmu_core core;
	unsigned cpu; /* one of this type */
	bool in_affinity;
	bool has_watchdog; /* on a CPU where the thread may run */
};

/* The types of core that the thread can reach. */
struct core_types {
	unsigned n;
	struct core_type type[HOST_MAX_PMUS];
};

struct group_source {
	enum pmc_route route;
	struct connection *connection;
	uint32_t flags; /* PERF_GROUP_FOLLOW, PERF_GROUP_FLEXIBLE */
};

/* On a hybrid the thread visits each type once for its CPUID, the first time in a process. */
int core_types_find(struct core_types *out, struct error *error);

/* The type that the thread is on now, or -1. */
int core_types_current(const struct core_types *types);

/* Whether the machine has several types, even if the thread can reach only one for now. */
static inline bool core_types_mixed(const struct core_types *types)
{
	return types->type[0].pmu.type != 0;
}

/* Whether @error on this type need not fail the whole, as the thread does not count there. */
bool core_type_may_fail(const struct core_type *type, const struct pmu_item *items,
			unsigned n_items, int error);

int group_select(struct pmu_selection *out, const struct group_source *source,
		 const struct core_type *type, const struct pmu_item *items, unsigned n_items,
		 struct error *error);

int group_open(struct perf_group *out, const struct group_source *source,
	       const struct core_type *type, const struct pmu_event *events, unsigned n_events,
	       struct error *error);

int explain_starved(struct error *error);
