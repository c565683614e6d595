/*
 * A session, as the library's parts see it.
 *
 * A region reads a row of lanes: the helper events of a top-down formula, then the list's items.
 * The helpers' differences land just before region.count and the items' in it, so one straight
 * run of code serves both.
 */
#pragma once

#include "count/cpu-load.h"
#include "count/groups.h"
#include "count/tenancy.h"
#include "layout.h"
#include "pmcclient.h"
#include "sys/rseq.h"

#define MAX_HELPERS 12
#define MAX_LANES (MAX_HELPERS + PMC_MAX_EVENTS)

/* Sits in region.mark when there is nothing to compare with; no status word or stamp equals it. */
#define MARK_NONE UINT64_MAX

/* The inside of struct pmc_region. */
struct __attribute__((may_alias)) region {
	uint64_t lanes[MAX_LANES]; /* count[0] is lanes[MAX_HELPERS] */
	uint32_t valid, spoiled;
	uint64_t start[MAX_LANES];
	uint64_t mark;    /* msr: the status word. Otherwise the stamp: the view and revival */
	uint64_t idle_ns; /* how long the group has been enabled and off the counters */
	uint32_t switches;
	uint32_t begin_verdict; /* with MARK_NONE */
	uint64_t n_switches;    /* in the region, where the error depends on it */
	uint32_t others_turns;  /* through the socket: the times that another task got the CPU */
	uint64_t enabled_ns[PMC_MAX_EVENTS], running_ns[PMC_MAX_EVENTS]; /* when multiplexing */
};

typedef const volatile struct perf_event_mmap_page perf_page;
typedef void begin_reader(struct pmc_session *session, struct region *region);
typedef unsigned end_reader(struct pmc_session *session, struct region *region);

struct reader {
	begin_reader *begin;
	end_reader *end;
};

/* All that a region touches. */
struct hot {
	struct reader reader;
	volatile struct rseq_area *rseq;
	uint32_t cpu, valid;
	uint64_t care, keep; /* masks for the status word */
	uint64_t helper_bytes;
	uint64_t slots_offset, slots_width; /* the top-down item's count is multiplied into slots */
	uint64_t stamp, sign;
	perf_page *clock; /* the page whose times show a move to another type of core */
	uint32_t index[MAX_LANES];
	uint64_t mask[MAX_LANES];
	perf_page *page[MAX_LANES];
	size_t n_lanes;
};

/* The list, as counted on one type of core. */
struct view {
	const struct pmu_core *core; /* NULL if nothing is counted there */
	struct pmu_selection selection;
	unsigned n_helpers, n_lanes;
	int lane_event[MAX_LANES]; /* or PMU_ABSENT */
	int input_lane[PMU_MAX_INPUTS];
	uint32_t valid;
	struct perf_group group;
	perf_page *pages[PMU_MAX_EVENTS];
	struct perf_group *alone; /* when multiplexing: a group for each item */
};

struct route_operations {
	unsigned (*read)(struct pmc_session *session, struct region *running);
	int (*verify)(struct pmc_session *session, bool closing, struct error *error);
	/* Copes with a half-open session. In a forked child, the perf pages are not mapped. */
	void (*release)(struct pmc_session *session, bool forked);
};

struct pmc_session {
	struct hot hot;
	uint64_t *owner; /* the thread's token, in a page that a fork wipes */
	const struct route_operations *operations;
	enum pmc_route route;
	uint32_t flags; /* PMC_SESSION_ */
	int cpu;
	struct pmu_item items[PMC_MAX_EVENTS];
	unsigned n_items;
	struct view views[HOST_MAX_PMUS];
	unsigned current_view;
	struct connection connection;
	struct region origin; /* begun at open, for pmc_read() */
	uint64_t overhead_slots;
	struct sibling_watch sibling;
	struct rseq_area no_rseq;
	char caveats[512];
	bool pinned;

	struct {
		struct tenancy tenancy;
		struct reader unrolled;
		perf_page *switch_page;
		const volatile uint64_t *status;
		void *ticket;
		uint32_t n_jumps, n_jumps_at_open;
		uint32_t switches_in_reads; /* through the socket */
		/* For pmc_read(): the totals and raw values at the grant, and what to carry. */
		uint64_t base[MAX_LANES], granted[MAX_LANES], carry[MAX_LANES];
		bool rebased;
	} msr;
	struct {
		struct core_types types;
		uint64_t revivals;
		uint64_t base[PMC_MAX_EVENTS];
	} perf;
};

extern _Thread_local uint64_t thread_token __attribute__((tls_model("initial-exec")));

static inline bool session_is_ours(const struct pmc_session *session)
{
	return *session->owner == thread_token;
}

/* pmc_open(), for callers that have settled the route themselves. */
int session_open(struct pmc_session **out, const char *events, const struct pmc_options *options,
		 struct error *error);

/* Each fills in the views, the readers and the operations. */
int msr_route_open(struct pmc_session *session, const struct pmc_options *options,
		   struct error *error);
int perf_route_open(struct pmc_session *session, enum pmc_route route, bool multiplex,
		    struct error *error);
int multiplex_open_view(struct pmc_session *session, unsigned index,
			const struct group_source *source, struct error *error);
extern const struct reader multiplex_reader;

/* Pins the thread until the session closes. */
int session_pin(struct pmc_session *session, unsigned cpu, struct error *error);
void session_unpin(struct pmc_session *session);

/* Fails with -EPERM on any thread but the owner's. */
int session_check_owner(const struct pmc_session *session, struct error *error);

/* Works out the lanes from the view's selection. */
void view_lay_out(struct view *view);

/* Makes a view the one that regions use; the route then adds what its reader needs. */
void session_use_view(struct pmc_session *session, unsigned index);

/* The view in which a region was counted, or NULL. */
const struct view *region_view(const struct pmc_session *session, const struct region *region);

static inline uint64_t *region_lanes(struct region *region, const struct view *view)
{
	return region->lanes + MAX_HELPERS - view->n_helpers;
}

static inline uint64_t *hot_lanes(const struct hot *hot, struct region *region)
{
	return (uint64_t *)((char *)&region->lanes[MAX_HELPERS] - hot->helper_bytes);
}

static inline void region_subtract(const struct pmc_session *session, struct region *region)
{
	const struct hot *hot = &session->hot;
	uint64_t *lanes = hot_lanes(hot, region);

	for (size_t lane = 0, n_lanes = hot->n_lanes; lane < n_lanes; lane++)
		lanes[lane] = (lanes[lane] - region->start[lane]) & hot->mask[lane];
	region->lanes[hot->slots_offset / sizeof(uint64_t)] *= hot->slots_width;
}

/* For readers in C, and the slow paths of those in assembly. */
void region_fail_begin(struct region *region, unsigned verdict);
unsigned region_finish(const struct pmc_session *session, struct region *region, unsigned verdict);
begin_reader begin_on_wrong_thread, msr_begin_moved;
end_reader end_on_wrong_thread, msr_end_moved, msr_end_disturbed, perf_end_disturbed;

/* Finds the group that is on the counters now. If none is, fails the region and returns false. */
bool perf_follow_thread(struct pmc_session *session, struct region *region);

/* Puts pinned groups that lost the counters back on them. Regions that are open become spoiled. */
void perf_revive(struct pmc_session *session);

/* Where a finished region's slots went. Returns false if it has no breakdown. */
bool region_breakdown(struct pmc_session *session, const struct region *region,
		      struct pmu_breakdown *out);
