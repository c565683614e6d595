/* Whether the machine is as it was, and what its workload should count. */
#include <glob.h>

#include "rig.h"

static struct sim_cpu cpus_before[SIM_DEFAULT_CPUS];
static int rdpmc_before;

/* A larger machine's other CPUs start as these do. */
void baseline_take(void)
{
	memcpy(cpus_before, sim->cpus, MIN(sim->n_cpus, SIM_DEFAULT_CPUS) * sizeof(*cpus_before));
	rdpmc_before = sim->rdpmc;
}

/* A guard, like any perf event, leaves its select behind with the enable bit clear. */
static bool is_guards_leftover(unsigned counter, uint64_t select)
{
	return counter == 0 && select & EVTSEL_INT && !(select & EVTSEL_EN);
}

const char *baseline_cpu_difference(unsigned number)
{
	const struct sim_cpu *cpu = &sim->cpus[number],
			     *old = &cpus_before[number % SIM_DEFAULT_CPUS];
	const struct sim_registers *now = &cpu->registers, *before = &old->registers;

	if (cpu->watched != old->watched)
		return "the watchdog's mask";
	if (!cpu->online)
		return NULL;
	if (cpu->watchdog_counter != old->watchdog_counter || cpu->guard_counter != SIM_NO_COUNTER)
		return "the watchdog is dead, or a guard is left";
	for (unsigned n = 0; n < SIM_MAX_GP; n++)
		if (now->select[n] != before->select[n] &&
		    !(is_guards_leftover(n, now->select[n]) && !(before->select[n] & EVTSEL_EN)))
			return "a select";
	if (now->fixed_control != before->fixed_control)
		return "FIXED_CTR_CTRL";
	if (before->global_control & ~now->global_control ||
	    now->global_status & ~before->global_status)
		return "a global register";
	if (now->offcore[0] != before->offcore[0] || now->offcore[1] != before->offcore[1] ||
	    now->load_latency != before->load_latency || now->frontend != before->frontend)
		return "a second register";
	FOR_EACH_BIT(n, sim_core(number)->counters & ~cpu->dirty)
		if (now->counter[n] && now->counter[n] != before->counter[n] &&
		    (int)n != cpu->watchdog_counter)
			return "a counter keeps a lease's count";
	return NULL;
}

const char *baseline_difference(void)
{
	glob_t records;

	for (unsigned cpu = 0; cpu < sim->n_cpus; cpu++)
		if (baseline_cpu_difference(cpu))
			return baseline_cpu_difference(cpu);
	if (sim->rdpmc != rdpmc_before)
		return "the rdpmc setting";
	if (sim->n_refused)
		return "an absent register or a reserved bit was tried";
	if (glob(rig_path("undo-simulated/*"), 0, NULL, &records) != 0)
		return NULL;
	globfree(&records);
	return "an undo record is left";
}

void run_rounds(unsigned cpu, uint64_t rounds)
{
	sim_run(cpu, rounds * SIM_KERNEL_TICK);
}

uint64_t count_in_rounds(unsigned cpu, const char *event, uint64_t rounds)
{
	return rounds * USER_TICKS *
	       sim_events_per_tick(sim_core(cpu), events_of(sim_core(cpu), event).event[0].config);
}
