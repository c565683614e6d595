#include "fuzz.h"

#include "models.h"

const struct pmu_core *fuzz_core(unsigned index)
{
	static struct pmu_core cores[64];
	static unsigned n_cores;
	bool decoded = n_cores > 0;

	for (unsigned i = 0; !decoded && i < ARRAY_SIZE(cores) && model_names[i / 2]; i++) {
		struct cpuid_leaves leaves;

		require(model_leaves(model_names[i / 2], i % 2, &leaves));
		pmu_core_decode(&cores[n_cores], &leaves);
		n_cores += i % 2 == 0 || cores[n_cores].hybrid;
	}
	return index < n_cores ? &cores[index] : NULL;
}

void require_line(const char *text)
{
	require(*text);
	for (; *text; text++)
		require(*text >= ' ' && *text <= '~');
}

int fuzz_plan(const struct pmu_core *core, const struct pmu_event *events, unsigned n_events,
	      struct error *error)
{
	struct pmu_write writes[PMU_MAX_WRITES];
	uint8_t found[PMU_MAX_EVENTS];
	struct pmu_plan plan;
	int r = pmu_plan_build(&plan, core, events, n_events, error);

	if (r < 0) {
		require_line(error->text);
		return r;
	}
	require(!(plan.used & ~pmu_core_usable(core)));
	require(pmu_counters_find(plan.counters, plan.n_counters, core, events, n_events, found));
	for (unsigned i = pmu_plan_writes(&plan, core, writes); i-- > 0;) {
		require(model_may_write(core, writes[i].msr));
		if (writes[i].msr == MSR_FIXED_CTR_CTRL)
			require(!(writes[i].value & ~UINT64_C(0x7777777)));
		FOR_EACH_BIT(counter, plan.used & COUNTERS_GP)
			if (writes[i].msr == pmu_control_msr(core, counter))
				require(!(writes[i].value & ~(core->config_bits | EVTSEL_USR |
							      EVTSEL_OS | EVTSEL_EN)));
	}
	return 0;
}
