#include "pmu/formulas.h"

#include "pmu/uarch.h"

/* clang-format off */
#define RET PMU_RETIRING
#define BAD PMU_BAD_SPECULATION
#define FE PMU_FRONTEND_BOUND
#define BE PMU_BACKEND_BOUND

#define INPUT(event, ...) { .config = (event), .weight = { __VA_ARGS__ } }
#define CORRECTION(event, ...) { .config = (event), .weight = { __VA_ARGS__ }, .correction = true }
#define LEVEL1(slots_per_count, rest) \
	.method = PMU_METHOD_COUNTERS, .levels = 1, .width = (slots_per_count), .remainder = (rest)

#define CYCLES INPUT(EVTSEL(0x3c, 0x00), 0)

#define FOUR_WIDE(recovery_cycles) { \
	LEVEL1(4, BE), .blind_to_sibling = true, \
	.inputs = { CYCLES, INPUT(EVTSEL(0x9c, 0x01), [FE] = 1), \
		    INPUT(EVTSEL(0xc2, 0x02), [RET] = 1, [BAD] = -1), \
		    INPUT(EVTSEL(0x0e, 0x01), [BAD] = 1), INPUT(recovery_cycles, [BAD] = 4) } }

const struct pmu_formula
	pmu_formula_sandy_bridge = FOUR_WIDE(EVTSEL(0x0d, 0x03) | EVTSEL_WITH_CMASK(1)),
	pmu_formula_skylake = FOUR_WIDE(EVTSEL(0x0d, 0x01));

const struct pmu_formula pmu_formula_cove = {
	LEVEL1(1, BAD),
	.inputs = { INPUT(EVTSEL(0xa4, 0x01), 0), INPUT(EVTSEL(0x9c, 0x01), [FE] = 1),
		    INPUT(EVTSEL(0xa4, 0x02), [BE] = 1), INPUT(EVTSEL(0xc2, 0x02), [RET] = 1) },
};

#define DROPPED_UOPS(event) CORRECTION(event, [FE] = -1, [PMU_FETCH_LATENCY] = -1, [BAD] = 1)

const struct pmu_formula_input pmu_corrections_sunny_cove[] = {
	DROPPED_UOPS(EVTSEL(0x0d, 0x10)),
	CORRECTION(EVTSEL(0x0d, 0x01) | EVTSEL_WITH_CMASK(1) | EVTSEL_EDGE, [BE] = 5, [BAD] = -5),
	{ 0 },
};
const struct pmu_formula_input pmu_corrections_golden_cove[] = {
	DROPPED_UOPS(EVTSEL(0xad, 0x10)),
	{ 0 },
};

#define ATOM_STALLS CYCLES, INPUT(EVTSEL(0x71, 0x00), [FE] = 1), INPUT(EVTSEL(0x74, 0x00), [BE] = 1)

const struct pmu_formula pmu_formula_tremont = {
	LEVEL1(4, PMU_NO_NODE),
	.inputs = { ATOM_STALLS, INPUT(EVTSEL(0xc2, 0x00), [RET] = 1),
		    INPUT(EVTSEL(0x73, 0x06), [BAD] = 1) },
};
const struct pmu_formula pmu_formula_gracemont = {
	LEVEL1(5, BAD),
	.inputs = { ATOM_STALLS, INPUT(EVTSEL(0xc2, 0x00), [RET] = 1) },
};
const struct pmu_formula pmu_formula_crestmont = {
	LEVEL1(6, PMU_NO_NODE),
	.inputs = { ATOM_STALLS, INPUT(EVTSEL(0x72, 0x00), [RET] = 1),
		    INPUT(EVTSEL(0x73, 0x00), [BAD] = 1) },
};
const struct pmu_formula pmu_formula_skymont = {
	LEVEL1(8, PMU_NO_NODE),
	.inputs = { CYCLES, INPUT(EVTSEL(0x9c, 0x01), [FE] = 1), INPUT(EVTSEL(0xa4, 0x02), [BE] = 1),
		    INPUT(EVTSEL(0xc2, 0x02), [RET] = 1), INPUT(EVTSEL(0x73, 0x00), [BAD] = 1) },
};

/* The slots left over went to the sibling thread, which saves the sixth counter. */
#define ZEN_LEVEL1_INPUTS \
	INPUT(EVTSEL(0x76, 0x00), 0), INPUT(EVTSEL(0x1a0, 0x01), [FE] = 1), \
	INPUT(EVTSEL(0x1a0, 0x1e), [BE] = 1), INPUT(EVTSEL(0xc1, 0x00), [RET] = 1, [BAD] = -1), \
	INPUT(EVTSEL(0xaa, 0x07), [BAD] = 1)
#define ZEN_LEVEL1(slots) { LEVEL1(slots, PMU_SMT_CONTENTION), .inputs = { ZEN_LEVEL1_INPUTS } }
#define ZEN_LEVEL2(slots, resyncs) { \
	.method = PMU_METHOD_COUNTERS, .levels = 2, .width = (slots), \
	.remainder = PMU_SMT_CONTENTION, \
	.inputs = { ZEN_LEVEL1_INPUTS, \
		    [5] = INPUT(EVTSEL(0x1c2, 0x00), 0), \
		    [6] = INPUT(EVTSEL(0xd6, 0xa2), 0), [7] = INPUT(EVTSEL(0xd6, 0x02), 0), \
		    [8] = INPUT(EVTSEL(0xc3, 0x00), 0), [9] = INPUT(resyncs, 0), \
		    INPUT(EVTSEL(0x1a0, 0x01) | EVTSEL_WITH_CMASK(slots), \
			  [PMU_FETCH_LATENCY] = (slots)) }, \
	.splits = { { PMU_HEAVY_OPERATIONS, 5, BIT(3) }, { PMU_MEMORY_BOUND, 6, BIT(7) }, \
		    { PMU_BRANCH_MISPREDICTS, 8, BIT(8) | BIT(9) } } }

const struct pmu_formula
	pmu_formula_zen4 = ZEN_LEVEL1(6),
	pmu_formula_zen5 = ZEN_LEVEL1(8),
	pmu_formula_zen4_level2 = ZEN_LEVEL2(6, EVTSEL(0x96, 0x00)),
	pmu_formula_zen5_level2 = ZEN_LEVEL2(8, EVTSEL(0x9f, 0x01));
/* clang-format on */

static void compose_metrics(struct pmu_formula *formula, enum pmu_method method, unsigned levels)
{
	unsigned n_bytes = method == PMU_METHOD_METRICS ? 1 : PMU_LEVEL1_NODES * levels;

	*formula = (struct pmu_formula){
		.method = method,
		.levels = levels,
		.width = 1,
		.remainder = PMU_NO_NODE,
		.inputs[0].config = PMU_CONFIG_FIXED(3),
	};
	for (unsigned byte = 0; byte < n_bytes; byte++) {
		formula->inputs[1 + byte].config = PMU_CONFIG_METRIC(byte);
		formula->inputs[1 + byte].weight[byte] = method == PMU_METHOD_KERNEL_METRICS;
	}
}

bool pmu_formula_get(struct pmu_formula *formula, const struct pmu_core *core,
		     enum pmu_method method, unsigned level)
{
	const struct pmu_uarch *uarch = core->uarch;
	const struct pmu_formula *row = level > 1 ? uarch->by_passes : uarch->by_counters;
	unsigned n;

	if (method == PMU_METHOD_COUNTERS ? !row : !core->metrics_levels)
		return false;
	if (method == PMU_METHOD_COUNTERS)
		*formula = *row;
	else
		compose_metrics(formula, method, MIN(level, core->metrics_levels));

	n = pmu_formula_n_inputs(formula);
	for (const struct pmu_formula_input *input = uarch->corrections; input && input->config;
	     input++)
		formula->inputs[n++] = *input;
	return true;
}

unsigned pmu_formula_n_inputs(const struct pmu_formula *formula)
{
	unsigned n = 0;

	while (n < PMU_MAX_INPUTS && formula->inputs[n].config)
		n++;
	return n;
}

struct pmu_event pmu_formula_event(const struct pmu_formula *formula, unsigned input,
				   uint32_t rings)
{
	return (struct pmu_event){
		.config = formula->inputs[input].config,
		.flags = (rings & PMU_EVENT_RINGS ? rings & PMU_EVENT_RINGS : PMU_EVENT_USER) |
			 PMU_EVENT_NAMED,
	};
}
