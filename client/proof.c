/*
 * Proof that a session's counters count, by the reader that its regions use. Cycles, instructions
 * and slots move across any work, so a region around a short loop must show some of each.
 */
#include "route.h"

#define TRIES 4
#define SHORT_PASSES 50
#define LONG_PASSES                                                                   \
	5000 /* reference cycles move in steps, which the short loop can fall between \
	      */

/* Returns the lanes that stood still, of *@map. Spoiled regions show nothing, and give 0. */
static uint32_t find_still_lanes(struct pmc_session *session, const struct lane_map **map)
{
	unsigned passes = SHORT_PASSES;
	struct region region;

	for (int i = 0; i < TRIES && session->maps[session->current_map].must_move; i++) {
		unsigned verdict;
		uint32_t still;

		session->proving = true;
		session->hot.reader.begin(session, &region);
		for (unsigned pass = 0; pass < passes; pass++)
			__asm__ volatile("");
		verdict = session->hot.reader.end(session, &region) & ~PMC_SPOILED_SWITCHED;
		session->proving = false;

		*map = region_map(session, &region);
		if (verdict || !*map)
			continue;
		still = region_still_lanes(*map, &region, true);
		if (!still || passes == LONG_PASSES)
			return still;
		passes = LONG_PASSES;
	}
	return 0;
}

static unsigned item_of_lane(const struct lane_map *map, unsigned lane)
{
	return lane < map->n_helpers ? (unsigned)map->selection.topdown_item
				     : lane - map->n_helpers;
}

int proof_explain(const struct pmc_session *session, const struct lane_map *map, unsigned lane,
		  struct error *error)
{
	return error_set(
		error, PMC_CAUSE_DEAD_COUNTERS,
		"a counter of '%s' stood still while the thread ran, as when a hypervisor "
		"has nothing behind it; see `pmcctl doctor`",
		session_items(session, map - session->maps).item[item_of_lane(map, lane)].text);
}

/* The lanes stay where they are, so that the route's reader need not change. */
static void make_absent(struct pmc_session *session, unsigned item)
{
	struct lane_map *map = &session->maps[session->current_map];
	unsigned lane = map->n_helpers + item;

	if ((int)item == map->selection.topdown_item)
		map->must_move &= ~low_bits(map->n_helpers);
	map->must_move &= ~BIT(lane);
	map->lane_event[lane] = map->selection.item_event[item] = PMU_ABSENT;
	map->valid &= ~BIT(item);
	session->hot.clean.valid &= ~BIT(item);
	session->hot.mask[lane] = 0;
}

int proof_at_open(struct pmc_session *session, struct error *error)
{
	const struct lane_map *map = NULL;
	uint32_t still = find_still_lanes(session, &map);

	FOR_EACH_BIT(lane, still) {
		unsigned item = item_of_lane(map, lane);

		make_absent(session, item);
		if (!session_items(session, session->current_map).item[item].optional ||
		    !map->valid)
			return proof_explain(session, map, lane, error);
	}
	return 0;
}

int proof_again(struct pmc_session *session, struct error *error)
{
	const struct lane_map *map = NULL;
	uint32_t still = session_is_ours(session) ? find_still_lanes(session, &map) : 0;

	if (!still)
		return 0;
	proof_explain(session, map, next_bit(still, 0), error);
	return -ESTALE;
}
