/* A `cpuid -r` dump, on through the description of each CPU and a plan for it. */
#include "fuzz.h"
#include "models.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct pmu_event event = { .config = EVTSEL(0xc4, 0), .flags = PMU_EVENT_USER };
	struct cpuid_dump dump;
	struct error error;

	if (cpuid_dump_parse(&dump, "dump", (const char *)data, size, &error) < 0) {
		require_line(error.text);
		return 0;
	}
	require(dump.n_cpus > 0);
	for (unsigned i = 0; i < dump.n_cpus; i++) {
		struct pmu_core core;

		require(dump.cpus[i].cpu < CPUID_DUMP_MAX_CPUS);
		pmu_core_decode(&core, &dump.cpus[i].leaves);
		FOR_EACH_BIT(counter, pmu_core_usable(&core))
			require(model_may_write(&core, pmu_counter_msr(&core, counter)) &&
				model_may_write(&core, pmu_control_msr(&core, counter)));
		if (core.brand[0])
			require_line(core.brand);
		fuzz_plan(&core, &event, 1, &error);
	}
	cpuid_dump_free(&dump);
	return 0;
}
