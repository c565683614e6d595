/*
 * The perf and broker routes, which differ only in who opens the events: a pinned group on the
 * calling thread for each type of core. perf-readers.c reads them.
 */
#include "route-perf.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Adds up the types of core. An item counts only if all of them have it. */
static int sum_groups(const struct pmc_session *session, uint64_t sums[PMC_MAX_EVENTS],
		      uint32_t *valid)
{
	*valid = UINT32_MAX;
	for (unsigned i = 0; i < session->n_maps; i++) {
		const struct pmu_selection *selection = &session->maps[i].selection;
		const struct perf_group *group = &perf_of(session)->events[i].group;
		struct perf_reading reading;

		if (!group->n_events)
			continue;
		if (perf_group_read(group, &reading) < 0)
			return -ESTALE;
		*valid &= session->maps[i].valid;
		FOR_EACH_BIT(item, session->maps[i].valid)
			sums[item] +=
				reading.value[selection->item_event[item]] *
				((int)item == selection->topdown_item ? selection->formula.width
								      : 1);
	}
	return 0;
}

static bool counts_everywhere(const struct pmc_session *session)
{
	for (unsigned i = 0; i < session->n_maps; i++)
		if (!perf_of(session)->events[i].group.n_events)
			return false;
	return true;
}

static unsigned read_running(struct pmc_session *session, struct region *running)
{
	const struct perf_state *perf = perf_of(session);
	uint64_t sums[PMC_MAX_EVENTS] = { 0 };
	uint32_t valid;

	if (session->n_maps == 1 || !counts_everywhere(session))
		return session->hot.reader.end(session, running);

	region_fail_begin(running, PMC_SPOILED_NOT_COUNTED);
	if (sum_groups(session, sums, &valid) < 0 || perf->n_restarts)
		return region_finish(session, running, PMC_SPOILED_NOT_COUNTED);
	for (unsigned item = 0; item < PMC_MAX_EVENTS; item++)
		running->lanes[MAX_HELPERS + item] =
			valid & BIT(item) ? sums[item] - perf->base[item] : 0;
	running->valid = valid;
	return running->spoiled = 0;
}

/* Regions have had their own verdicts, so this only tells whether the next one can count. */
static int verify(struct pmc_session *session, bool closing, struct error *error)
{
	const struct perf_state *perf = perf_of(session);
	int type = core_types_current(&perf->types);
	struct perf_reading reading;

	if (closing || type < 0 || !perf->events[type].group.n_events ||
	    perf_group_read(&perf->events[type].group, &reading) == 0)
		return 0;
	perf_restart(session);
	explain_starved(error);
	return -ESTALE;
}

/* A forked child's copy of the descriptors would keep the group on the counters. */
static void release_group(struct perf_group *group, bool forked)
{
	if (group->n_events && !forked)
		ioctl(group->fd[group->leader], PERF_EVENT_IOC_DISABLE, 0);
	perf_group_close(group);
}

static void release_events(struct perf_events *events, bool forked)
{
	for (unsigned event = 0; event < events->group.n_events && !forked; event++)
		if (events->pages[event])
			munmap((void *)events->pages[event], getpagesize());
	release_group(&events->group, forked);
	for (unsigned item = 0; events->alone && item < PMC_MAX_EVENTS; item++)
		release_group(&events->alone[item], forked);
	free(events->alone);
	*events = (struct perf_events){ 0 };
}

static void release(struct pmc_session *session, bool forked)
{
	for (unsigned i = 0; i < session->n_maps; i++)
		release_events(&perf_of(session)->events[i], forked);
}

static int open_pinned(struct pmc_session *session, unsigned index,
		       const struct group_source *source, struct error *error)
{
	const struct core_type *type = &perf_of(session)->types.type[index];
	struct perf_group *group = &perf_of(session)->events[index].group;
	struct pmu_selection *selection = &session->maps[index].selection;
	int r = group_select(selection, source, type, session->items, session->n_items, error);

	if (r == 0)
		r = group_open(group, source, type, selection->events, selection->n_events, error);
	if (r < 0)
		return r;
	session->flags |= group->includes_kernel ? PMC_SESSION_INCLUDES_KERNEL : 0;
	/* Only read() gives slots for each byte of PERF_METRICS, and it resets them each time. */
	if (selection->formula.method == PMU_METHOD_KERNEL_METRICS)
		session->flags |= PMC_SESSION_SYSCALLS;
	if (perf_group_enable(group) < 0)
		return error_set_as(error, -ENODEV, PMC_CAUSE_UNEXPECTED,
				    "cannot enable the perf events: %m; see `pmcctl doctor`");
	return 0;
}

static bool map_pages(struct pmc_session *session)
{
	for (unsigned i = 0; i < session->n_maps; i++) {
		struct perf_events *events = &perf_of(session)->events[i];

		for (unsigned event = 0; event < events->group.n_events; event++) {
			void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED,
					  events->group.fd[event], 0);

			if (page == MAP_FAILED)
				return false;
			events->pages[event] = page;
		}
	}
	return true;
}

static int start_reading(struct pmc_session *session, struct error *error)
{
	struct perf_state *perf = perf_of(session);
	/* Without rseq, a move between types of core during a read would fault. */
	bool safe = !core_types_mixed(&perf->types) || session->hot.rseq != &session->no_rseq;
	uint32_t valid;

	if (!safe || session->flags & PMC_SESSION_SYSCALLS || !map_pages(session) ||
	    !perf_use_pages(session)) {
		session->flags |= PMC_SESSION_SYSCALLS;
		session->hot.reader = perf_syscall_reader;
	}
	return sum_groups(session, perf->base, &valid) < 0 ? explain_starved(error) : 0;
}

static int open_groups(struct pmc_session *session, const struct pmc_options *options,
		       struct error *error)
{
	struct perf_state *perf = perf_of(session);
	bool multiplex = options->flags & PMC_OPEN_MULTIPLEX;
	const struct group_source source = { session->route_number, &session->connection,
					     multiplex ? PERF_GROUP_FLEXIBLE : 0 };
	int r = 0, usable = -1, excused = -ENOENT;

	if (options->flags & PMC_OPEN_CPU && !session->pinned)
		r = session_pin(session, options->cpu, error);
	if (r == 0)
		r = core_types_find(&perf->types, error);
	if (r < 0)
		return r;
	session->n_maps = perf->types.n;
	error_set(error, PMC_CAUSE_NO_PMU,
		  "no CPU that this thread may use has a PMU driver; move it to another");
	for (unsigned i = 0; i < session->n_maps; i++) {
		const struct core_type *type = &perf->types.type[i];
		struct error reason;

		r = (multiplex ? multiplex_open : open_pinned)(session, i, &source, &reason);
		if (r == 0) {
			lane_map_finish(&session->maps[i], &type->core);
			usable = type->in_affinity ? (int)i : usable;
			continue;
		}
		release_events(&perf->events[i], false);
		session->maps[i] = (struct lane_map){ 0 };
		if (!core_type_may_fail(type, session->items, session->n_items, r))
			return error_pass(error, r, &reason);
		if (type->in_affinity)
			excused = error_pass(error, r, &reason);
	}
	if (usable < 0)
		return excused;
	connection_close(&session->connection);
	perf_use_map(session, usable);
	if (!multiplex)
		return start_reading(session, error);
	session->flags |= PMC_SESSION_SYSCALLS;
	session->hot.reader = multiplex_reader;
	return 0;
}

const struct route perf_route = { PMC_SCOPE_THREAD, open_groups, read_running, verify, release };
