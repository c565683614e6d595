/* A client's side of a lease: choosing the events for a CPU, taking it, and reading it. */
#pragma once

#include "count/connection.h"
#include "pmu/selection.h"

struct tenancy {
	struct connection *connection;
	unsigned cpu;
	int sibling; /* or -1 */
	struct pmu_core core;
	struct pmu_selection selection;
	struct wire_lease lease;                /* as last heard of; id 0 if there is none */
	uint8_t event_counter[WIRE_MAX_EVENTS]; /* where each selected event is in lease.counters */
	uint32_t flags; /* the WIRE_ flags of the description, and then of the grant */
	struct wire_fds fds;
};

/* Asks what the CPU is, and whether the user already has a lease there. */
int tenancy_describe(struct tenancy *tenancy, struct connection *connection, unsigned cpu,
		     struct error *error);

/*
 * Chooses what to count. With @share and a lease there, it chooses among that lease's counters,
 * and if they will not do, among a free PMU's, so that the daemon says who is in the way.
 */
int tenancy_select(struct tenancy *tenancy, const struct pmu_item *items, unsigned n_items,
		   bool share, struct error *error);

/*
 * Takes the selected events, or with none the lease that is there. @items give the labels.
 * With @for_thread, fds gets the calling thread's ticket and switch event too.
 */
int tenancy_take(struct tenancy *tenancy, const struct pmu_item *items, uint32_t flags,
		 bool for_thread, struct error *error);

/* WIRE_READ, WIRE_RESET or WIRE_CLOSE. On success, lease is fresh. */
int tenancy_update(struct tenancy *tenancy, enum wire_type type, uint32_t flags,
		   struct error *error);

static inline const struct wire_counter *tenancy_counter(const struct tenancy *tenancy, int event)
{
	return &tenancy->lease.counters[tenancy->event_counter[event]];
}

/* Gives this process rdpmc while the page is mapped. The user must hold the CPU's lease. */
int ticket_map(struct connection *connection, unsigned cpu, void **page, uint32_t *flags,
	       struct error *error);
