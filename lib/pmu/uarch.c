#include "pmu/uarch.h"

#include <string.h>

#include "pmu/formulas.h"

/* clang-format off */
#define CODES(first, last, counters) { first, last, 0, 0, counters }
#define CODE(code, counters) CODES(code, code, counters)
#define EVENT(code, umask, counters) { code, code, umask, 0xff, counters }
#define ANY_COUNTER UINT32_MAX

/* The first matching row holds. */
static const struct pmu_constraint nehalem_limits[] = {
	EVENT(0x0b, 0x10, 0x8), CODES(0x40, 0x43, 0x3), CODE(0x48, 0x3), CODE(0x4c, 0x3), CODE(0x4e, 0x3),
	CODES(0x51, 0x53, 0x3), CODE(0x63, 0x3), EVENT(0xb7, 0x01, 0x4), { 0 },
};
static const struct pmu_constraint westmere_limits[] = {
	EVENT(0x0b, 0x10, 0x8), CODE(0x4c, 0x3), CODE(0x4e, 0x3), CODES(0x51, 0x52, 0x3), CODE(0x60, 0x1),
	CODE(0x63, 0x3), CODE(0xb3, 0x1), { 0 },
};
static const struct pmu_constraint sandy_bridge_limits[] = {
	EVENT(0xa3, 0x04, 0xf), EVENT(0xa3, 0x05, 0xf), EVENT(0xa3, 0x02, 0x4), EVENT(0xa3, 0x06, 0x4),
	EVENT(0x48, 0x01, 0x4), EVENT(0xc0, 0x01, 0x2), CODE(0xcd, 0x8), CODES(0xd0, 0xd3, 0xf), { 0 },
};
static const struct pmu_constraint ivy_bridge_limits[] = {
	EVENT(0x48, 0x01, 0x4), EVENT(0x79, 0x02, 0xf), EVENT(0x9c, 0x01, 0xf),
	EVENT(0xa3, 0x08, 0x4), EVENT(0xa3, 0x0c, 0x4), CODE(0xa3, 0xf),
	EVENT(0xc0, 0x01, 0x2), CODE(0xcd, 0x8), CODES(0xd0, 0xd3, 0xf), { 0 },
};
static const struct pmu_constraint haswell_limits[] = {
	EVENT(0x48, 0x01, 0x4), EVENT(0xa3, 0x08, 0x4), EVENT(0xa3, 0x0c, 0x4), EVENT(0xa3, 0x04, 0xf),
	EVENT(0xc0, 0x01, 0x2), CODE(0xcd, 0x8), CODES(0xd0, 0xd3, 0xf), { 0 },
};
static const struct pmu_constraint broadwell_limits[] = {
	EVENT(0x48, 0x01, 0x4), { 0xa3, 0xa3, 0x08, 0x08, 0x4 }, EVENT(0xc0, 0x01, 0x2),
	CODE(0xcd, 0x8), CODES(0xd0, 0xd2, 0xf), { 0 },
};
static const struct pmu_constraint skylake_limits[] = {
	{ 0xc0, 0xc0, 0x01, 0xff, 0xd, .inverted = true }, EVENT(0xc0, 0x01, 0x2),
	CODE(0xc6, 0xf), CODE(0xcd, 0xf), CODES(0xd0, 0xd2, 0xf), { 0 },
};
static const struct pmu_constraint sunny_cove_limits[] = {
	CODES(0x03, 0x0a, 0xf), CODES(0x1f, 0x28, 0xf), CODE(0x32, 0xf), CODES(0x48, 0x56, 0xf),
	CODES(0x60, 0x8b, 0xf), EVENT(0xa3, 0x04, ANY_COUNTER), EVENT(0xa3, 0x10, ANY_COUNTER),
	EVENT(0xa3, 0x14, ANY_COUNTER), CODE(0xa3, 0xf), CODES(0xa8, 0xb0, 0xf),
	CODES(0xb7, 0xbd, 0xf), CODES(0xd0, 0xe6, 0xf), CODES(0xef, 0xf4, 0xf), { 0 },
};
static const struct pmu_constraint golden_cove_limits[] = {
	CODE(0x2e, ANY_COUNTER), CODE(0x3c, ANY_COUNTER), CODES(0x01, 0x8f, 0xf),
	EVENT(0xa3, 0x01, 0xf), EVENT(0xa3, 0x02, 0xf), EVENT(0xa3, 0x05, 0xf), EVENT(0xa3, 0x06, 0xf),
	EVENT(0xa3, 0x08, 0xf), EVENT(0xa3, 0x0c, 0xf), EVENT(0xa4, 0x04, 0x1), EVENT(0xa4, 0x08, 0x1),
	EVENT(0xcd, 0x01, 0xfe), EVENT(0xcd, 0x02, 0x1), CODE(0xce, 0x1), CODES(0xd0, 0xdf, 0xf), { 0 },
};
static const struct pmu_constraint lion_cove_limits[] = {
	CODE(0x20, 0xf), EVENT(0x48, 0x01, 0x4),
	EVENT(0x75, 0x01, 0x4), EVENT(0xa3, 0x08, 0x4), EVENT(0xa3, 0x0c, 0x4),
	EVENT(0xa4, 0x04, 0x1), EVENT(0xa4, 0x08, 0x1), EVENT(0xa4, 0x10, 0x8), EVENT(0xb1, 0x01, 0x8),
	EVENT(0xcd, 0x01, 0x3fc), EVENT(0xcd, 0x02, 0x3), EVENT(0xd0, 0x87, ANY_COUNTER),
	CODES(0xd0, 0xdf, 0xf), EVENT(0xe0, 0x00, 0xf), { 0 },
};
static const struct pmu_constraint gracemont_limits[] = { EVENT(0xd0, 0x05, 0x3), { 0 } };

/* Bit 63, which counts outstanding requests on Atom, is in the first register only. */
#define OFFCORE(first, second, bits) \
	{ first, MSR_OFFCORE_RSP_0, bits }, { second, MSR_OFFCORE_RSP_1, (bits) & ~BIT(63) }
#define LOAD_LATENCY(config) { config, MSR_LOAD_LATENCY, 0xffff }
#define FRONTEND(config) { config, MSR_FRONTEND, 0x7fff1f }

static const struct pmu_extra_register westmere_extras[] = { OFFCORE(0x01b7, 0x01bb, 0xffff), { 0 } };
static const struct pmu_extra_register sandy_bridge_extras[] = {
	OFFCORE(0x01b7, 0x01bb, 0x3fffff8fff), LOAD_LATENCY(0x01cd), { 0 },
};
static const struct pmu_extra_register skylake_extras[] = {
	OFFCORE(0x01b7, 0x01bb, 0x3fffff8fff), LOAD_LATENCY(0x01cd),
	{ 0x01c6, MSR_FRONTEND, 0x7fff17 }, { 0 },
};
static const struct pmu_extra_register sunny_cove_extras[] = {
	OFFCORE(0x01b7, 0x01bb, 0x3fffffbfff), LOAD_LATENCY(0x01cd),
	{ 0x01c6, MSR_FRONTEND, 0x7fff17 }, { 0 },
};
static const struct pmu_extra_register golden_cove_extras[] = {
	OFFCORE(0x012a, 0x012b, 0x3fffffffff), LOAD_LATENCY(0x01cd), FRONTEND(0x01c6),
	FRONTEND(0x40ad), FRONTEND(0x04c2), { 0 },
};
static const struct pmu_extra_register redwood_cove_extras[] = {
	OFFCORE(0x012a, 0x012b, 0x3fffffffff), LOAD_LATENCY(0x01cd), FRONTEND(0x02c6),
	FRONTEND(0x03c6), FRONTEND(0x40ad), FRONTEND(0x04c2), { 0 },
};
static const struct pmu_extra_register lion_cove_extras[] = {
	OFFCORE(0x012a, 0x012b, 0xfffffffffff), LOAD_LATENCY(0x01cd), FRONTEND(0x02c6),
	FRONTEND(0x03c6), FRONTEND(0x40ad), FRONTEND(0x04c2), { 0 },
};
static const struct pmu_extra_register silvermont_extras[] = {
	{ 0x01b7, MSR_OFFCORE_RSP_0, 0x768005ffff }, { 0x02b7, MSR_OFFCORE_RSP_1, 0x368005ffff }, { 0 },
};
static const struct pmu_extra_register goldmont_extras[] = {
	{ 0x01b7, MSR_OFFCORE_RSP_0, 0x760005ffbf }, { 0x02b7, MSR_OFFCORE_RSP_1, 0x360005ffbf }, { 0 },
};
static const struct pmu_extra_register tremont_extras[] = {
	OFFCORE(0x01b7, 0x02b7, 0x800ff0ffffff9fff), { 0 },
};
static const struct pmu_extra_register gracemont_extras[] = {
	OFFCORE(0x01b7, 0x02b7, 0x8003f03fffffffff), LOAD_LATENCY(0x05d0), { 0 },
};
static const struct pmu_extra_register crestmont_extras[] = {
	OFFCORE(0x01b7, 0x02b7, 0x800ff3ffffffffff), LOAD_LATENCY(0x05d0), { 0 },
};

#define RETIRED_LOADS(l1_miss, l2_miss) \
	[PMU_NAME_L1D_MISSES] = EVTSEL(0xd1, l1_miss), [PMU_NAME_L2_HITS] = EVTSEL(0xd1, 0x02), \
	[PMU_NAME_L2_MISSES] = EVTSEL(0xd1, l2_miss)
#define AMD_BASICS \
	[PMU_NAME_CYCLES] = EVTSEL(0x76, 0), [PMU_NAME_INSTRUCTIONS] = EVTSEL(0xc0, 0), \
	[PMU_NAME_BRANCHES] = EVTSEL(0xc2, 0), [PMU_NAME_BRANCH_MISSES] = EVTSEL(0xc3, 0)
#define ZEN_CACHES \
	[PMU_NAME_L1D_MISSES] = EVTSEL(0x60, 0xc8), [PMU_NAME_L2_HITS] = EVTSEL(0x64, 0xf0), \
	[PMU_NAME_L2_MISSES] = EVTSEL(0x64, 0x08), [PMU_NAME_CACHE_REFERENCES] = EVTSEL(0x60, 0xff), \
	[PMU_NAME_CACHE_MISSES] = EVTSEL(0x64, 0x09)

static const uint64_t no_names[PMU_NAMES];
static const uint64_t sandy_bridge_names[PMU_NAMES] = {
	[PMU_NAME_L1D_MISSES] = EVTSEL(0x51, 0x01), [PMU_NAME_L2_HITS] = EVTSEL(0xd1, 0x02),
};
static const uint64_t core_names[PMU_NAMES] = {
	RETIRED_LOADS(0x08, 0x10), [PMU_NAME_L3_MISSES] = EVTSEL(0xd1, 0x20),
};
static const uint64_t tremont_names[PMU_NAMES] = { RETIRED_LOADS(0x08, 0x10) };
static const uint64_t crestmont_names[PMU_NAMES] = { RETIRED_LOADS(0x40, 0x80) };
static const uint64_t amd_names[PMU_NAMES] = { AMD_BASICS };
static const uint64_t zen_names[PMU_NAMES] = { AMD_BASICS, ZEN_CACHES };
static const uint64_t zen4_names[PMU_NAMES] = {
	AMD_BASICS, ZEN_CACHES, [PMU_NAME_REF_CYCLES] = EVTSEL(0x120, 0x01),
};

#define ROW(title, event_names, limits, extras, formula, ...) \
	{ .name = (title), .names = (event_names), .constraints = (limits), \
	  .extra_registers = (extras), .by_counters = (formula), __VA_ARGS__ }
#define ZEN(title, event_names, ...) \
	{ .name = (title), .names = (event_names), .pairs_flop_event = true, __VA_ARGS__ }

const struct pmu_uarch
	pmu_uarch_architectural = { .name = "unknown", .names = no_names },
	pmu_uarch_kernel = { .name = "generic", .names = no_names };

static const struct pmu_uarch
	nehalem = ROW("Nehalem", no_names, nehalem_limits, NULL, NULL),
	westmere = ROW("Westmere", no_names, westmere_limits, westmere_extras, NULL),
	sandy_bridge = ROW("Sandy Bridge", sandy_bridge_names, sandy_bridge_limits,
			   sandy_bridge_extras, &pmu_formula_sandy_bridge, .leaks_to_sibling = true),
	ivy_bridge = ROW("Ivy Bridge", core_names, ivy_bridge_limits, sandy_bridge_extras,
			 &pmu_formula_sandy_bridge, .leaks_to_sibling = true),
	haswell = ROW("Haswell", core_names, haswell_limits, sandy_bridge_extras,
		      &pmu_formula_sandy_bridge, .leaks_to_sibling = true),
	broadwell = ROW("Broadwell", core_names, broadwell_limits, sandy_bridge_extras,
			&pmu_formula_sandy_bridge),
	skylake = ROW("Skylake", core_names, skylake_limits, skylake_extras, &pmu_formula_skylake),
	sunny_cove = ROW("Sunny Cove", core_names, sunny_cove_limits, sunny_cove_extras,
			 &pmu_formula_cove, .corrections = pmu_corrections_sunny_cove,
			 .metrics_levels = 1),
	golden_cove = ROW("Golden Cove", core_names, golden_cove_limits, golden_cove_extras,
			  &pmu_formula_cove, .corrections = pmu_corrections_golden_cove,
			  .metrics_levels = 2, .hides_counters_when_hybrid = true),
	redwood_cove = ROW("Redwood Cove", core_names, golden_cove_limits, redwood_cove_extras,
			   &pmu_formula_cove, .corrections = pmu_corrections_golden_cove,
			   .metrics_levels = 2),
	lion_cove = ROW("Lion Cove", core_names, lion_cove_limits, lion_cove_extras,
			&pmu_formula_cove, .metrics_levels = 2),
	cougar_cove = ROW("Cougar Cove", core_names, lion_cove_limits, lion_cove_extras,
			  &pmu_formula_cove, .metrics_levels = 2),
	silvermont = ROW("Silvermont", no_names, NULL, silvermont_extras, NULL),
	goldmont = ROW("Goldmont", no_names, NULL, goldmont_extras, NULL),
	tremont = ROW("Tremont", tremont_names, NULL, tremont_extras, &pmu_formula_tremont),
	gracemont = ROW("Gracemont", tremont_names, gracemont_limits, gracemont_extras,
			&pmu_formula_gracemont),
	crestmont = ROW("Crestmont", crestmont_names, gracemont_limits, crestmont_extras,
			&pmu_formula_crestmont),
	skymont = ROW("Skymont", crestmont_names, gracemont_limits, crestmont_extras,
		      &pmu_formula_skymont),
	darkmont = ROW("Darkmont", crestmont_names, gracemont_limits, crestmont_extras,
		       &pmu_formula_skymont),
	before_zen = { .name = "unknown", .names = amd_names },
	zen = ZEN("Zen", zen_names),
	zen2 = ZEN("Zen 2", zen_names),
	zen3 = ZEN("Zen 3", zen_names),
	zen4 = ZEN("Zen 4", zen4_names, .by_counters = &pmu_formula_zen4,
		   .by_passes = &pmu_formula_zen4_level2),
	zen5 = ZEN("Zen 5", zen4_names, .by_counters = &pmu_formula_zen5,
		   .by_passes = &pmu_formula_zen5_level2),
	after_zen5 = ZEN("unknown", amd_names);

/* Family 6. Alder and Raptor Lake are here for when they have no leaf 0x1A to go by. */
static const struct {
	const struct pmu_uarch *uarch;
	uint8_t models[8];
} intel_models[] = {
	{ &nehalem, { 0x1a, 0x1e, 0x1f, 0x2e } },
	{ &westmere, { 0x25, 0x2c, 0x2f } },
	{ &sandy_bridge, { 0x2a, 0x2d } },
	{ &ivy_bridge, { 0x3a, 0x3e } },
	{ &haswell, { 0x3c, 0x3f, 0x45, 0x46 } },
	{ &broadwell, { 0x3d, 0x47, 0x4f, 0x56 } },
	{ &skylake, { 0x4e, 0x55, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6 } },
	{ &sunny_cove, { 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0x9d, 0xa7 } },
	{ &golden_cove, { 0x8f, 0xcf, 0x97, 0x9a, 0xb7, 0xba, 0xbf } },
	{ &redwood_cove, { 0xad, 0xae } },
	{ &silvermont, { 0x37, 0x4a, 0x4c, 0x4d, 0x5a } },
	{ &goldmont, { 0x5c, 0x5f, 0x7a } },
	{ &tremont, { 0x86, 0x96, 0x9c } },
	{ &gracemont, { 0xbe } },
	{ &crestmont, { 0xaf, 0xb6 } },
	{ &darkmont, { 0xdd } },
};

static const struct {
	uint32_t hybrid_id;
	const struct pmu_uarch *uarch;
} intel_core_types[] = {
	{ 0x40000001, &golden_cove }, { 0x40000002, &redwood_cove }, { 0x40000003, &lion_cove },
	{ 0x40000004, &cougar_cove }, { 0x20000000, &tremont }, { 0x20000001, &gracemont },
	{ 0x20000002, &crestmont }, { 0x20000003, &skymont }, { 0x20000004, &darkmont },
};

/* The first matching row holds. */
static const struct {
	uint8_t family, first_model, last_model;
	const struct pmu_uarch *uarch;
} amd_models[] = {
	{ 0x17, 0x00, 0x2f, &zen }, { 0x17, 0x30, 0xff, &zen2 }, { 0x18, 0x00, 0xff, &zen },
	{ 0x19, 0x00, 0x0f, &zen3 }, { 0x19, 0x20, 0x5f, &zen3 }, { 0x19, 0x10, 0xff, &zen4 },
	{ 0x1a, 0x00, 0x2f, &zen5 }, { 0x1a, 0x40, 0x4f, &zen5 }, { 0x1a, 0x60, 0x7f, &zen5 },
	{ 0x1a, 0xd0, 0xd7, &zen5 },
};
/* clang-format on */

static const struct pmu_uarch *find_amd(const struct pmu_core *core)
{
	for (size_t i = 0; i < ARRAY_SIZE(amd_models); i++)
		if (amd_models[i].family == core->family &&
		    core->model >= amd_models[i].first_model &&
		    core->model <= amd_models[i].last_model)
			return amd_models[i].uarch;
	return core->family < 0x17 ? &before_zen : &after_zen5;
}

static const struct pmu_uarch *find_intel(const struct pmu_core *core)
{
	for (size_t i = 0; i < ARRAY_SIZE(intel_core_types); i++)
		if (intel_core_types[i].hybrid_id == core->hybrid_id)
			return intel_core_types[i].uarch;
	/* A hybrid's model number does not say which of its cores this is. */
	if (core->family != 6 || core->model == 0 || core->hybrid)
		return &pmu_uarch_architectural;
	for (size_t i = 0; i < ARRAY_SIZE(intel_models); i++)
		if (memchr(intel_models[i].models, core->model, sizeof(intel_models[i].models)))
			return intel_models[i].uarch;
	return &pmu_uarch_architectural;
}

const struct pmu_uarch *pmu_uarch_find(const struct pmu_core *core)
{
	if (core->style == PMU_STYLE_AMD)
		return find_amd(core);
	return strcmp(core->vendor, "GenuineIntel") == 0 ? find_intel(core)
							 : &pmu_uarch_architectural;
}
