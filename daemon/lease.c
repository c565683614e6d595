#include "lease.h"

#include <string.h>
#include <sys/random.h>
#include <time.h>

#include "log.h"
#include "patrol.h"
#include "policy.h"
#include "sys/host.h"

#define SECOND_US UINT64_C(1000000)

/* Real-time throttling lets an ordinary task run about once a second. */
#define SCRUB_SECONDS 3

static sd_event *loop;
static struct lease *leases[MAX_CPUS];
static struct cpus leased;
static uint64_t last_id;
static struct {
	uint64_t id;
	uid_t uid;
	enum wire_end reason;
} last_ends[MAX_CPUS];

void leases_start(sd_event *event_loop)
{
	uint32_t run = getpid();

	/* An id from before a restart must not match one after it. */
	if (getrandom(&run, sizeof(run), GRND_NONBLOCK) < 0)
		run ^= (uint32_t)host_now_ns();
	last_id = (uint64_t)(run >> 12) << 32;
	loop = event_loop;
	patrol_adjust(loop);
}

void leases_stop(void)
{
	FOR_EACH_CPU(cpu, &leased)
		lease_end(leases[cpu], WIRE_END_STOPPED);
	undo_retry();
	patrol_stop();
}

struct lease *lease_on(unsigned cpu)
{
	return cpu < MAX_CPUS ? leases[cpu] : NULL;
}

const struct cpus *leased_cpus(void)
{
	return &leased;
}

struct pmu_proof proof_of_cpu(unsigned cpu)
{
	return leases[cpu] && leases[cpu]->proof.tried ? leases[cpu]->proof : proof_recall(cpu);
}

enum wire_end lease_last_end(unsigned cpu, uid_t uid, uint64_t id)
{
	bool theirs = last_ends[cpu].uid == uid && (!id || last_ends[cpu].id == id);

	return theirs ? last_ends[cpu].reason : WIRE_END_NONE;
}

void lease_discardp(struct lease **lease)
{
	if (*lease)
		claim_release(&(*lease)->claim);
	free(*lease);
}

static int check_limits(const struct lease_order *order, struct error *error)
{
	if (order->user->n_leases >= order->config->max_leases_per_user)
		return error_set(error, PMC_CAUSE_USER_LIMIT,
				 "uid %u holds %u lease%s, its limit; "
				 "release one, or have root raise max_leases_per_user",
				 order->peer->uid, order->user->n_leases,
				 order->user->n_leases == 1 ? "" : "s");
	if (cpus_count(&leased) >= MAX_LEASES)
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

/* Places the planned events again, on the counters that the lease's proof saw move. */
static int avoid_dead_counters(struct lease *lease, struct error *error)
{
	unsigned n_events = lease->claim.plan.n_requested;
	struct pmu_event events[WIRE_MAX_EVENTS];

	for (unsigned i = 0; i < n_events; i++)
		events[i] = lease->claim.plan.counters[i].event;
	pmu_proof_apply(&lease->proof, &lease->claim.hardware.core);
	if (place(lease, events, n_events, NULL) < 0)
		return pmu_proof_explain(&lease->proof, lease->claim.cpu, error);
	return 0;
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
	if (r == 0 && !lease_on(request->cpu)) {
		r = check_limits(order, error);
		if (r == 0)
			r = claim_check(&lease->claim, order->config->pause_watchdog, error);
	}
	if (r == 0)
		*out = TAKE_PTR(lease);
	return r;
}

static void hold_free(struct hold *hold)
{
	LIST_REMOVE(hold, of_lease);
	LIST_REMOVE(hold, of_client);
	wire_fds_close(&hold->fds);
	free(hold);
}

static void answer_holds(struct lease *lease, int result, const struct error *error)
{
	struct hold *hold;

	LIST_FOREACH(hold, &lease->holds, of_lease)
		if (hold->answer)
			TAKE_PTR(hold->answer)(hold, result, error);
}

static int finish_scrub(struct lease *lease)
{
	lease->scrub_source = sd_event_source_disable_unref(lease->scrub_source);
	return lease->scrub ? machine_scrub_finish(TAKE_PTR(lease->scrub)) : 0;
}

/* Those who wait for the lease hear @error, and only once the machine is as it was. */
static void end_with(struct lease *lease, enum wire_end reason, int result,
		     const struct error *error)
{
	unsigned cpu = lease->claim.cpu;

	status_page_end(&lease->status, reason);
	finish_scrub(lease);
	claim_release(&lease->claim);
	status_page_close(&lease->status);
	sd_event_source_disable_unref(lease->timer);

	leases[cpu] = NULL;
	cpus_remove(&leased, cpu);
	lease->user->n_leases--;
	if (cpus_count(&leased) == 0)
		undo_rdpmc_for_all();
	machine_avoid(&leased);
	patrol_adjust(loop);

	if (lease->state != LEASE_SCRUBBING) {
		const char *why = wire_end_text(reason);

		last_ends[cpu].id = lease->id;
		last_ends[cpu].uid = lease->holder.uid;
		last_ends[cpu].reason = reason;
		log_outcome((struct log_subject){ "ended", lease->holder.uid, lease->holder.pid,
						  (int)cpu },
			    "the lease of CPU %u: %.*s", cpu, (int)strcspn(why, ";"), why);
	}
	answer_holds(lease, result, error);
	while (!LIST_EMPTY(&lease->holds))
		hold_free(LIST_FIRST(&lease->holds));
	free(lease);
}

static int end_and_explain(struct lease *lease, enum wire_end reason, struct error *error)
{
	error_set(error, PMC_CAUSE_LEASE_ENDED, "the lease of CPU %u has ended: %s",
		  lease->claim.cpu, wire_end_text(reason));
	end_with(lease, reason, -ESTALE, error);
	return -ESTALE;
}

void lease_end(struct lease *lease, enum wire_end reason)
{
	struct error error;

	end_and_explain(lease, reason, &error);
}

static void set_timer(struct lease *lease, uint32_t seconds)
{
	/* Not the loop's cached time: the work since then must not come out of the lease's. */
	uint64_t now = host_boot_time_ns() / 1000;

	sd_event_source_set_time(lease->timer,
				 seconds == WIRE_FOREVER ? UINT64_MAX : now + seconds * SECOND_US);
	sd_event_source_set_enabled(lease->timer, SD_EVENT_ONESHOT);
	lease->expires = seconds == WIRE_FOREVER ? 0 : time(NULL) + seconds;
}

static int start_counting(struct lease *lease, struct error *error)
{
	int r = claim_program(&lease->claim, error);

	if (r == 0 && (r = tally_start(&lease->tally, &lease->claim)) < 0)
		r = error_set(error, PMC_CAUSE_UNEXPECTED,
			      "pmcd cannot read CPU %u's counters: %s; see `pmcctl doctor`",
			      lease->claim.cpu, strerror(-r));
	if (r < 0) {
		end_with(lease, WIRE_END_FAILED, r, error);
		return r;
	}
	lease->state = LEASE_COUNTING;
	lease->folded_ns = host_now_ns();
	return 0;
}

static int on_scrubbed(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct lease *lease = context;
	struct error error;
	int r = finish_scrub(lease);

	(void)source, (void)fd, (void)events;
	set_timer(lease, lease->session_seconds);
	if (r == -EACCES) {
		lease->state = LEASE_UNSETTLED;
	} else if (r < 0) {
		error_set(&error, PMC_CAUSE_UNEXPECTED,
			  "pmcd's helper on CPU %u failed: %s; see `journalctl -u " PMCD_UNIT "`",
			  lease->claim.cpu, strerror(-r));
		end_with(lease, WIRE_END_FAILED, -EIO, &error);
		return 0;
	} else if (start_counting(lease, &error) < 0) {
		return 0;
	}
	answer_holds(lease, 0, NULL);
	return 0;
}

static int on_timer(sd_event_source *source, uint64_t now, void *context)
{
	struct lease *lease = context;
	struct error error;

	(void)source, (void)now;
	if (lease->state != LEASE_SCRUBBING) {
		lease_end(lease, WIRE_END_EXPIRED);
		return 0;
	}
	error_set(&error, PMC_CAUSE_CPU_HOGGED,
		  "CPU %u is busy: a real-time task kept pmcd off it for %d s; "
		  "take the lease before starting that task",
		  lease->claim.cpu, SCRUB_SECONDS);
	end_with(lease, WIRE_END_FAILED, -EBUSY, &error);
	return 0;
}

static int start_scrub(struct lease *lease, struct error *error)
{
	int r = machine_scrub_start(&lease->scrub, lease->claim.cpu, lease->claim.guard);

	if (r >= 0)
		r = sd_event_add_io(loop, &lease->scrub_source, r, EPOLLIN, on_scrubbed, lease);
	/* Ahead of its own deadline, should a stalled daemon find both due. */
	if (r >= 0)
		r = sd_event_source_set_priority(lease->scrub_source, SD_EVENT_PRIORITY_IMPORTANT);
	if (r >= 0)
		r = sd_event_add_time(loop, &lease->timer, CLOCK_BOOTTIME, UINT64_MAX, 1000,
				      on_timer, lease);
	if (r < 0)
		return error_set(error, PMC_CAUSE_UNEXPECTED,
				 "pmcd cannot start its helper on CPU %u: %s; check its limits",
				 lease->claim.cpu, strerror(-r));
	set_timer(lease, SCRUB_SECONDS);
	return 0;
}

static int prove(struct lease *lease, struct error *error)
{
	int r = proof_make(&lease->claim, &lease->proof, error);

	if (r == 0 && lease->claim.plan.n_requested == 0)
		return error_set(error, PMC_CAUSE_NO_LEASE,
				 "CPU %u's counters were tried, and not leased", lease->claim.cpu);
	return r < 0 ? r : avoid_dead_counters(lease, error);
}

int lease_start(struct lease *lease, const struct config *config, struct error *error)
{
	unsigned cpu = lease->claim.cpu;
	int r = 0;

	if (leases[cpu])
		lease_end(leases[cpu], WIRE_END_REPLACED);
	leases[cpu] = lease;
	cpus_add(&leased, cpu);
	lease->user->n_leases++;
	lease->id = ++last_id;
	lease->started = time(NULL);
	machine_avoid(&leased);

	if (lease->claim.msr < 0)
		r = claim_check(&lease->claim, config->pause_watchdog, error);
	if (r == 0 && (r = patrol_adjust(loop)) < 0)
		r = error_set(error, PMC_CAUSE_UNEXPECTED,
			      "pmcd cannot watch for CPU hotplug: %s; check its unit and limits",
			      strerror(-r));
	if (r == 0)
		r = status_page_open(&lease->status, error);
	if (r == 0 && config->rdpmc_for_all)
		r = undo_set_rdpmc_for_all(error);
	if (r == 0)
		r = claim_pause_watchdog(&lease->claim, error);
	if (r == 0 && lease->wants_proof)
		r = prove(lease, error);
	if (r == 0)
		r = claim_reserve(&lease->claim, error);
	if (r == 0)
		r = start_scrub(lease, error);
	if (r < 0)
		end_with(lease, WIRE_END_FAILED, r, error);
	return r;
}

int lease_settle(struct lease *lease, struct error *error)
{
	return lease->state == LEASE_UNSETTLED ? start_counting(lease, error) : 0;
}

static int end_if_failed(struct lease *lease, int result, struct error *error)
{
	if (!machine_guard_holds(lease->claim.guard) || result == -ENXIO)
		return end_and_explain(lease, WIRE_END_EVICTED, error);
	if (result < 0)
		return end_and_explain(
			lease, result == -ESTALE ? WIRE_END_OVERWRITTEN : WIRE_END_FAILED, error);
	return 0;
}

int lease_update(struct lease *lease, struct error *error)
{
	if (lease->state != LEASE_COUNTING)
		return 0;
	lease->folded_ns = host_now_ns();
	return end_if_failed(lease, tally_update(&lease->tally, &lease->claim, &lease->status),
			     error);
}

int lease_reset_slots(struct lease *lease, struct error *error)
{
	if (lease->state != LEASE_COUNTING)
		return 0;
	return end_if_failed(lease, tally_reset_slots(&lease->tally, &lease->claim, &lease->status),
			     error);
}

void lease_make_standing(struct lease *lease, uint32_t seconds)
{
	lease->standing = true;
	set_timer(lease, seconds);
}

void lease_export(const struct lease *lease, bool in_full, struct wire_lease *out)
{
	const struct hold *hold;

	out->id = lease->id;
	out->cpu = lease->claim.cpu;
	out->uid = lease->holder.uid;
	out->pid = lease->holder.pid;
	out->started = lease->started;
	out->expires = lease->expires;
	LIST_FOREACH(hold, &lease->holds, of_lease)
		out->n_sessions++;
	if (!in_full)
		return;
	out->unusable = lease->claim.hardware.core.unusable;
	out->status = status_page_word(&lease->status);
	tally_export(&lease->tally, &lease->claim, out);
	for (unsigned i = 0; i < out->n_requested; i++)
		memcpy(out->labels[i], lease->labels[i], strlen(lease->labels[i]));
}

struct hold *lease_hold_of(const struct lease *lease, const struct client *client)
{
	struct hold *hold;

	LIST_FOREACH(hold, &lease->holds, of_lease)
		if (hold->client == client)
			break;
	return hold;
}

struct hold *hold_new(struct lease *lease, struct client *client, struct hold_list *clients_holds)
{
	struct hold *hold = calloc(1, sizeof(*hold));

	if (!hold)
		return NULL;
	hold->lease = lease;
	hold->client = client;
	LIST_INSERT_HEAD(&lease->holds, hold, of_lease);
	LIST_INSERT_HEAD(clients_holds, hold, of_client);
	return hold;
}

static bool alone_keeps_lease(const struct hold *hold)
{
	const struct hold *other;

	LIST_FOREACH(other, &hold->lease->holds, of_lease)
		if (other != hold && !other->observer)
			return false;
	return !hold->lease->standing;
}

void hold_drop(struct hold *hold)
{
	struct lease *lease = hold->lease;
	bool ends = alone_keeps_lease(hold);

	hold_free(hold);
	if (ends)
		lease_end(lease, WIRE_END_CLOSED);
}

int hold_close(struct hold *hold, bool *proved, struct error *error)
{
	struct lease *lease = hold->lease;
	unsigned cpu = lease->claim.cpu;
	char names[COUNTER_NAMES_SIZE];
	uint64_t died = 0;

	*proved = false;
	/* A proof reprograms the counters, so it has to wait until nobody reads them. */
	if (lease->proof.tried && lease->state == LEASE_COUNTING && alone_keeps_lease(hold)) {
		status_page_end(&lease->status, WIRE_END_CLOSED);
		*proved = claim_stop(&lease->claim, NULL) == 0 &&
			  proof_repeat(&lease->claim, &died, NULL) == 0;
	}
	hold_drop(hold);
	if (!died)
		return 0;
	return error_set_as(error, -ESTALE, PMC_CAUSE_DEAD_COUNTERS,
			    "CPU %u stopped counting on %s during the lease, so its counts may be "
			    "short; measure again",
			    cpu, pmu_counter_names(died, names));
}
