/* What Linux's perf does to the registers, for the watchdog and for a guard. */
#include "state.h"

#define BOTH_RINGS (EVTSEL_USR | EVTSEL_OS)

uint64_t sim_reload_value(unsigned cpu, unsigned counter)
{
	unsigned width = pmu_counter_width(sim_core(cpu), counter);

	return -low_bits(sim->narrow_reloads ? 31 : width - 1) & low_bits(width);
}

/* perf writes FIXED_CTR_CTRL whole, whoever else has a nibble there, and enables every counter. */
static void start_event(unsigned cpu, unsigned counter, uint64_t select)
{
	struct sim_registers *registers = &sim->cpus[cpu].registers;

	if (counter_is_gp(counter))
		registers->select[counter] = select | EVTSEL_INT | EVTSEL_EN;
	else
		registers->fixed_control =
			FIELD_PUT(FIXED_NIBBLE(counter - COUNTER_FIXED(0)),
				  FIXED_INT | (select & EVTSEL_USR ? FIXED_USR : 0) |
					  (select & EVTSEL_OS ? FIXED_OS : 0) |
					  (select & EVTSEL_ANY ? FIXED_ANY : 0));
	registers->counter[counter] = sim_reload_value(cpu, counter);
	registers->global_control = sim_core(cpu)->counters & ~sim->unknown_counters;
	sim->cpus[cpu].dirty &= ~BIT(counter);
}

static void stop_event(struct sim_cpu *cpu, int *counter)
{
	if (*counter == SIM_NO_COUNTER)
		return;
	if (*counter == 0 && cpu->registers.select[1] == AMD_MERGE_SELECT)
		cpu->registers.select[1] = 0;
	if (counter_is_gp(*counter))
		cpu->registers.select[*counter] &= ~EVTSEL_EN;
	else
		cpu->registers.fixed_control = 0;
	cpu->dirty |= BIT(*counter);
	*counter = SIM_NO_COUNTER;
}

/* One that starts under a guard stays dead. */
void sim_restart_watchdog(unsigned number)
{
	struct sim_cpu *cpu = &sim->cpus[number];
	bool amd = sim_core(number)->style == PMU_STYLE_AMD;

	stop_event(cpu, &cpu->watchdog_counter);
	if (!sim->watchdog_on || !cpu->watched || !cpu->online ||
	    cpu->guard_counter != SIM_NO_COUNTER)
		return;
	cpu->watchdog_counter =
		sim_core(number)->counters & BIT(COUNTER_CYCLES) ? COUNTER_CYCLES : 0;
	start_event(number, cpu->watchdog_counter, EVTSEL(amd ? 0x76 : 0x3c, 0) | BOTH_RINGS);
}

void sim_guard_start(unsigned cpu, unsigned counter, uint64_t select)
{
	sim->cpus[cpu].guard_counter = (int)counter;
	sim->cpus[cpu].guard_count = 0;
	start_event(cpu, counter, select);
}

void sim_guard_stop(unsigned cpu)
{
	stop_event(&sim->cpus[cpu], &sim->cpus[cpu].guard_counter);
}

void sim_zero_dirty(unsigned cpu)
{
	FOR_EACH_BIT(counter, sim->cpus[cpu].dirty)
		sim->cpus[cpu].registers.counter[counter] = 0;
	sim->cpus[cpu].dirty = 0;
}

/* Hotplug ends every perf event, and here it loses the registers too. */
void sim_set_online(unsigned number, bool online)
{
	struct sim_cpu *cpu = &sim->cpus[number];

	cpu->registers = (struct sim_registers){ 0 };
	cpu->watchdog_counter = cpu->guard_counter = SIM_NO_COUNTER;
	cpu->dirty = 0;
	cpu->online = online;
	sim_restart_watchdog(number);
}
