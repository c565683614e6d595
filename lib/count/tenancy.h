/* A client's side of a lease: choosing the events for a CPU, taking it, and reading it. */
#pragma once

#include "count/connection.h"
#include "pmu/selection.h"

struct tenancy {
	struct connection *connection;
	unsigned cpu;
	int sibling;            /* or -1 */
	struct pmu_core core;   /* with the counters that the proof rules out as unusable */
	struct pmu_proof proof; /* the counters that the daemon last tried, and found dead */
	uint64_t never_usable;  /* the core's own unusable counters */
	bool keeps_selection;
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
 * Has the daemon run all of a described CPU's counters at once, and fills in proof. This writes
 * registers, and leaves no lease. On a busy CPU it gives a recent proof, or fails with -EBUSY.
 * That all the counters are dead is a result, not a failure.
 */
int tenancy_prove(struct tenancy *tenancy, struct error *error);

/*
 * For a caller that shares events out among passes. In a guest it finds the dead counters now,
 * and tenancy_take() then never chooses again.
 */
int tenancy_prepare_passes(struct tenancy *tenancy, struct error *error);

/*
 * Chooses what to count. With @share and a lease there, it chooses among that lease's counters,
 * and if they will not do, among a free PMU's, so that the daemon says who is in the way.
 */
int tenancy_select(struct tenancy *tenancy, const struct pmu_item *items, unsigned n_items,
		   bool share, struct error *error);

/*
 * Takes the selected events, or with none the lease that is there. @items give the labels.
 * With @for_thread, fds gets the calling thread's ticket and switch event too. If the daemon finds
 * too few counters alive, it selects among @items again. WIRE_PROVE asks for a proof outside a
 * guest.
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
