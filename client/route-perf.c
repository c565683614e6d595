/*
 * The perf and broker routes, which differ only in who opens the events: a pinned group for each
 * type of core, read through its pages or, where that is not allowed, with read().
 *
 * A pinned group is on the counters whenever the thread is on its type of core, or else it has
 * failed for good. So idle time can only mean a move, and lost time cannot go unnoticed.
 */
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "counter.h"

#define START_TRIES 3

/* The clock of a machine with one type of core: it is never idle. */
static const struct perf_event_mmap_page still_clock;

static unsigned n_views(const struct pmc_session *session)
{
	return session->perf.types.n;
}

static bool is_mixed(const struct pmc_session *session)
{
	return core_types_mixed(&session->perf.types);
}

static bool is_on_counters(const struct view *view)
{
	for (unsigned event = 0; event < view->group.n_events; event++)
		if (!view->pages[event] || !view->pages[event]->index)
			return false;
	return view->group.n_events > 0;
}

static int find_active_view(const struct pmc_session *session)
{
	for (unsigned i = 0; i < n_views(session); i++)
		if (is_on_counters(&session->views[i]))
			return (int)i;
	return -1;
}

void perf_revive(struct pmc_session *session)
{
	session->perf.revivals++;
	session_use_view(session, session->current_view);
	for (unsigned i = 0; i < n_views(session); i++)
		if (session->views[i].group.n_events)
			perf_group_enable(&session->views[i].group);
}

/* Through the pages */

static inline __attribute__((always_inline)) bool read_pages(const struct hot *hot,
							     uint64_t *values)
{
	volatile struct rseq_area *rseq = hot->rseq;
	size_t n_lanes = hot->n_lanes;

	counter_fence();
	for (size_t lane = 0; lane < n_lanes; lane++)
		if (!page_count(hot->page[lane], rseq, &values[lane]))
			return false;
	counter_fence();
	return true;
}

static uint64_t idle_time(perf_page *clock)
{
	uint64_t idle;
	uint32_t lock;

	do {
		lock = clock->lock;
		idle = clock->time_enabled - clock->time_running;
	} while (clock->lock != lock);
	return idle;
}

/* Apart, like every other rare case, so that the two readers need no stack frame. */
static __attribute__((noinline, cold)) void begin_elsewhere(struct pmc_session *session,
							    struct region *region)
{
	if (perf_follow_thread(session, region))
		session->hot.reader.begin(session, region);
}

static void begin_by_pages(struct pmc_session *session, struct region *region)
{
	if (!session_is_ours(session)) {
		begin_on_wrong_thread(session, region);
		return;
	}
	region->mark = session->hot.stamp;
	region->idle_ns = idle_time(session->hot.clock);
	if (!read_pages(&session->hot, region->start))
		begin_elsewhere(session, region);
}

static unsigned end_by_pages(struct pmc_session *session, struct region *region)
{
	const struct hot *hot = &session->hot;
	uint64_t *lanes = hot_lanes(hot, region);

	if (!session_is_ours(session))
		return end_on_wrong_thread(session, region);
	if (!read_pages(hot, lanes) || region->mark != hot->stamp ||
	    region->idle_ns != idle_time(hot->clock))
		return perf_end_disturbed(session, region);
	region_subtract(session, region);
	region->valid = hot->valid;
	return region->spoiled = 0;
}

static void use_pages(struct pmc_session *session, unsigned index)
{
	const struct view *view = &session->views[index];
	struct hot *hot = &session->hot;

	session_use_view(session, index);
	for (unsigned lane = 0; lane < view->n_lanes; lane++)
		hot->page[lane] = view->pages[MAX(view->lane_event[lane], 0)];
	hot->clock = is_mixed(session) ? view->pages[view->group.leader] : &still_clock;
	hot->sign = BIT((view->pages[0]->pmc_width - 1) & 63);
	hot->reader = (struct reader){ begin_by_pages, end_by_pages };
#ifdef __x86_64__
	extern const struct reader perf_readers[MAX_UNROLLED_PERF_LANES];

	/* For all views or none: a region that changes view as it begins must not change reader. */
	for (unsigned i = 0; i < n_views(session); i++)
		if (session->views[i].n_lanes > MAX_UNROLLED_PERF_LANES)
			return;
	hot->reader = perf_readers[view->n_lanes - 1];
#endif
}

/* A look at each group in turn can miss a thread that is moving between them. */
static int find_active_view_patiently(const struct pmc_session *session)
{
	int index = -1;

	for (int i = 0; index < 0 && i < START_TRIES; i++)
		index = find_active_view(session);
	return index;
}

bool perf_follow_thread(struct pmc_session *session, struct region *region)
{
	int index = find_active_view_patiently(session),
	    type = core_types_current(&session->perf.types);

	if (index < 0 && type >= 0 && session->views[type].core) {
		perf_revive(session);
		index = find_active_view_patiently(session);
	}
	if (index < 0) {
		region_fail_begin(region, PMC_SPOILED_NOT_COUNTED);
		return false;
	}
	use_pages(session, index);
	return true;
}

static unsigned explain_stamp(const struct pmc_session *session, const struct region *region)
{
	bool same_view = region_view(session, region) == &session->views[session->current_view];

	return same_view && region->mark != session->hot.stamp ? PMC_SPOILED_NOT_COUNTED
							       : PMC_SPOILED_MOVED;
}

unsigned perf_end_disturbed(struct pmc_session *session, struct region *region)
{
	bool counting = is_mixed(session) && find_active_view_patiently(session) >= 0;

	return region_finish(session, region,
			     counting ? explain_stamp(session, region) : PMC_SPOILED_NOT_COUNTED);
}

/* With read() */

static bool read_group(const struct pmc_session *session, uint64_t *values, uint64_t *idle_ns)
{
	const struct view *view = &session->views[session->current_view];
	struct perf_reading reading;

	if (perf_group_read(&view->group, &reading) < 0)
		return false;
	for (unsigned lane = 0; lane < view->n_lanes; lane++)
		values[lane] = reading.value[MAX(view->lane_event[lane], 0)];
	*idle_ns = is_mixed(session) ? reading.enabled_ns - reading.running_ns : 0;
	return true;
}

/* Each context switch rounds the kernel's copy of PERF_METRICS, and so widens the error. */
static uint32_t switches_if_they_matter(const struct pmc_session *session)
{
	const struct pmu_selection *selection = &session->views[session->current_view].selection;

	return selection->formula.method == PMU_METHOD_KERNEL_METRICS ? thread_switches() : 0;
}

static void begin_by_syscall(struct pmc_session *session, struct region *region)
{
	int type = core_types_current(&session->perf.types);

	if (!session_is_ours(session)) {
		begin_on_wrong_thread(session, region);
		return;
	}
	if (type >= 0 && session->views[type].core) {
		session_use_view(session, type);
		region->switches = switches_if_they_matter(session);
		for (int i = 0; i < 2; i++) {
			region->mark = session->hot.stamp;
			if (read_group(session, region->start, &region->idle_ns))
				return;
			perf_revive(session);
		}
	}
	region_fail_begin(region, PMC_SPOILED_NOT_COUNTED);
}

static unsigned end_by_syscall(struct pmc_session *session, struct region *region)
{
	uint64_t idle_ns;

	if (!session_is_ours(session))
		return end_on_wrong_thread(session, region);
	if (!read_group(session, region_lanes(region, &session->views[session->current_view]),
			&idle_ns))
		return region_finish(session, region, PMC_SPOILED_NOT_COUNTED);
	if (region->mark != session->hot.stamp || region->idle_ns != idle_ns)
		return region_finish(session, region, explain_stamp(session, region));
	region->n_switches = switches_if_they_matter(session) - region->switches;
	region_subtract(session, region);
	return region_finish(session, region, 0);
}

/* The operations */

/* Adds up the types of core. An item counts only if all of them have it. */
static int sum_views(const struct pmc_session *session, uint64_t sums[PMC_MAX_EVENTS],
		     uint32_t *valid)
{
	*valid = UINT32_MAX;
	for (unsigned i = 0; i < n_views(session); i++) {
		const struct view *view = &session->views[i];
		struct perf_reading reading;

		if (!view->group.n_events)
			continue;
		if (perf_group_read(&view->group, &reading) < 0)
			return -ESTALE;
		*valid &= view->valid;
		FOR_EACH_BIT(item, view->valid)
			sums[item] += reading.value[view->selection.item_event[item]] *
				      ((int)item == view->selection.topdown_item
					       ? view->selection.formula.width
					       : 1);
	}
	return 0;
}

static bool counts_everywhere(const struct pmc_session *session)
{
	for (unsigned i = 0; i < n_views(session); i++)
		if (!session->views[i].group.n_events)
			return false;
	return true;
}

static unsigned read_running(struct pmc_session *session, struct region *running)
{
	uint64_t sums[PMC_MAX_EVENTS] = { 0 };
	uint32_t valid;

	*running = session->origin;
	if (n_views(session) == 1 || !counts_everywhere(session))
		return session->hot.reader.end(session, running);

	region_fail_begin(running, PMC_SPOILED_NOT_COUNTED);
	if (sum_views(session, sums, &valid) < 0 || session->perf.revivals)
		return region_finish(session, running, PMC_SPOILED_NOT_COUNTED);
	for (unsigned item = 0; item < PMC_MAX_EVENTS; item++)
		running->lanes[MAX_HELPERS + item] =
			valid & BIT(item) ? sums[item] - session->perf.base[item] : 0;
	running->valid = valid;
	return running->spoiled = 0;
}

/* Regions have had their own verdicts, so this only tells whether the next one can count. */
static int verify(struct pmc_session *session, bool closing, struct error *error)
{
	int type = core_types_current(&session->perf.types);
	struct perf_reading reading;

	if (closing || type < 0 || !session->views[type].group.n_events ||
	    perf_group_read(&session->views[type].group, &reading) == 0)
		return 0;
	perf_revive(session);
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

static void release_view(struct view *view, bool forked)
{
	for (unsigned event = 0; event < view->group.n_events && !forked; event++)
		if (view->pages[event])
			munmap((void *)view->pages[event], getpagesize());
	release_group(&view->group, forked);
	for (unsigned item = 0; view->alone && item < PMC_MAX_EVENTS; item++)
		release_group(&view->alone[item], forked);
	free(view->alone);
	*view = (struct view){ 0 };
}

static void release(struct pmc_session *session, bool forked)
{
	for (unsigned i = 0; i < HOST_MAX_PMUS; i++)
		release_view(&session->views[i], forked);
}

static const struct route_operations operations = { read_running, verify, release };

/* Opening */

static int open_view(struct pmc_session *session, unsigned index, const struct group_source *source,
		     struct error *error)
{
	const struct core_type *type = &session->perf.types.type[index];
	struct view *view = &session->views[index];
	int r = group_select(&view->selection, source, type, session->items, session->n_items,
			     error);

	if (r == 0)
		r = group_open(&view->group, source, type, view->selection.events,
			       view->selection.n_events, error);
	if (r < 0)
		return r;
	session->flags |= view->group.includes_kernel ? PMC_SESSION_INCLUDES_KERNEL : 0;
	/* Only read() gives slots for each byte of PERF_METRICS, and it resets them each time. */
	if (view->selection.formula.method == PMU_METHOD_KERNEL_METRICS)
		session->flags |= PMC_SESSION_SYSCALLS;
	if (perf_group_enable(&view->group) < 0)
		return error_set_as(error, -ENODEV, PMC_CAUSE_UNEXPECTED,
				    "cannot enable the perf events: %m; see `pmcctl doctor`");
	return 0;
}

static bool map_pages(struct pmc_session *session)
{
	for (unsigned i = 0; i < n_views(session); i++) {
		struct view *view = &session->views[i];

		for (unsigned event = 0; event < view->group.n_events; event++) {
			void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED,
					  view->group.fd[event], 0);

			if (page == MAP_FAILED)
				return false;
			view->pages[event] = page;
		}
	}
	return true;
}

static int start_reading(struct pmc_session *session, struct error *error)
{
	/* Without rseq, a move between types of core during a read would fault. */
	bool safe = !is_mixed(session) || session->hot.rseq != &session->no_rseq;
	struct perf_reading reading;
	uint32_t valid;
	int index = -1, type;

	if (safe && !(session->flags & PMC_SESSION_SYSCALLS) && map_pages(session)) {
		index = find_active_view_patiently(session);
		/* The thread may be on a type of core that it does not count on. */
		type = core_types_current(&session->perf.types);
		if (index < 0 && type >= 0 && !session->views[type].core)
			index = (int)session->current_view;
	}
	if (index >= 0 && session->views[index].pages[0]->cap_user_rdpmc) {
		use_pages(session, index);
	} else {
		session->flags |= PMC_SESSION_SYSCALLS;
		session->hot.reader = (struct reader){ begin_by_syscall, end_by_syscall };
	}

	for (unsigned i = 0; i < n_views(session); i++)
		if (session->views[i].group.n_events &&
		    perf_group_read(&session->views[i].group, &reading) < 0)
			return explain_starved(error);
	sum_views(session, session->perf.base, &valid);
	return 0;
}

int perf_route_open(struct pmc_session *session, enum pmc_route route, bool multiplex,
		    struct error *error)
{
	const struct group_source source = { route, &session->connection,
					     multiplex ? PERF_GROUP_FLEXIBLE : 0 };
	int r = core_types_find(&session->perf.types, error), usable = -1, excused = -ENOENT;

	if (r < 0)
		return r;
	session->operations = &operations;
	error_set(error, PMC_CAUSE_NO_PMU,
		  "no CPU that this thread may use has a PMU driver; move it to another");
	for (unsigned i = 0; i < n_views(session); i++) {
		const struct core_type *type = &session->perf.types.type[i];
		struct error reason;

		r = (multiplex ? multiplex_open_view : open_view)(session, i, &source, &reason);
		if (r == 0) {
			session->views[i].core = &type->core;
			view_lay_out(&session->views[i]);
			usable = type->in_affinity ? (int)i : usable;
			continue;
		}
		release_view(&session->views[i], false);
		if (!core_type_may_fail(type, session->items, session->n_items, r))
			return error_pass(error, r, &reason);
		if (type->in_affinity)
			excused = error_pass(error, r, &reason);
	}
	if (usable < 0)
		return excused;
	session_use_view(session, usable);
	if (!multiplex)
		return start_reading(session, error);
	session->flags |= PMC_SESSION_SYSCALLS;
	session->hot.reader = multiplex_reader;
	return 0;
}
