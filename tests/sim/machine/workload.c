/* The made-up program that every simulated CPU runs. A tick is a microsecond at 2.55 GHz. */
#include "pmu/topdown.h"
#include "pmu/uarch.h"
#include "state.h"

#define CYCLES 2550
#define COVE_WIDTH 6

/* Cycles' worth of slots in a tick, for a byte of SIM_METRICS. */
#define SHARE(node) ((SIM_METRICS >> 8 * (node)&0xff) * (CYCLES / 255))
#define RETIRING SHARE(PMU_RETIRING)
#define WASTED SHARE(PMU_BAD_SPECULATION)
#define MISPREDICTS 15
#define OTHER_CLEARS 3

/* clang-format off */
static const struct rate {
	uint64_t config;
	unsigned events, per_slot_width;
} intel[] = {
	{ EVTSEL(0x3c, 0x00), CYCLES }, { PMU_CONFIG_FIXED(2), 2000 },
	{ EVTSEL(0xc0, 0x00), 0, RETIRING * 9 / 10 },
	{ EVTSEL(0xc4, 0x00), 610 }, { EVTSEL(0xc5, 0x00), MISPREDICTS },
	{ EVTSEL(0xa4, 0x01), 0, CYCLES }, { PMU_CONFIG_FIXED(3), 0, CYCLES },
	{ EVTSEL(0x9c, 0x01), 0, SHARE(PMU_FRONTEND_BOUND) },
	{ EVTSEL(0x71, 0x00), 0, SHARE(PMU_FRONTEND_BOUND) },
	{ EVTSEL(0xa4, 0x02), 0, SHARE(PMU_BACKEND_BOUND) },
	{ EVTSEL(0x74, 0x00), 0, SHARE(PMU_BACKEND_BOUND) },
	{ EVTSEL(0xc2, 0x02), 0, RETIRING }, { EVTSEL(0xc2, 0x00), 0, RETIRING },
	{ EVTSEL(0x72, 0x00), 0, RETIRING }, { EVTSEL(0x0e, 0x01), 0, RETIRING + WASTED },
	{ EVTSEL(0x73, 0x00), 0, WASTED }, { EVTSEL(0x73, 0x06), 0, WASTED },
	{ EVTSEL(0x2e, 0x4f), 12 }, { EVTSEL(0x2e, 0x41), 3 },
	/* Recovery and dropped uops never happen, so no formula needs its corrections. */
	{ EVTSEL(0x0d, 0x01) }, { EVTSEL(0x0d, 0x03) },
	{ EVTSEL(0x0d, 0x10) }, { EVTSEL(0xad, 0x10) },
	{ 0 },
}, amd[] = {
	{ EVTSEL(0x76, 0x00), CYCLES }, { EVTSEL(0x120, 0x01), 2000 },
	{ EVTSEL(0xc0, 0x00), 0, RETIRING * 9 / 10 },
	{ EVTSEL(0xc2, 0x00), 610 }, { EVTSEL(0xc3, 0x00), MISPREDICTS },
	{ EVTSEL(0x96, 0x00), OTHER_CLEARS }, { EVTSEL(0x9f, 0x01), OTHER_CLEARS },
	{ EVTSEL(0x1a0, 0x01) | EVTSEL_WITH_CMASK(6), SHARE(PMU_FETCH_LATENCY) },
	{ EVTSEL(0x1a0, 0x01) | EVTSEL_WITH_CMASK(8), SHARE(PMU_FETCH_LATENCY) },
	{ EVTSEL(0x1a0, 0x01), 0, SHARE(PMU_FRONTEND_BOUND) },
	{ EVTSEL(0x1a0, 0x1e), 0, SHARE(PMU_BACKEND_BOUND) }, { EVTSEL(0x1a0, 0x60) },
	{ EVTSEL(0xc1, 0x00), 0, RETIRING }, { EVTSEL(0xaa, 0x07), 0, RETIRING + WASTED },
	{ EVTSEL(0x1c2, 0x00), 0, SHARE(PMU_HEAVY_OPERATIONS) },
	{ EVTSEL(0xd6, 0xa2), SHARE(PMU_MEMORY_BOUND) },
	{ EVTSEL(0xd6, 0x02), SHARE(PMU_BACKEND_BOUND) },
	{ EVTSEL(0xfff, 0x00) },
	{ 0 },
};

static const unsigned by_name[PMU_NAMES] = {
	[PMU_NAME_L1D_MISSES] = 41, [PMU_NAME_L2_HITS] = 32, [PMU_NAME_L2_MISSES] = 9,
	[PMU_NAME_L3_MISSES] = 2, [PMU_NAME_CACHE_REFERENCES] = 60, [PMU_NAME_CACHE_MISSES] = 10,
};
/* clang-format on */

static unsigned slot_width(const struct pmu_core *core)
{
	const struct pmu_formula *formula = core->uarch->by_counters;

	return !formula ? 4 : formula->width > 1 ? formula->width : COVE_WIDTH;
}

uint64_t sim_events_per_tick(const struct pmu_core *core, uint64_t config)
{
	for (const struct rate *row = core->style == PMU_STYLE_AMD ? amd : intel; row->config;
	     row++)
		if (row->config == config ||
		    row->config == (config & ~(EVTSEL_CMASK | EVTSEL_EDGE)))
			return row->events + row->per_slot_width * slot_width(core);
	for (unsigned name = 0; name < PMU_NAMES; name++)
		if (by_name[name] && core->uarch->names[name] == config)
			return by_name[name];
	return 1 + config % 97;
}
