#include "sibling.h"

#include "pmu/uarch.h"

int sibling_open(struct sibling *sibling, const struct machine_cpu *hardware, struct error *error)
{
	int r;

	if (hardware->sibling < 0 || !hardware->core.uarch->leaks_to_sibling)
		return 0;
	r = machine_msr_open(hardware->sibling, pmu_control_msr(&hardware->core, 0), error);
	*sibling = (struct sibling){ .watched = r >= 0, .msr = r };
	return MIN(r, 0);
}

void sibling_close(struct sibling *sibling)
{
	if (sibling->watched)
		machine_msr_close(sibling->msr);
	sibling->watched = false;
}

uint64_t sibling_leaks(struct sibling *sibling, const struct pmu_core *core, uint64_t *running)
{
	uint64_t counters = sibling->watched ? core->counters & low_bits(SIBLING_MAX_COUNTERS) : 0;
	uint64_t leaks = 0;

	*running = 0;
	FOR_EACH_BIT(n, counters) {
		uint64_t select = 0, count = 0;

		/* A sibling that has gone offline counts nothing. */
		if (machine_msr_read(sibling->msr, pmu_control_msr(core, n), &select) < 0 ||
		    !pmu_event_leaks_to_sibling(&(struct pmu_event){ select }, core) ||
		    machine_msr_read(sibling->msr, pmu_counter_msr(core, n), &count) < 0)
			continue;
		if (select & EVTSEL_EN)
			*running |= BIT(n);
		/* The kernel, and the end of a lease, zero a counter without running it. */
		if (count && (select != sibling->seen[n].select || count != sibling->seen[n].count))
			leaks |= BIT(n);
		sibling->seen[n].select = select;
		sibling->seen[n].count = count;
	}
	return leaks | *running;
}
