/* The msr route: a lease from pmcd, read with rdpmc or, failing that, through the socket. */
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "session.h"

static unsigned status_verdict(const struct pmc_session *session, uint64_t now, uint64_t mark)
{
	uint64_t changed = (now ^ mark) & session->hot.care;

	if (now & (STATUS_DAEMON_DIED | STATUS_ENDED))
		return (now & STATUS_DAEMON_DIED ? PMC_SPOILED_DAEMON : 0) |
		       (now & STATUS_ENDED ? PMC_SPOILED_LEASE : 0);
	return changed ? PMC_SPOILED_RESET : 0;
}

/* What the readers in assembly call. */

void msr_begin_moved(struct pmc_session *session, struct region *region)
{
	region_fail_begin(region, PMC_SPOILED_MOVED | status_verdict(session, *session->msr.status,
								     *session->msr.status));
}

static unsigned page_verdict(const struct pmc_session *session, const struct region *region)
{
	return (session->msr.switch_page->lock != region->switches ? PMC_SPOILED_SWITCHED : 0) |
	       status_verdict(session, *session->msr.status, region->mark);
}

unsigned msr_end_moved(struct pmc_session *session, struct region *region)
{
	return region_finish(session, region, PMC_SPOILED_MOVED | page_verdict(session, region));
}

static bool ran_backwards(const struct pmc_session *session, struct region *region)
{
	const struct view *view = &session->views[0];
	const uint64_t *slots = region->lanes + session->hot.slots_offset / sizeof(uint64_t);
	const uint64_t *lanes = hot_lanes(&session->hot, region);

	for (unsigned lane = 0; lane < view->n_lanes; lane++)
		if (session->hot.index[lane] != RDPMC_METRICS &&
		    lanes[lane] / (lanes + lane == slots ? session->hot.slots_width : 1) &
			    BIT(BACKWARDS_BIT))
			return true;
	return false;
}

/* It may yet be clean: a reset of slots is nothing to a session that does not read them. */
unsigned msr_end_disturbed(struct pmc_session *session, struct region *region)
{
	unsigned verdict = page_verdict(session, region);

	if (!(verdict & (PMC_SPOILED_LEASE | PMC_SPOILED_DAEMON)) && ran_backwards(session, region))
		verdict |= PMC_SPOILED_RESET;
	return region_finish(session, region, verdict);
}

/* Without rseq, the readers are told the CPU by hand. */

static void begin_without_rseq(struct pmc_session *session, struct region *region)
{
	if (session_is_ours(session))
		session->no_rseq.cpu_id = sched_getcpu();
	session->msr.unrolled.begin(session, region);
}

static unsigned end_without_rseq(struct pmc_session *session, struct region *region)
{
	if (session_is_ours(session))
		session->no_rseq.cpu_id = sched_getcpu();
	return session->msr.unrolled.end(session, region);
}

/* Through the socket */

/*
 * The thread sleeps for each read, and the counters take in whatever runs meanwhile. The scheduler
 * counts the turns that tasks get on each CPU, so those that were not this thread's show. Its own
 * are read on the inner side, where a switch between the two readings can only raise a false alarm.
 */
static bool read_others_turns(const struct pmc_session *session, bool ending, uint32_t *out)
{
	uint32_t own = ending ? thread_switches() : 0;
	uint64_t all;

	*out = 0;
	if (session->flags & PMC_SESSION_SIMULATED)
		return true;
	if (!cpu_turns_read(session->cpu, &all))
		return false;
	*out = (uint32_t)all - (ending ? own : thread_switches());
	return true;
}

static uint64_t lane_value(const struct pmc_session *session, unsigned lane, bool total)
{
	int event = session->views[0].lane_event[lane];
	const struct wire_counter *counter = tenancy_counter(&session->msr.tenancy, MAX(event, 0));

	return event == PMU_ABSENT ? 0 : total || !counter->width ? counter->total : counter->raw;
}

static unsigned read_by_socket(struct pmc_session *session, uint64_t *values)
{
	bool may_float = session->flags & PMC_SESSION_SIMULATED && !session->pinned;
	unsigned verdict = may_float || sched_getcpu() == session->cpu ? 0 : PMC_SPOILED_MOVED;
	uint32_t switches = thread_switches();
	struct error error;
	int r = tenancy_update(&session->msr.tenancy, WIRE_READ, 0, &error);

	session->msr.switches_in_reads += thread_switches() - switches;
	if (r < 0)
		return verdict |
		       (r == -ESTALE || *session->msr.status & STATUS_ENDED ? PMC_SPOILED_LEASE
									    : PMC_SPOILED_DAEMON);
	for (unsigned lane = 0; lane < session->views[0].n_lanes; lane++)
		values[lane] = lane_value(session, lane, false);
	return verdict;
}

/* Waiting for an inner region's reads does not spoil an outer one. */
static uint32_t switches_between_reads(const struct pmc_session *session)
{
	return thread_switches() - session->msr.switches_in_reads;
}

static void begin_by_socket(struct pmc_session *session, struct region *region)
{
	unsigned verdict;

	if (!session_is_ours(session))
		verdict = PMC_SPOILED_THREAD;
	else if (!read_others_turns(session, false, &region->others_turns))
		verdict = PMC_SPOILED_NOT_COUNTED;
	else
		verdict = read_by_socket(session, region->start);
	if (verdict) {
		region_fail_begin(region, verdict);
		return;
	}
	region->mark = session->msr.tenancy.lease.status & session->hot.keep;
	region->switches = switches_between_reads(session);
}

static unsigned end_by_socket(struct pmc_session *session, struct region *region)
{
	uint32_t others_turns;
	unsigned verdict;

	if (!session_is_ours(session))
		return end_on_wrong_thread(session, region);
	verdict = switches_between_reads(session) != region->switches ? PMC_SPOILED_SWITCHED : 0;
	verdict |= read_by_socket(session, region_lanes(region, &session->views[0]));
	if (verdict & ~PMC_SPOILED_SWITCHED)
		return region_finish(session, region, verdict);
	if (!read_others_turns(session, true, &others_turns) ||
	    others_turns != region->others_turns)
		verdict |= PMC_SPOILED_SWITCHED;
	region_subtract(session, region);
	return region_finish(
		session, region,
		verdict | status_verdict(session, session->msr.tenancy.lease.status, region->mark));
}

/* The operations */

/* Past a wrap or a reset, the daemon's totals carry the running counts on. */
static bool rebase(struct pmc_session *session)
{
	struct error error;

	if (tenancy_update(&session->msr.tenancy, WIRE_READ, 0, &error) < 0 ||
	    session->msr.tenancy.lease.n_jumps != session->msr.n_jumps_at_open)
		return false;
	for (unsigned lane = 0; lane < session->views[0].n_lanes; lane++) {
		/* The first origin was read a little after the grant. */
		if (!session->msr.rebased)
			session->msr.base[lane] +=
				(session->origin.start[lane] - session->msr.granted[lane]) &
				session->hot.mask[lane];
		session->msr.carry[lane] =
			lane_value(session, lane, true) - session->msr.base[lane];
		session->origin.start[lane] = lane_value(session, lane, false);
	}
	session->origin.mark = session->msr.tenancy.lease.status & session->hot.keep;
	session->msr.rebased = true;
	return true;
}

static unsigned read_running(struct pmc_session *session, struct region *running)
{
	const struct view *view = &session->views[0];
	unsigned verdict;

	*running = session->origin;
	verdict = session->hot.reader.end(session, running);
	if (verdict & PMC_SPOILED_RESET && rebase(session)) {
		*running = session->origin;
		verdict = session->hot.reader.end(session, running);
	}
	if (!session->msr.rebased)
		return verdict;
	FOR_EACH_BIT(item, running->valid)
		running->lanes[MAX_HELPERS + item] +=
			session->msr.carry[view->n_helpers + item] *
			((int)item == view->selection.topdown_item ? session->hot.slots_width : 1);
	running->mark = MARK_NONE;
	return verdict;
}

static int verify(struct pmc_session *session, bool closing, struct error *error)
{
	struct tenancy *tenancy = &session->msr.tenancy;
	uint32_t n_jumps = session->msr.n_jumps;

	if (tenancy_update(tenancy, closing ? WIRE_CLOSE : WIRE_READ, 0, error) < 0)
		return -ESTALE;
	session->msr.n_jumps = tenancy->lease.n_jumps;
	if (tenancy->lease.n_jumps != n_jumps)
		return error_set(
			error, PMC_CAUSE_COUNTER_WRITTEN,
			"another program wrote a counter of CPU %u; stop it, and measure again",
			tenancy->cpu);
	return 0;
}

/* The switch and status pages go with the session's own mapping. */
static void release(struct pmc_session *session, bool forked)
{
	if (session->msr.ticket && !forked)
		munmap(TAKE_PTR(session->msr.ticket), getpagesize());
	wire_fds_close(&session->msr.tenancy.fds);
	if (session->msr.tenancy.lease.id)
		connection_close(&session->connection);
}

static const struct route_operations operations = { read_running, verify, release };

/* Opening */

static void *map_page(void *at, int fd)
{
	void *page = mmap(at, getpagesize(), PROT_READ, MAP_SHARED | (at ? MAP_FIXED : 0), fd, 0);

	return page == MAP_FAILED ? NULL : page;
}

/* Reading past the end of a file raises SIGBUS. */
static bool is_status_page(int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat file;

	return seals >= 0 && seals & F_SEAL_SHRINK && fstat(fd, &file) == 0 &&
	       file.st_size >= (off_t)sizeof(uint64_t);
}

static bool can_use_rdpmc(const struct pmc_session *session)
{
	const struct tenancy *tenancy = &session->msr.tenancy;

	for (unsigned event = 0; event < tenancy->selection.n_events; event++)
		if (!tenancy_counter(tenancy, (int)event)->width)
			return false;
	return tenancy->flags & (WIRE_RDPMC | WIRE_RDPMC_FOR_ALL) &&
	       tenancy->fds.n == WIRE_LEASE_FDS && session->views[0].n_lanes <= MAX_MSR_LANES;
}

#ifdef __x86_64__
extern const struct reader msr_readers[MAX_ITEM_LANES], msr_topdown_readers[MAX_MSR_LANES];

static int start_rdpmc(struct pmc_session *session, struct error *error)
{
	const int *fd = session->msr.tenancy.fds.fd;
	const struct view *view = &session->views[0];
	perf_page *ticket;

	/* Only a perf event takes the ioctl, so from here on the switch page is the kernel's. */
	if (ioctl(fd[WIRE_FD_SWITCH], PERF_EVENT_IOC_ENABLE, 0) < 0 ||
	    ioctl(fd[WIRE_FD_TICKET], PERF_EVENT_IOC_DISABLE, 0) < 0)
		return error_set(error, PMC_CAUSE_BAD_REPLY,
				 "pmcd sent descriptors that are not perf events; restart it");
	ticket = session->msr.ticket = map_page(NULL, fd[WIRE_FD_TICKET]);
	session->msr.switch_page = map_page((char *)session - 2 * X86_PAGE, fd[WIRE_FD_SWITCH]);
	if (!ticket || !session->msr.switch_page)
		return error_set(error, PMC_CAUSE_NO_LOCKED_MEMORY,
				 "cannot map a perf page: %m; raise `ulimit -l`");
	if (!ticket->cap_user_rdpmc)
		return 0;

	session->msr.unrolled = (view->selection.topdown_item == PMU_ABSENT
					 ? msr_readers
					 : msr_topdown_readers)[view->n_lanes - 1];
	session->hot.reader = session->hot.rseq == &session->no_rseq
				      ? (struct reader){ begin_without_rseq, end_without_rseq }
				      : session->msr.unrolled;
	session->flags &= ~PMC_SESSION_SYSCALLS;
	return 0;
}
#else
static int start_rdpmc(struct pmc_session *session, struct error *error)
{
	(void)session, (void)begin_without_rseq, (void)end_without_rseq;
	return error_set(error, PMC_CAUSE_WRONG_ROUTE,
			 "only x86 has the msr route; use perf or broker");
}
#endif

static void set_lanes(struct pmc_session *session)
{
	const struct tenancy *tenancy = &session->msr.tenancy;
	struct view *view = &session->views[0];
	struct hot *hot = &session->hot;

	view->core = &tenancy->core;
	view->selection = tenancy->selection;
	view_lay_out(view);
	session_use_view(session, 0);
	hot->cpu = tenancy->cpu;
	hot->keep = ~STATUS_NEVER_GOOD;
	hot->care = ~STATUS_RESETS;
	for (unsigned lane = 0; lane < view->n_lanes; lane++) {
		/* An absent item reads some counter that exists, and its mask makes that 0. */
		const struct wire_counter *counter =
			tenancy_counter(tenancy, MAX(view->lane_event[lane], 0));

		hot->index[lane] = counter_rdpmc_index(counter->number);
		hot->mask[lane] &= low_bits(counter->width ? counter->width : 64);
		if (counter->number == COUNTER_SLOTS)
			hot->care = UINT64_MAX;
		session->msr.base[lane] = lane_value(session, lane, true);
		session->msr.granted[lane] = lane_value(session, lane, false);
	}
}

/* The simulator's CPUs need not exist here. */
static int pin(struct pmc_session *session, struct error *error)
{
	int r = session_pin(session, session->cpu, error);

	return session->msr.tenancy.flags & WIRE_SIMULATED ? 0 : r;
}

int msr_route_open(struct pmc_session *session, const struct pmc_options *options,
		   struct error *error)
{
	struct tenancy *tenancy = &session->msr.tenancy;
	int r = tenancy_describe(tenancy, &session->connection, session->cpu, error);
	uint32_t turns;

	session->operations = &operations;
	if (r == 0)
		r = tenancy_select(tenancy, session->items, session->n_items, true, error);
	if (r == 0 && options->flags & PMC_OPEN_CPU)
		r = pin(session, error);
	if (r == 0)
		r = tenancy_take(tenancy, session->items, 0, true, error);
	if (r < 0)
		return r;

	if (tenancy->fds.n == 0 || !is_status_page(tenancy->fds.fd[WIRE_FD_STATUS]) ||
	    !(session->msr.status =
		      map_page((char *)session - getpagesize(), tenancy->fds.fd[WIRE_FD_STATUS])))
		return error_set(error, PMC_CAUSE_BAD_REPLY,
				 "pmcd sent no status page that can be mapped; restart it");
	set_lanes(session);
	session->msr.n_jumps = session->msr.n_jumps_at_open = tenancy->lease.n_jumps;
	session->hot.reader = (struct reader){ begin_by_socket, end_by_socket };
	session->flags = PMC_SESSION_SYSCALLS |
			 (tenancy->flags & WIRE_SIMULATED ? PMC_SESSION_SIMULATED : 0) |
			 (tenancy->flags & WIRE_ATTACHED ? PMC_SESSION_ATTACHED : 0);
	r = can_use_rdpmc(session) ? start_rdpmc(session, error) : 0;
	wire_fds_close(&tenancy->fds);
	if (r == 0 && session->flags & PMC_SESSION_SYSCALLS &&
	    !read_others_turns(session, false, &turns))
		return error_set(error, PMC_CAUSE_NO_RDPMC,
				 "without rdpmc or /proc/schedstat, other tasks' work would go "
				 "unnoticed; use the perf or broker route");
	return r;
}
