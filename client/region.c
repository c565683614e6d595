/* What all readers share, and the public calls that are built on a region. */
#include <string.h>

#include "api.h"
#include "session.h"

#define OVERHEAD_TRIES 64
#define STAMP_VIEW BITS(7, 0)

/* With these, the counts are still what the counters saw. */
#define COUNTS_STAND (PMC_SPOILED_SWITCHED | PMC_SPOILED_MULTIPLEXED)

#ifndef __x86_64__
#undef pmc_end

void pmc_begin(struct pmc_session *session, struct pmc_region *region)
{
	session->hot.reader.begin(session, (struct region *)region);
}

unsigned pmc_end(struct pmc_session *session, struct pmc_region *region)
{
	return session->hot.reader.end(session, (struct region *)region);
}
#endif

void view_lay_out(struct view *view)
{
	const struct pmu_selection *selection = &view->selection;
	unsigned lane = 0;

	for (unsigned input = 1; input < PMU_MAX_INPUTS; input++) {
		view->input_lane[input] =
			selection->input_event[input] == PMU_ABSENT ? PMU_ABSENT : (int)lane;
		if (selection->input_event[input] != PMU_ABSENT)
			view->lane_event[lane++] = selection->input_event[input];
	}
	view->n_helpers = lane;
	view->input_lane[0] = (int)lane + selection->topdown_item;
	view->valid = 0;
	for (unsigned item = 0; item < selection->n_items; item++) {
		view->lane_event[lane++] = selection->item_event[item];
		view->valid |= selection->item_event[item] == PMU_ABSENT ? 0 : BIT(item);
	}
	view->n_lanes = lane;
}

void session_use_view(struct pmc_session *session, unsigned index)
{
	const struct view *view = &session->views[index];
	bool has_topdown = view->selection.topdown_item != PMU_ABSENT;
	struct hot *hot = &session->hot;

	session->current_view = index;
	hot->valid = view->valid;
	hot->n_lanes = view->n_lanes;
	hot->helper_bytes = view->n_helpers * sizeof(uint64_t);
	hot->slots_offset =
		REGION_COUNT + (has_topdown ? view->selection.topdown_item : 0) * sizeof(uint64_t);
	hot->slots_width = has_topdown ? view->selection.formula.width : 1;
	hot->stamp = session->perf.revivals << count_bits(STAMP_VIEW) | index;
	for (unsigned lane = 0; lane < view->n_lanes; lane++)
		hot->mask[lane] = view->lane_event[lane] == PMU_ABSENT ? 0 : UINT64_MAX;
}

const struct view *region_view(const struct pmc_session *session, const struct region *region)
{
	uint64_t index = session->route == PMC_ROUTE_MSR ? 0 : region->mark & STAMP_VIEW;

	if (region->mark == MARK_NONE || index >= HOST_MAX_PMUS || !session->views[index].core)
		return NULL;
	return &session->views[index];
}

void region_fail_begin(struct region *region, unsigned verdict)
{
	region->mark = MARK_NONE;
	region->begin_verdict = verdict;
}

unsigned region_finish(const struct pmc_session *session, struct region *region, unsigned verdict)
{
	/* A failed begin saved nothing, so what the end made of it means nothing. */
	if (region->mark == MARK_NONE)
		verdict = region->begin_verdict ? region->begin_verdict : PMC_SPOILED_NOT_COUNTED;
	region->spoiled = verdict;
	region->valid = verdict & ~COUNTS_STAND ? 0 : session->hot.valid;
	if (!region->valid)
		memset(region->lanes, 0, sizeof(region->lanes));
	return verdict;
}

void begin_on_wrong_thread(struct pmc_session *session, struct region *region)
{
	(void)session;
	region_fail_begin(region, PMC_SPOILED_THREAD);
}

unsigned end_on_wrong_thread(struct pmc_session *session, struct region *region)
{
	region_fail_begin(region, PMC_SPOILED_THREAD);
	return region_finish(session, region, PMC_SPOILED_THREAD);
}

unsigned pmc_read(struct pmc_session *session, struct pmc_region *running)
{
	if (!session_is_ours(session))
		return end_on_wrong_thread(session, (struct region *)running);
	return session->operations->read(session, (struct region *)running);
}

int pmc_overhead(struct pmc_session *session, struct pmc_region *least)
{
	struct pmc_region best = { 0 }, region;
	struct error error;
	unsigned verdict = 0;

	if (session_check_owner(session, &error) < 0)
		return api_result(-EPERM, &error);
	for (int i = 0; i < OVERHEAD_TRIES; i++) {
		pmc_begin(session, &region);
		verdict = pmc_end(session, &region);
		FOR_EACH_BIT(item, verdict ? 0 : region.valid) {
			if (!(best.valid & BIT(item)) || region.count[item] < best.count[item])
				best.count[item] = region.count[item];
			best.valid |= BIT(item);
		}
	}
	if (!best.valid) {
		char text[256];

		error_set(&error, PMC_CAUSE_NO_CLEAN_REGION,
			  "no empty region was clean: %s; put that right and try again",
			  pmc_verdict_text(verdict, text, sizeof(text)));
		return api_result(-EAGAIN, &error);
	}
	((struct region *)&best)->mark = MARK_NONE;
	*least = best;
	return 0;
}
