#include "lease.h"

#include <string.h>
#include <sys/random.h>
#include <time.h>

#include "log.h"
#include "patrol.h"
#include "sys/host.h"

#define SECOND_US UINT64_C(1000000)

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

static void hold_free(struct hold *hold)
{
	LIST_REMOVE(hold, of_lease);
	LIST_REMOVE(hold, of_client);
	wire_fds_close(&hold->fds);
	free(hold);
}

void lease_answer_holds(struct lease *lease, int result, const struct error *error)
{
	struct hold *hold;

	LIST_FOREACH(hold, &lease->holds, of_lease)
		if (hold->answer)
			TAKE_PTR(hold->answer)(hold, result, error);
}

/* Those who wait for the lease hear @error. */
static void end_with(struct lease *lease, enum wire_end reason, int result,
		     const struct error *error)
{
	unsigned cpu = lease->claim.cpu;

	status_page_end(&lease->status, reason);
	watchdog_forget(&lease->watchdog_job);
	machine_scrub_abandon(lease->scrub);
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

	if (lease->state != LEASE_STARTING) {
		const char *why = wire_end_text(reason);

		last_ends[cpu].id = lease->id;
		last_ends[cpu].uid = lease->holder.uid;
		last_ends[cpu].reason = reason;
		log_outcome((struct log_subject){ "ended", lease->holder.uid, lease->holder.pid,
						  (int)cpu },
			    "the lease of CPU %u: %.*s", cpu, (int)strcspn(why, ";"), why);
	}
	lease_answer_holds(lease, result, error);
	while (!LIST_EMPTY(&lease->holds))
		hold_free(LIST_FIRST(&lease->holds));
	free(lease);
}

void lease_fail(struct lease *lease, int result, const struct error *error)
{
	end_with(lease, WIRE_END_FAILED, result, error);
}

static int end_and_explain(struct lease *lease, enum wire_end reason, struct error *error)
{
	error_set(error, reason == WIRE_END_STOPPED ? PMC_CAUSE_DAEMON_GONE : PMC_CAUSE_LEASE_ENDED,
		  "the lease of CPU %u has ended: %s", lease->claim.cpu, wire_end_text(reason));
	end_with(lease, reason, -ESTALE, error);
	return -ESTALE;
}

void lease_end(struct lease *lease, enum wire_end reason)
{
	struct error error;

	end_and_explain(lease, reason, &error);
}

void lease_set_timer(struct lease *lease, uint32_t seconds)
{
	/* Not the loop's cached time: the work since then must not come out of the lease's. */
	uint64_t now = host_boot_time_ns() / 1000;

	sd_event_source_set_time(lease->timer,
				 seconds == WIRE_FOREVER ? UINT64_MAX : now + seconds * SECOND_US);
	sd_event_source_set_enabled(lease->timer, SD_EVENT_ONESHOT);
	lease->expires = seconds == WIRE_FOREVER ? 0 : time(NULL) + seconds;
}

static int on_timer(sd_event_source *source, uint64_t now, void *context)
{
	struct lease *lease = context;
	struct error error;

	(void)source, (void)now;
	if (lease->state != LEASE_STARTING) {
		lease_end(lease, WIRE_END_EXPIRED);
		return 0;
	}
	error_set(&error, PMC_CAUSE_CPU_HOGGED,
		  "CPU %u is busy: a real-time task kept pmcd off it for %d s; "
		  "take the lease before starting that task",
		  lease->claim.cpu, HOG_PATIENCE_SECONDS);
	end_with(lease, WIRE_END_FAILED, -EBUSY, &error);
	return 0;
}

int lease_register(struct lease *lease, struct error *error)
{
	unsigned cpu = lease->claim.cpu;
	int r;

	if (leases[cpu])
		lease_end(leases[cpu], WIRE_END_REPLACED);
	leases[cpu] = lease;
	cpus_add(&leased, cpu);
	lease->user->n_leases++;
	lease->id = ++last_id;
	lease->started = time(NULL);
	machine_avoid(&leased);

	r = sd_event_add_time(loop, &lease->timer, CLOCK_BOOTTIME, UINT64_MAX, 1000, on_timer,
			      lease);
	if (r >= 0)
		r = patrol_adjust(loop);
	if (r < 0)
		return error_set(error, PMC_CAUSE_UNEXPECTED,
				 "pmcd cannot watch over a lease: %s; check its unit and limits",
				 strerror(-r));
	return 0;
}

bool lease_suffers_from_sibling(struct lease *lease)
{
	struct claim *claim = &lease->claim;
	const struct lease *sibling = lease_on(claim->hardware.sibling);
	uint64_t running;

	/* Two leases are planned apart, and a guard keeps perf away. */
	if (lease->state != LEASE_COUNTING || (sibling && sibling->state == LEASE_COUNTING))
		return false;
	return sibling_leaks(&claim->sibling, &claim->hardware.core, &running) & claim->plan.used;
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
	if (lease_suffers_from_sibling(lease))
		return end_and_explain(lease, WIRE_END_SIBLING, error);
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
	lease_set_timer(lease, seconds);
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
