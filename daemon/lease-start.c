/*
 * From a request to a lease that counts. The steps that can block happen outside the event loop,
 * so the work is a chain of callbacks, in the order of this file:
 *
 *   plan -> look at the watchdog -> check -> pause the watchdog -> prove -> guard -> scrub ->
 * program
 *
 * A dry run stops after the check. Any failure ends the lease, which undoes what was done.
 */
#include <string.h>

#include "lease.h"
#include "patrol.h"
#include "policy.h"

static int check_limits(const struct lease_order *order, struct error *error)
{
	if (order->user->n_leases >= order->config->max_leases_per_user)
		return error_set(error, PMC_CAUSE_USER_LIMIT,
				 "uid %u holds %u lease%s, its limit; "
				 "release one, or have root raise max_leases_per_user",
				 order->peer->uid, order->user->n_leases,
				 order->user->n_leases == 1 ? "" : "s");
	if (cpus_count(leased_cpus()) >= MAX_LEASES)
		return error_set(error, PMC_CAUSE_USER_LIMIT,
				 "%d CPUs are leased, pmcd's limit; release one", MAX_LEASES);
	return 0;
}

static int place(struct lease *lease, const struct pmu_event *wanted, unsigned n_events,
		 struct error *error)
{
	const struct lease *sibling = lease_on(lease->claim.hardware.sibling);
	const struct pmu_core *core = &lease->claim.hardware.core;
	struct pmu_event events[WIRE_MAX_EVENTS];

	for (unsigned i = 0; i < n_events; i++) {
		events[i] = wanted[i];
		if (sibling)
			pmu_event_avoid_sibling(&events[i], core, &sibling->claim.plan);
	}
	return pmu_plan_build(&lease->claim.plan, core, events, n_events, error);
}

/* For when more of the core's counters have turned out to be unusable. */
static bool fits_again(struct lease *lease)
{
	unsigned n_events = lease->claim.plan.n_requested;
	struct pmu_event events[WIRE_MAX_EVENTS];

	for (unsigned i = 0; i < n_events; i++)
		events[i] = lease->claim.plan.counters[i].event;
	return place(lease, events, n_events, NULL) == 0;
}

static int avoid_dead_counters(struct lease *lease, struct error *error)
{
	pmu_proof_apply(&lease->proof, &lease->claim.hardware.core);
	return fits_again(lease) ? 0 : pmu_proof_explain(&lease->proof, lease->claim.cpu, error);
}

int lease_prepare(struct lease **out, const struct lease_order *order, struct error *error)
{
	const struct wire_request *request = order->request;
	size_t labels_size = request->n_events * sizeof(request->labels[0]);
	CLEANUP(lease_discardp) struct lease *lease = calloc(1, sizeof(*lease) + labels_size);
	int r;

	if (!lease)
		return error_no_memory(error);
	lease->holder = *order->peer;
	lease->user = order->user;
	lease->config = order->config;
	lease->session_seconds = policy_session_time(order->config, order->peer);
	lease->claim.cpu = request->cpu;
	lease->claim.hardware = *order->hardware;
	lease->claim.msr = -1;
	lease->wants_proof = request->header.flags & WIRE_PROVE || proof_is_needed(&lease->claim);
	memcpy(lease->labels, request->labels, labels_size);

	r = place(lease, request->events, request->n_events, error);
	/* A dry run writes no register, so it goes by the last proof. */
	if (r == 0 && request->header.flags & WIRE_CHECK_ONLY && lease->wants_proof) {
		lease->proof = proof_of_cpu(request->cpu);
		r = avoid_dead_counters(lease, error);
	}
	if (r == 0 && !lease_on(request->cpu))
		r = check_limits(order, error);
	if (r == 0)
		r = claim_open(&lease->claim, error);
	if (r == 0)
		*out = TAKE_PTR(lease);
	return r;
}

void lease_discardp(struct lease **lease)
{
	if (*lease) {
		watchdog_forget(&(*lease)->watchdog_job);
		claim_release(&(*lease)->claim);
	}
	free(TAKE_PTR(*lease));
}

static struct watchdog_request then(struct lease *lease, watchdog_done *next)
{
	return (struct watchdog_request){ lease->claim.cpu, next, lease, &lease->watchdog_job };
}

/* The look waits its turn behind the undo of the CPU's last lease. */
static int look(struct lease *lease, watchdog_done *next, struct error *error)
{
	int r;

	undo_retry_cpu(lease->claim.cpu);
	r = watchdog_look(then(lease, next));
	return r < 0 ? watchdog_explain(lease->claim.cpu, r, error) : 0;
}

static int check(struct lease *lease, int looked, struct machine_watchdog seen, struct error *error)
{
	if (looked < 0)
		return watchdog_explain(lease->claim.cpu, looked, error);
	lease->claim.watchdog_runs = seen.on && seen.covers_cpu;
	return claim_check(&lease->claim, lease->config->pause_watchdog, error);
}

static void on_looked_for_dry_run(void *context, unsigned cpu, int result,
				  struct machine_watchdog seen)
{
	struct lease *lease = context;
	struct error error;
	int r = check(lease, result, seen, &error);

	(void)cpu;
	lease->checked(lease->asker, r, &error);
}

int lease_check(struct lease *lease, lease_checked *done, struct client *asker, struct error *error)
{
	lease->checked = done;
	lease->asker = asker;
	return look(lease, on_looked_for_dry_run, error);
}

static watchdog_done on_looked, on_paused;
static machine_scrub_done on_scrubbed;

int lease_start(struct lease *lease, struct error *error)
{
	int r = lease_register(lease, error);

	if (r == 0)
		r = status_page_open(&lease->status, error);
	if (r == 0)
		r = look(lease, on_looked, error);
	if (r < 0)
		lease_fail(lease, r, error);
	return r;
}

static void on_looked(void *context, unsigned cpu, int result, struct machine_watchdog seen)
{
	struct lease *lease = context;
	struct error error;
	int r = check(lease, result, seen, &error);

	if (r == 0 && lease->config->rdpmc_for_all)
		r = undo_set_rdpmc_for_all(&error);
	if (r == 0)
		r = claim_record_watchdog(&lease->claim, &error);
	if (r < 0)
		lease_fail(lease, r, &error);
	else if (!lease->claim.watchdog_runs)
		on_paused(lease, cpu, 0, seen);
	else if ((r = watchdog_pause(then(lease, on_paused))) < 0)
		on_paused(lease, cpu, r, seen);
}

static int prove(struct lease *lease, struct error *error)
{
	int r = proof_make(&lease->claim, &lease->proof, error);

	if (r == 0 && lease->claim.plan.n_requested == 0)
		return error_set(error, PMC_CAUSE_NO_LEASE,
				 "CPU %u's counters were tried, and not leased", lease->claim.cpu);
	return r < 0 ? r : avoid_dead_counters(lease, error);
}

static int avoid_sibling(struct lease *lease, struct error *error)
{
	struct claim *claim = &lease->claim;
	uint64_t running;
	int r = sibling_open(&claim->sibling, &claim->hardware, error);

	if (r < 0)
		return r;
	sibling_leaks(&claim->sibling, &claim->hardware.core, &running);
	if (!(running & claim->plan.used))
		return 0;
	claim->hardware.core.unusable |= running;
	if (fits_again(lease))
		return 0;
	return error_set(
		error, PMC_CAUSE_COUNTERS_BUSY,
		"CPU %u is busy: memory events on its SMT sibling, CPU %d, would leak into "
		"its counts; stop them, drop events, or choose another core",
		claim->cpu, claim->hardware.sibling);
}

static int start_scrub(struct lease *lease, struct error *error)
{
	int r = machine_scrub_start(&lease->scrub, sd_event_source_get_event(lease->timer),
				    lease->claim.cpu, &lease->claim.hardware, on_scrubbed, lease);

	if (r < 0)
		return error_set(error, PMC_CAUSE_UNEXPECTED,
				 "pmcd cannot start its helper on CPU %u: %s; check its limits",
				 lease->claim.cpu, strerror(-r));
	lease_set_timer(lease, HOG_PATIENCE_SECONDS);
	return 0;
}

static void on_paused(void *context, unsigned cpu, int result, struct machine_watchdog seen)
{
	struct lease *lease = context;
	struct error error;
	int r = result < 0 ? watchdog_explain(cpu, result, &error)
			   : claim_check_paused(&lease->claim, &error);

	(void)seen;
	if (r == 0 && lease->wants_proof)
		r = prove(lease, &error);
	if (r == 0)
		r = avoid_sibling(lease, &error);
	if (r == 0)
		r = claim_reserve(&lease->claim, &error);
	if (r == 0)
		r = start_scrub(lease, &error);
	if (r < 0)
		lease_fail(lease, r, &error);
}

static int start_counting(struct lease *lease, struct error *error)
{
	int r = claim_program(&lease->claim, error);

	if (r == 0 && (r = tally_start(&lease->tally, &lease->claim)) < 0)
		r = claim_explain(&lease->claim, "read the counters", r, error);
	if (r < 0) {
		lease_fail(lease, r, error);
		return r;
	}
	lease->state = LEASE_COUNTING;
	return 0;
}

static void on_scrubbed(void *context, int result)
{
	struct lease *lease = context;
	struct error error;

	lease->scrub = NULL;
	lease_set_timer(lease, lease->session_seconds);
	if (result == -EACCES) {
		lease->state = LEASE_UNSETTLED;
	} else if (result < 0) {
		result = error_set(&error, PMC_CAUSE_UNEXPECTED,
				   "pmcd's helper on CPU %u failed: %s; "
				   "see `journalctl -u " PMCD_UNIT "`",
				   lease->claim.cpu, strerror(-result));
		lease_fail(lease, result, &error);
		return;
	} else if (start_counting(lease, &error) < 0) {
		return;
	}
	lease_answer_holds(lease, 0, NULL);
}

int lease_settle(struct lease *lease, struct error *error)
{
	return lease->state == LEASE_UNSETTLED ? start_counting(lease, error) : 0;
}
