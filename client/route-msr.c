/* The msr route: a lease of one CPU from pmcd. msr-readers.c reads it. */
#include "route-msr.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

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
	const struct tenancy *tenancy = &msr_of(session)->tenancy;

	for (unsigned event = 0; event < tenancy->selection.n_events; event++)
		if (!tenancy_counter(tenancy, (int)event)->width)
			return false;
	return tenancy->flags & (WIRE_RDPMC | WIRE_RDPMC_FOR_ALL) &&
	       tenancy->fds.n == WIRE_LEASE_FDS && session->hot.n_lanes <= MAX_MSR_LANES;
}

static int start_rdpmc(struct pmc_session *session, struct error *error)
{
	struct msr_state *msr = msr_of(session);
	const int *fd = msr->tenancy.fds.fd;

	/* Only a perf event takes the ioctl, so from here on the switch page is the kernel's. */
	if (ioctl(fd[WIRE_FD_SWITCH], PERF_EVENT_IOC_ENABLE, 0) < 0 ||
	    ioctl(fd[WIRE_FD_TICKET], PERF_EVENT_IOC_DISABLE, 0) < 0)
		return error_set(error, PMC_CAUSE_BAD_REPLY,
				 "pmcd sent descriptors that are not perf events; restart it");
	msr->ticket = map_page(NULL, fd[WIRE_FD_TICKET]);
	msr->switch_page = map_page((char *)session - 2L * getpagesize(), fd[WIRE_FD_SWITCH]);
	session->has_perf_page = msr->switch_page != NULL;
	if (!msr->ticket || !msr->switch_page)
		return error_set(error, PMC_CAUSE_NO_LOCKED_MEMORY,
				 "cannot map a perf page: %m; raise `ulimit -l`");
	if (msr->ticket->cap_user_rdpmc)
		msr_use_rdpmc(session);
	return 0;
}

static int take_lease(struct pmc_session *session, const struct pmc_options *options,
		      struct error *error)
{
	struct tenancy *tenancy = &msr_of(session)->tenancy;
	int r = tenancy_describe(tenancy, &session->connection, session->cpu, error);

	if (r == 0)
		r = tenancy_select(tenancy, session->items, session->n_items, true, error);
	if (r == -ENOSPC && !options->route && !options->scope && tenancy->core.kernel_only)
		r = error_set(error, PMC_CAUSE_WRONG_ROUTE,
			      "the events do not fit without counter 3, which on this CPU only the "
			      "kernel can make sound; drop one, or use the perf or broker route");
	if (r == 0 && options->flags & PMC_OPEN_CPU) {
		r = session_pin(session, session->cpu, error);
		/* The simulator's CPUs need not exist here. */
		r = tenancy->flags & WIRE_SIMULATED ? 0 : r;
	}
	return r < 0 ? r : tenancy_take(tenancy, session->items, 0, true, error);
}

static int open_lease(struct pmc_session *session, const struct pmc_options *options,
		      struct error *error)
{
	struct msr_state *msr = msr_of(session);
	struct tenancy *tenancy = &msr->tenancy;
	const int *fd = tenancy->fds.fd;
	int r = take_lease(session, options, error);
	uint64_t turns;

	if (r < 0)
		return r;
	if (tenancy->fds.n == 0 || !is_status_page(fd[WIRE_FD_STATUS]) ||
	    !(msr->status = map_page((char *)session - getpagesize(), fd[WIRE_FD_STATUS])))
		return error_set(error, PMC_CAUSE_BAD_REPLY,
				 "pmcd sent no status page that can be mapped; restart it");
	session->flags = (tenancy->flags & WIRE_SIMULATED ? PMC_SESSION_SIMULATED : 0) |
			 (tenancy->flags & WIRE_ATTACHED ? PMC_SESSION_ATTACHED : 0);
	session->n_maps = 1;
	session->maps[0].selection = tenancy->selection;
	lane_map_finish(&session->maps[0], &tenancy->core);
	msr_use_socket(session);
	for (unsigned lane = 0; lane < session->hot.n_lanes; lane++) {
		msr->base[lane] = msr_lane_value(session, lane, true);
		msr->granted[lane] = msr_lane_value(session, lane, false);
	}
	msr->n_jumps = msr->n_jumps_at_open = tenancy->lease.n_jumps;

	r = can_use_rdpmc(session) ? start_rdpmc(session, error) : 0;
	wire_fds_close(&tenancy->fds);
	if (r == 0 && session->flags & PMC_SESSION_SYSCALLS &&
	    !(session->flags & PMC_SESSION_SIMULATED) && !cpu_turns_read(session->cpu, &turns))
		return error_set(error, PMC_CAUSE_NO_RDPMC,
				 "without rdpmc or /proc/schedstat, other tasks' work would go "
				 "unnoticed; use the perf or broker route");
	return r;
}

/* Past a wrap or a reset, the daemon's totals carry the running counts on. */
static bool rebase(struct pmc_session *session)
{
	struct msr_state *msr = msr_of(session);
	struct region *since_open = &session->since_open;

	if (tenancy_update(&msr->tenancy, WIRE_READ, 0, NULL) < 0 ||
	    msr->tenancy.lease.n_jumps != msr->n_jumps_at_open)
		return false;
	for (unsigned lane = 0; lane < session->hot.n_lanes; lane++) {
		/* The running counts began a little after the grant. */
		if (!msr->rebased)
			msr->base[lane] += (since_open->start[lane] - msr->granted[lane]) &
					   session->hot.mask[lane];
		msr->carry[lane] = msr_lane_value(session, lane, true) - msr->base[lane];
		since_open->start[lane] = msr_lane_value(session, lane, false);
	}
	since_open->snapshot = msr->tenancy.lease.status & msr->snapshot_bits;
	msr->rebased = true;
	return true;
}

static unsigned read_running(struct pmc_session *session, struct region *running)
{
	const struct lane_map *map = &session->maps[0];
	unsigned verdict = session->hot.reader.end(session, running);

	if (verdict & PMC_SPOILED_RESET && rebase(session)) {
		*running = session->since_open;
		verdict = session->hot.reader.end(session, running);
	}
	if (!msr_of(session)->rebased)
		return verdict;
	FOR_EACH_BIT(item, running->valid)
		running->lanes[MAX_HELPERS + item] +=
			msr_of(session)->carry[map->n_helpers + item] *
			((int)item == map->selection.topdown_item ? session->hot.slots_width : 1);
	running->snapshot = NO_SNAPSHOT;
	return verdict;
}

static int verify(struct pmc_session *session, bool closing, struct error *error)
{
	struct msr_state *msr = msr_of(session);
	uint32_t n_jumps = msr->n_jumps;

	if (tenancy_update(&msr->tenancy, closing ? WIRE_CLOSE : WIRE_READ, 0, error) < 0)
		return -ESTALE;
	msr->n_jumps = msr->tenancy.lease.n_jumps;
	if (msr->n_jumps != n_jumps)
		return error_set(
			error, PMC_CAUSE_COUNTER_WRITTEN,
			"another program wrote a counter of CPU %u; stop it, and measure again",
			msr->cpu);
	return 0;
}

/* The switch and status pages go with the session's own mapping. */
static void release(struct pmc_session *session, bool forked)
{
	struct msr_state *msr = msr_of(session);

	if (msr->ticket && !forked)
		munmap((void *)msr->ticket, getpagesize());
	wire_fds_close(&msr->tenancy.fds);
	if (msr->tenancy.lease.id)
		connection_close(&session->connection);
}

static int reset_topdown(struct pmc_session *session, struct error *error)
{
	if (session->maps[0].selection.formula.method != PMU_METHOD_METRICS)
		return 0;
	return tenancy_update(&msr_of(session)->tenancy, WIRE_RESET, 0, error);
}

static void describe_event(const struct pmc_session *session, int event,
			   struct pmc_event_info *info)
{
	const struct wire_counter *counter = tenancy_counter(&msr_of(session)->tenancy, event);

	info->rdpmc_index = counter_rdpmc_index(counter->number);
	info->width = counter->width;
}

const struct route msr_route = {
	PMC_SCOPE_CPU, open_lease, read_running, verify, release, reset_topdown, describe_event,
};
