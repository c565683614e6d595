#include "count/counters.h"

#include <sched.h>
#include <sys/ioctl.h>

#define WORK_ROUNDS 200

/* What a process remembers of a trial: the dead counters, and these above them. */
#define KNOWN BIT(63)
#define WITH_WATCHDOG BIT(62)
#define NONE_WORKS BIT(61)
#define RATIONED BIT(60)

static uint64_t remembered[HOST_MAX_PMUS];

/* The jump through a register is for the fixed counters of front-end and bad-speculation slots. */
static __attribute__((noinline)) void do_some_work(void)
{
	void *volatile next = &&round;
	void *target;
	int rounds = WORK_ROUNDS;

round:
	if (--rounds == 0)
		next = &&done;
	target = next;
	__asm__("" : "+r"(target));
	goto *target;
done:
	return;
}

/* An event for each fixed counter but the watchdog's. Padding fills the general counters. */
static unsigned list_fixed_events(const struct core_type *type, struct pmu_event *events)
{
	uint64_t fixed = pmu_core_usable(&type->core) & COUNTERS_FIXED;
	unsigned n = 0;

	FOR_EACH_BIT(counter, fixed & ~(type->has_watchdog ? BIT(COUNTER_CYCLES) : 0))
		events[n++] = (struct pmu_event){
			.config = pmu_fixed_counter_config(counter - COUNTER_FIXED(0), &type->core),
			.flags = PMU_EVENT_USER | PMU_EVENT_NAMED,
		};
	return n;
}

/* A counter may also work for only part of the time, which its twins then show. */
static bool fell_behind(const struct padded_group *plan, unsigned n, const uint64_t *values,
			unsigned member)
{
	for (unsigned twin = 0; twin < n; twin++)
		if (plan->members[twin].config == plan->members[member].config &&
		    values[member] < values[twin] / 2)
			return true;
	return values[member] == 0;
}

/* Tries the plan's first @n members. Returns 1, 0 if they got no counters here, or an error. */
static int run_members(const struct group_source *source, const struct core_type *type,
		       const struct padded_group *plan, unsigned n, struct counter_trial *out,
		       struct error *error)
{
	struct perf_reading reading;
	struct perf_group group;
	int r = source_open(&group, source, type, plan->members, n, error);

	if (r < 0)
		return r == -ENOSPC ? 0 : r;
	r = perf_group_enable(&group);
	do_some_work();
	r = r == 0 && perf_group_read(&group, &reading) == 0 && reading.running_ns > 0;
	/* The broker's own copies of the descriptors may outlive these by a moment. */
	ioctl(group.fd[group.leader], PERF_EVENT_IOC_DISABLE, 0);
	perf_group_close(&group);

	for (unsigned member = 0; r && member < n; member++) {
		out->tried |= BIT(plan->counter[member]);
		if (fell_behind(plan, n, reading.value, member))
			out->dead |= BIT(plan->counter[member]);
	}
	out->complete = r && n == plan->n_members;
	return r;
}

/* The thread's own CPU comes first, as a visit to another could disturb its lease. */
static int run_on_any_cpu(const struct group_source *source, const struct core_type *type,
			  const struct padded_group *plan, struct counter_trial *out,
			  struct error *error)
{
	struct cpus before, usual;
	int r = 0;

	if (cpus_has(&type->pmu.cpus, sched_getcpu()))
		r = run_members(source, type, plan, plan->n_members, out, error);
	if (r != 0 || affinity_get(0, &before) < 0)
		return r;
	usual = cpus_and(&type->pmu.cpus, &before);
	FOR_EACH_CPU(cpu, type->in_affinity ? &usual : &type->pmu.cpus)
		if (r == 0 && affinity_pin(0, cpu) == 0)
			r = run_members(source, type, plan, plan->n_members, out, error);
	affinity_set(0, &before);
	return r;
}

int counters_try(const struct group_source *source, const struct core_type *type,
		 struct counter_trial *out, struct error *error)
{
	const struct group_source pinned = { source->route, source->connection };
	struct pmu_event events[PMU_MAX_EVENTS];
	struct padded_group plan;
	int r;

	*out = (struct counter_trial){ 0 };
	if (type->core.style == PMU_STYLE_KERNEL)
		return 0;
	r = padding_plan(&plan, type, 0, events, list_fixed_events(type, events), true, error);
	if (r < 0 || plan.n_members == 0)
		return r;
	r = run_on_any_cpu(&pinned, type, &plan, out, error);
	for (unsigned n = plan.n_members - 1; r == 0 && n > 0; n--)
		r = run_members(&pinned, type, &plan, n, out, error);
	return MIN(r, 0);
}

static uint64_t *memory_of(const struct core_type *type)
{
	return &remembered[type->core.kind];
}

/* What was remembered, or 0. Turning the watchdog on or off changes the counters that perf gives.
 */
static uint64_t recall(const struct core_type *type)
{
	uint64_t word = __atomic_load_n(memory_of(type), __ATOMIC_RELAXED);

	return !(word & WITH_WATCHDOG) == !type->has_watchdog ? word : 0;
}

bool counters_are_unchecked(const struct core_type *type)
{
	return type->core.guest && !recall(type);
}

/* The kernel gives out the highest general counters last, so a smaller group stays off those. */
static uint64_t highest_general_counters(uint64_t counters, unsigned n)
{
	uint64_t highest = counters & COUNTERS_GP;

	while (count_bits(highest) > n)
		highest &= highest - 1;
	return highest;
}

bool counters_are_rationed(const struct core_type *type)
{
	return recall(type) & RATIONED;
}

/* A group that yields to all others gets counters only if they leave enough. */
int counters_check_room(const struct group_source *source, const struct core_type *type,
			const struct padded_group *plan, struct error *error)
{
	const struct group_source yielding = { source->route, source->connection,
					       PERF_GROUP_FLEXIBLE };
	const struct pmu_item branches = { .kind = PMU_ITEM_NAMED, .name = PMU_NAME_BRANCHES };
	struct padded_group larger = *plan;
	struct counter_trial ignored = { 0 };
	int r = 0;

	FOR_EACH_BIT(counter, recall(type) & COUNTERS_GP)
		if (r == 0)
			r = pmu_item_resolve(&branches, &type->core,
					     &larger.members[larger.n_members++], error);
	if (r == 0)
		r = run_on_any_cpu(&yielding, type, &larger, &ignored, error);
	if (r != 0)
		return MIN(r, 0);
	return error_set(
		error, PMC_CAUSE_COUNTERS_BUSY,
		"this virtual machine's host has too few counters for these events beside those "
		"that are "
		"in use; stop the other perf user, drop some events, or see `pmcctl status`");
}

int counters_find_dead(const struct group_source *source, const struct core_type *type,
		       uint64_t *dead, struct error *error)
{
	uint64_t word = recall(type);
	struct counter_trial trial;

	*dead = 0;
	if (counters_are_unchecked(type)) {
		int r = counters_try(source, type, &trial, error);

		if (r < 0)
			return r;
		/* Beside another user's events there is no telling which counters ours were on. */
		if (!trial.complete && trial.dead)
			return error_set(error, PMC_CAUSE_COUNTERS_BUSY,
					 "some of this virtual machine's counters stay at 0, and "
					 "another perf user holds others; stop it, and try again");
		if (!trial.complete)
			return 0;
		word = trial.dead && host_runs_on_kvm()
			       ? RATIONED | highest_general_counters(trial.tried,
								     count_bits(trial.dead))
			       : trial.dead;
		word |= KNOWN | (type->has_watchdog ? WITH_WATCHDOG : 0) |
			(trial.dead == trial.tried ? NONE_WORKS : 0);
		__atomic_store_n(memory_of(type), word, __ATOMIC_RELAXED);
	}
	if (word & NONE_WORKS)
		return error_set(error, PMC_CAUSE_DEAD_COUNTERS,
				 "this virtual machine's counters all stay at 0; have the "
				 "hypervisor pass them through");
	*dead = word & ~(KNOWN | WITH_WATCHDOG | RATIONED);
	return 0;
}

uint32_t counters_stuck(const struct pmu_core *core, const struct pmu_event *events,
			const uint64_t *values, unsigned n_events, uint32_t rings)
{
	bool ran_in_either = false;
	uint32_t stuck = 0;

	for (unsigned i = 0; i < n_events; i++) {
		uint32_t own = events[i].flags & PMU_EVENT_RINGS;

		/* The SMT sibling's work moves these, and PERF_METRICS is no count. */
		if (!values[i] || events[i].config & EVTSEL_ANY ||
		    pmu_event_is_metric(&events[i], core))
			continue;
		ran_in_either = true;
		rings |= own == PMU_EVENT_RINGS ? 0 : own;
	}
	for (unsigned i = 0; i < n_events; i++) {
		uint32_t own = events[i].flags & PMU_EVENT_RINGS;

		if (!values[i] && (own & rings || (ran_in_either && own == PMU_EVENT_RINGS)) &&
		    (pmu_event_must_move(&events[i], core) ||
		     (rings & WORK_WAS_LONG &&
		      pmu_event_has_name(&events[i], core, PMU_NAME_REF_CYCLES))))
			stuck |= BIT(i);
	}
	return stuck;
}
