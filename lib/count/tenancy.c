#include "count/tenancy.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "sys/files.h"
#include "sys/host.h"

int tenancy_describe(struct tenancy *tenancy, struct connection *connection, unsigned cpu,
		     struct error *error)
{
	struct cpuid_leaves leaves;
	struct wire_reply reply;
	int r = connection_ask(connection, WIRE_DESCRIBE, 0, cpu, 0, &reply, error);

	if (r < 0)
		return r;
	*tenancy = (struct tenancy){
		.connection = connection,
		.cpu = cpu,
		.sibling = reply.cpu.sibling,
		.lease = reply.cpu.lease,
		.flags = reply.header.flags,
		.proof = reply.cpu.proof,
	};
	memcpy(leaves.slot, reply.cpu.leaves, sizeof(leaves.slot));
	host_decode_core(&tenancy->core, &leaves);
	pmu_core_set_metrics(&tenancy->core, reply.cpu.metrics_levels);
	tenancy->never_usable = tenancy->core.unusable;
	pmu_proof_apply(&tenancy->proof, &tenancy->core);
	if (tenancy->core.style == PMU_STYLE_KERNEL)
		return error_set(error, PMC_CAUSE_WRONG_ROUTE,
				 "only x86 has the msr route; use perf or broker");
	return 0;
}

/* Asks for the daemon's latest proof, and for the user's lease if there is one. */
static int hear_proof(struct tenancy *tenancy, struct error *error)
{
	struct wire_reply reply;
	int r = connection_ask(tenancy->connection, WIRE_DESCRIBE, 0, tenancy->cpu, 0, &reply,
			       error);

	if (r < 0)
		return r;
	tenancy->proof = reply.cpu.proof;
	tenancy->lease = reply.cpu.lease;
	tenancy->core.unusable = tenancy->never_usable;
	pmu_proof_apply(&tenancy->proof, &tenancy->core);
	return 0;
}

int tenancy_prove(struct tenancy *tenancy, struct error *error)
{
	struct wire_reply reply;
	/* With WIRE_REPLACE and no events, it neither joins a lease nor ends one. */
	int asked = connection_ask(tenancy->connection, WIRE_LEASE, WIRE_PROVE | WIRE_REPLACE,
				   tenancy->cpu, 0, &reply, error);
	int r = asked == -ESRCH || asked == -EBUSY ? hear_proof(tenancy, error) : asked;

	if (r < 0 || tenancy->proof.tried)
		return r;
	if (asked == -EBUSY)
		return asked;
	return error_set(error, PMC_CAUSE_LEASED,
			 "CPU %u is leased, so its counters cannot be tried; release it first",
			 tenancy->cpu);
}

int tenancy_prepare_passes(struct tenancy *tenancy, struct error *error)
{
	struct error reason;
	int r = tenancy->core.guest || tenancy->proof.dead ? tenancy_prove(tenancy, &reason) : 0;

	tenancy->keeps_selection = true;
	/* An older daemon makes no proofs, and a busy CPU may have a lease to share. */
	if (r == 0 || r == -EBUSY || reason.cause == PMC_CAUSE_OLD_DAEMON)
		return 0;
	return error_pass(error, r, &reason);
}

static int fits_free_pmu(const struct pmu_venue *venue, const struct pmu_event *events,
			 unsigned n_events, struct error *error)
{
	struct pmu_plan plan;

	return pmu_plan_build(&plan, venue->core, events, n_events, error);
}

static int fits_lease(const struct pmu_venue *venue, const struct pmu_event *events,
		      unsigned n_events, struct error *error)
{
	const struct wire_lease *lease = venue->context;
	struct pmu_counter counters[WIRE_MAX_COUNTERS];
	uint8_t found[PMU_MAX_EVENTS];

	for (unsigned i = 0; i < lease->n_counters; i++)
		counters[i] = (struct pmu_counter){ lease->counters[i].event, 0,
						    lease->counters[i].number };
	if (pmu_counters_find(counters, lease->n_counters, venue->core, events, n_events, found))
		return 0;
	return error_set(error, PMC_CAUSE_TOO_MANY_EVENTS,
			 "the lease of CPU %u has other events; release it", lease->cpu);
}

/* Names the dead counters, if the items would fit with them. */
static int explain_misfit(const struct tenancy *tenancy, const struct pmu_item *items,
			  unsigned n_items, int result, struct error *error)
{
	struct pmu_core whole = tenancy->core;
	const struct pmu_venue venue = { &whole, PMU_METHOD_METRICS, fits_free_pmu, NULL };
	struct pmu_selection scratch;

	whole.unusable = tenancy->never_usable;
	if (!tenancy->proof.dead || pmu_select(&scratch, &venue, items, n_items, NULL) < 0)
		return result;
	result = pmu_proof_explain(&tenancy->proof, tenancy->cpu, error);
	/* No pass has room for an event that does not fit alone. */
	return result == -ENOSPC && n_items == 1 && !pmu_item_is_topdown(items) ? -ENOENT : result;
}

int tenancy_select(struct tenancy *tenancy, const struct pmu_item *items, unsigned n_items,
		   bool share, struct error *error)
{
	const struct pmu_venue lease = { &tenancy->core, PMU_METHOD_METRICS, fits_lease,
					 &tenancy->lease };
	const struct pmu_venue free_pmu = { &tenancy->core, PMU_METHOD_METRICS, fits_free_pmu,
					    NULL };
	int r;

	if (share && tenancy->lease.id &&
	    pmu_select(&tenancy->selection, &lease, items, n_items, error) == 0)
		return 0;
	r = pmu_select(&tenancy->selection, &free_pmu, items, n_items, error);
	return r < 0 ? explain_misfit(tenancy, items, n_items, r, error) : 0;
}

int ticket_map(struct connection *connection, unsigned cpu, void **page, uint32_t *flags,
	       struct error *error)
{
	const struct wire_request request = { wire_header(WIRE_TICKET, 0), .cpu = cpu,
					      .thread = gettid() };
	CLEANUP(wire_fds_close) struct wire_fds fds = { 0 };
	struct wire_reply reply;
	int r = connection_call(connection, &request, &reply, &fds, error);

	if (r < 0)
		return r;
	*flags = reply.header.flags;
	*page = fds.n ? mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fds.fd[0], 0) : NULL;
	if (*page == MAP_FAILED)
		return error_set(error, PMC_CAUSE_NO_LOCKED_MEMORY,
				 "cannot map the rdpmc ticket: %m; raise `ulimit -l`");
	return 0;
}

/* Does what the daemon's helper could not: runs on the CPU with rdpmc allowed. */
static int settle(struct tenancy *tenancy, struct error *error)
{
	struct cpus before;
	uint32_t flags;
	void *ticket;
	int r = ticket_map(tenancy->connection, tenancy->cpu, &ticket, &flags, error);

	if (r < 0)
		return r;
	if (!(flags & WIRE_SIMULATED) && affinity_get(0, &before) == 0) {
		r = cpu_move_to(tenancy->cpu, error);
		affinity_set(0, &before);
	}
	if (r == 0)
		r = tenancy_update(tenancy, WIRE_SETTLE, 0, error);
	if (ticket)
		munmap(ticket, getpagesize());
	return r;
}

static void write_request(struct wire_request *request, const struct pmu_selection *selection,
			  const struct pmu_item *items)
{
	request->n_events = selection->n_events;
	for (unsigned i = 0; i < selection->n_events; i++) {
		char text[PMU_EVENT_TEXT_SIZE];

		request->events[i] = selection->events[i];
		snprintf(request->labels[i], WIRE_LABEL_SIZE, "%s",
			 pmu_event_format(&selection->events[i], text));
	}
	for (unsigned i = 0; i < selection->n_items; i++)
		if (selection->item_event[i] != PMU_ABSENT && !pmu_item_is_topdown(&items[i]))
			strncpy(request->labels[selection->item_event[i]], items[i].text,
				WIRE_LABEL_SIZE);
}

/* rdpmc faults on a counter that the core lacks, so the daemon's word is not enough. */
static bool is_what_was_asked(const struct tenancy *tenancy)
{
	for (unsigned i = 0; i < tenancy->selection.n_events; i++) {
		const struct wire_counter *counter = tenancy_counter(tenancy, (int)i);

		if (!(tenancy->core.counters & BIT(counter->number)) ||
		    !pmu_event_same(&counter->event, &tenancy->selection.events[i], &tenancy->core))
			return false;
	}
	return true;
}

static int take_selection(struct tenancy *tenancy, const struct pmu_item *items, uint32_t flags,
			  bool for_thread, struct error *error)
{
	struct wire_request request = {
		.header = wire_header(WIRE_LEASE, flags),
		.cpu = tenancy->cpu,
		.thread = for_thread ? gettid() : 0,
	};
	struct wire_reply reply;
	int r;

	write_request(&request, &tenancy->selection, items);
	r = connection_call(tenancy->connection, &request, &reply,
			    for_thread ? &tenancy->fds : NULL, error);
	if (r < 0)
		return r;
	tenancy->lease = reply.lease;
	tenancy->flags = reply.header.flags;
	tenancy->core.unusable |= reply.lease.unusable;
	memcpy(tenancy->event_counter, reply.lease.event_counter, sizeof(tenancy->event_counter));
	if (!is_what_was_asked(tenancy))
		return error_set(error, PMC_CAUSE_BAD_REPLY,
				 "pmcd granted other events than were asked for; restart it");
	return tenancy->flags & WIRE_UNSETTLED && !(flags & WIRE_CHECK_ONLY)
		       ? settle(tenancy, error)
		       : 0;
}

int tenancy_take(struct tenancy *tenancy, const struct pmu_item *items, uint32_t flags,
		 bool for_thread, struct error *error)
{
	uint64_t unusable = tenancy->core.unusable;
	int r = take_selection(tenancy, items, flags, for_thread, error);

	/* The daemon may have just found dead counters, and less may still fit. */
	if (r != -ENOSPC || !items || tenancy->keeps_selection || hear_proof(tenancy, NULL) < 0 ||
	    tenancy->core.unusable == unusable)
		return r;
	r = tenancy_select(tenancy, items, tenancy->selection.n_items, false, error);
	return r < 0 ? r : take_selection(tenancy, items, flags, for_thread, error);
}

int tenancy_update(struct tenancy *tenancy, enum wire_type type, uint32_t flags,
		   struct error *error)
{
	struct wire_reply reply;
	int r = connection_ask(tenancy->connection, type, flags, tenancy->cpu, tenancy->lease.id,
			       &reply, error);

	if (r < 0)
		return r;
	if (reply.lease.id != tenancy->lease.id ||
	    reply.lease.n_counters != tenancy->lease.n_counters)
		return error_set_as(error, -ESTALE, PMC_CAUSE_BAD_REPLY,
				    "pmcd spoke of another lease than this one; restart it");
	for (unsigned i = 0; i < reply.lease.n_counters; i++)
		if (reply.lease.counters[i].number != tenancy->lease.counters[i].number)
			return error_set_as(error, -ESTALE, PMC_CAUSE_BAD_REPLY,
					    "pmcd moved a counter of this lease; restart it");
	tenancy->lease = reply.lease;
	return 0;
}
