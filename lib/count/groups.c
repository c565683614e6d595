#include "count/groups.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

enum {
	UNKNOWN,
	BEING_WRITTEN,
	KNOWN
};

static struct {
	int state;
	unsigned cpu;
	struct cpuid_leaves leaves;
} visited[HOST_MAX_PMUS];

static bool visit(const struct host_pmu *pmu, const struct cpus *affinity,
		  struct cpuid_leaves *leaves, unsigned *cpu)
{
	struct cpus usual = cpus_and(&pmu->cpus, affinity);

	if (affinity_set(0, cpus_count(&usual) ? &usual : &pmu->cpus) < 0)
		return false;
	host_cpuid(leaves);
	*cpu = sched_getcpu();
	affinity_set(0, affinity);
	return cpus_has(&pmu->cpus, *cpu);
}

static bool describe_type(struct core_type *type, unsigned index, bool alone,
			  const struct cpus *affinity)
{
	struct cpuid_leaves leaves;
	int expected = UNKNOWN;

	if (alone) {
		host_cpuid(&leaves);
		type->cpu = MAX(sched_getcpu(), 0);
	} else if (__atomic_load_n(&visited[index].state, __ATOMIC_ACQUIRE) == KNOWN &&
		   cpus_has(&type->pmu.cpus, visited[index].cpu)) {
		leaves = visited[index].leaves;
		type->cpu = visited[index].cpu;
	} else if (!visit(&type->pmu, affinity, &leaves, &type->cpu)) {
		return false;
	} else if (__atomic_compare_exchange_n(&visited[index].state, &expected, BEING_WRITTEN,
					       false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
		visited[index].leaves = leaves;
		visited[index].cpu = type->cpu;
		__atomic_store_n(&visited[index].state, KNOWN, __ATOMIC_RELEASE);
	}
	host_decode_core(&type->core, &leaves);
	pmu_core_set_metrics(&type->core, type->pmu.metrics_levels);
	return true;
}

int core_types_find(struct core_types *out, struct error *error)
{
	struct cpus affinity, watched = { 0 };
	struct host_pmus pmus;
	int r = host_find_pmus(&pmus, error);

	if (r < 0)
		return r;
	if (affinity_get(0, &affinity) < 0)
		memset(&affinity, 0xff, sizeof(affinity));
	if (host_nmi_watchdog())
		cpus_read(&watched, SYSCTL_WATCHDOG_CPUMASK);

	out->n = 0;
	for (unsigned i = 0; i < pmus.n; i++) {
		struct cpus usual = cpus_and(&pmus.pmu[i].cpus, &affinity);
		struct cpus usual_and_watched = cpus_and(&usual, &watched);
		struct core_type *type = &out->type[out->n];

		type->pmu = pmus.pmu[i];
		type->in_affinity = cpus_count(&usual) > 0;
		type->has_watchdog =
			cpus_count(type->in_affinity ? &usual_and_watched : &watched) > 0;
		out->n += describe_type(type, i, pmus.n == 1, &affinity);
	}
	if (out->n == 0)
		return error_set(error, PMC_CAUSE_NO_PMU,
				 "none of this thread's CPUs has a PMU driver; move it to another");
	return 0;
}

int core_types_current(const struct core_types *types)
{
	int cpu;

	if (!core_types_mixed(types))
		return 0;
	cpu = sched_getcpu();
	for (unsigned i = 0; i < types->n; i++)
		if (cpus_has(&types->type[i].pmu.cpus, cpu))
			return (int)i;
	return -1;
}

bool core_type_may_fail(const struct core_type *type, const struct pmu_item *items,
			unsigned n_items, int error)
{
	bool wanted_elsewhere = false;

	for (unsigned i = 0; i < n_items; i++)
		wanted_elsewhere |= items[i].only_on && items[i].only_on != type->core.kind;
	if (error == -ENOENT && wanted_elsewhere)
		return true;
	return !type->in_affinity && (error == -ENOENT || error == -ENOSPC || error == -EINVAL);
}

static int open_by_broker(struct perf_group *out, const struct group_source *source,
			  const struct core_type *type, const struct pmu_event *events,
			  unsigned n_events, struct error *error)
{
	struct wire_request request = {
		.header = wire_header(
			WIRE_GROUP,
			(source->flags & PERF_GROUP_FOLLOW ? WIRE_FOLLOW : 0) |
				(source->flags & PERF_GROUP_FLEXIBLE ? WIRE_FLEXIBLE : 0)),
		.cpu = type->cpu,
		.thread = gettid(),
		.n_events = n_events,
	};
	struct wire_reply reply;
	struct wire_fds fds;
	int r;

	memcpy(request.events, events, n_events * sizeof(*events));
	r = connection_call(source->connection, &request, &reply, &fds, error);
	if (r < 0)
		return r;
	if (fds.n != n_events) {
		wire_fds_close(&fds);
		return error_set(error, PMC_CAUSE_BAD_REPLY,
				 "pmcd sent the wrong number of descriptors; restart it");
	}
	*out = (struct perf_group){
		.n_events = n_events,
		.leader = reply.group.leader,
		.includes_kernel = reply.header.flags & WIRE_INCLUDES_KERNEL,
	};
	memcpy(out->fd, fds.fd, n_events * sizeof(int));
	return 0;
}

int group_open(struct perf_group *out, const struct group_source *source,
	       const struct core_type *type, const struct pmu_event *events, unsigned n_events,
	       struct error *error)
{
	const struct perf_group_request request = {
		.core = &type->core,
		.pmu_type = type->pmu.type,
		.events = events,
		.n_events = n_events,
		.flags = source->flags | PERF_GROUP_MAY_INCLUDE_KERNEL,
	};

	if (source->route == PMC_ROUTE_BROKER)
		return open_by_broker(out, source, type, events, n_events, error);
	return perf_group_open(out, &request, error);
}

struct trial {
	const struct group_source *source;
	const struct core_type *type;
};

/* The kernel checks a group against an empty PMU, and would then never schedule it. */
static int fits_by_placement(const struct pmu_venue *venue, const struct pmu_event *events,
			     unsigned n_events, struct error *error)
{
	const struct pmu_item cycles = { .kind = PMU_ITEM_NAMED, .name = PMU_NAME_CYCLES };
	const struct trial *trial = venue->context;
	struct pmu_counter counters[PMU_MAX_EVENTS];
	struct pmu_event with_watchdog[PMU_MAX_EVENTS + 1];
	int r = pmu_place(venue->core, events, n_events, counters, error);

	if (r < 0 || !trial->type->has_watchdog ||
	    pmu_item_resolve(&cycles, venue->core, &with_watchdog[n_events], error) < 0)
		return r;
	memcpy(with_watchdog, events, n_events * sizeof(*events));
	if (pmu_place(venue->core, with_watchdog, n_events + 1, counters, error) == 0)
		return 0;
	return error_set(error, PMC_CAUSE_WATCHDOG,
			 "too many events: they need the counter that the NMI watchdog has; "
			 "drop one, pin to a CPU and use pmcd, "
			 "or have root set kernel.nmi_watchdog to 0");
}

static int fits_by_trial(const struct pmu_venue *venue, const struct pmu_event *events,
			 unsigned n_events, struct error *error)
{
	const struct trial *trial = venue->context;
	struct perf_reading reading;
	struct perf_group group;
	int r = group_open(&group, trial->source, trial->type, events, n_events, error);

	if (r < 0)
		return r;
	/* riscv64 accepts any group, and a pinned one that is too big fails as it is enabled. */
	if (n_events > 1 && !trial->source->flags && perf_group_enable(&group) == 0 &&
	    perf_group_read(&group, &reading) == -EBUSY)
		r = error_set(error, PMC_CAUSE_TOO_MANY_EVENTS,
			      "too many events: these %u do not get counters together; "
			      "drop some, or stop whatever else is counting",
			      n_events);
	perf_group_close(&group);
	return r;
}

int group_select(struct pmu_selection *out, const struct group_source *source,
		 const struct core_type *type, const struct pmu_item *items, unsigned n_items,
		 struct error *error)
{
	struct trial trial = { source, type };
	const struct pmu_venue venue = {
		.core = &type->core,
		.metrics_method = PMU_METHOD_KERNEL_METRICS,
		.fits = type->core.style == PMU_STYLE_KERNEL ? fits_by_trial : fits_by_placement,
		.context = &trial,
	};

	return pmu_select(out, &venue, items, n_items, error);
}

int explain_starved(struct error *error)
{
	return error_set(error, PMC_CAUSE_COUNTERS_BUSY,
			 "CPU %d is busy: a pmcd lease or a pinned perf event has its counters; "
			 "run on another CPU, or see `pmcctl status`",
			 sched_getcpu());
}
