/* The simulated PMU: which registers exist, which bits they take, and how they count. */
#include "pmu/uarch.h"
#include "state.h"

#define SELECT_SWITCHES (EVTSEL_USR | EVTSEL_OS | EVTSEL_INT | EVTSEL_EN)

struct place {
	uint64_t *value; /* NULL for a register that is absent */
	uint64_t valid_bits;
};

static uint64_t valid_nibbles(const struct pmu_core *core)
{
	uint64_t nibble = core->config_bits & EVTSEL_ANY ? 0xf : 0xf & ~FIXED_ANY, bits = 0;

	FOR_EACH_BIT(n, FIELD_GET(COUNTERS_FIXED, core->counters))
		bits |= nibble << 4 * n;
	return bits;
}

static struct place find_extra(struct sim_registers *registers, const struct pmu_core *core,
			       uint32_t msr)
{
	const struct pmu_extra_register *row = core->uarch->extra_registers;

	while (row && row->config && row->msr != msr)
		row++;
	if (!row || !row->config)
		return (struct place){ 0 };
	return (struct place){ msr == MSR_FRONTEND ? &registers->frontend
			       : msr == MSR_LOAD_LATENCY
				       ? &registers->load_latency
				       : &registers->offcore[msr - MSR_OFFCORE_RSP_0],
			       row->valid_bits };
}

static struct place find(unsigned cpu, uint32_t msr)
{
	struct sim_registers *registers = &sim->cpus[cpu].registers;
	const struct pmu_core *core = sim_core(cpu);

	if (msr && msr == pmu_global_control_msr(core))
		return (struct place){ &registers->global_control, core->counters };
	if (msr && msr == pmu_status_clear_msr(core))
		return (struct place){ &registers->global_status, core->counters };
	if (msr == MSR_AMD_GLOBAL_STATUS &&
	    pmu_status_clear_msr(core) == MSR_AMD_GLOBAL_STATUS_CLEAR)
		return (struct place){ &registers->global_status, 0 };
	if (msr == MSR_FIXED_CTR_CTRL && core->counters & COUNTERS_FIXED)
		return (struct place){ &registers->fixed_control, valid_nibbles(core) };
	FOR_EACH_BIT(n, core->counters) {
		if (msr == pmu_counter_msr(core, n))
			return (struct place){ &registers->counter[n],
					       low_bits(pmu_counter_width(core, n)) };
		if (n < SIM_MAX_GP && msr == pmu_control_msr(core, n))
			return (struct place){ &registers->select[n],
					       core->config_bits | SELECT_SWITCHES };
	}
	return find_extra(registers, core, msr);
}

int sim_read(unsigned cpu, uint32_t msr, uint64_t *value)
{
	struct place place = find(cpu, msr);

	if (!sim->cpus[cpu].online)
		return -ENXIO;
	if (!place.value)
		return -EIO;
	*value = msr == pmu_status_clear_msr(sim_core(cpu)) ? 0 : *place.value;
	return 0;
}

int sim_write(unsigned cpu, uint32_t msr, uint64_t value)
{
	struct place place = find(cpu, msr);

	if (!sim->cpus[cpu].online)
		return -ENXIO;
	if (!place.value || value & ~place.valid_bits)
		return -EIO;
	if (!sim->cpus[cpu].drops_writes)
		*place.value =
			msr == pmu_status_clear_msr(sim_core(cpu)) ? *place.value & ~value : value;
	return 0;
}

uint64_t sim_control(unsigned cpu, unsigned counter)
{
	const struct sim_registers *registers = &sim->cpus[cpu].registers;
	unsigned fixed = counter - COUNTER_FIXED(0);
	uint64_t nibble;

	if (counter_is_gp(counter))
		return registers->select[counter];
	nibble = FIELD_GET(FIXED_NIBBLE(fixed), registers->fixed_control);
	return pmu_fixed_counter_config(fixed, sim_core(cpu)) |
	       (nibble & FIXED_USR ? EVTSEL_USR | EVTSEL_EN : 0) |
	       (nibble & FIXED_OS ? EVTSEL_OS | EVTSEL_EN : 0) |
	       (nibble & FIXED_ANY ? EVTSEL_ANY : 0) | (nibble & FIXED_INT ? EVTSEL_INT : 0);
}

static void count(unsigned number, unsigned counter, uint64_t events)
{
	struct sim_cpu *cpu = &sim->cpus[number];
	uint64_t *value = &cpu->registers.counter[counter];
	uint64_t largest = low_bits(pmu_counter_width(sim_core(number), counter));
	uint64_t reload = sim_reload_value(number, counter);

	*value += events;
	if ((int)counter == cpu->guard_counter)
		cpu->guard_count += events;
	if (*value <= largest)
		return;
	if ((int)counter == cpu->guard_counter || (int)counter == cpu->watchdog_counter) {
		*value = reload + (*value - reload) % (largest + 1 - reload);
	} else {
		*value &= largest;
		cpu->registers.global_status |= BIT(counter);
	}
}

/* The guard starts first, so it is the last of the others that a full host leaves out. */
static uint64_t moving_counters(unsigned number)
{
	const struct sim_cpu *cpu = &sim->cpus[number];
	const struct pmu_core *core = sim_core(number);
	uint64_t allowed =
		pmu_global_control_msr(core) ? cpu->registers.global_control : core->counters;
	uint64_t moving = cpu->guard_counter == SIM_NO_COUNTER ? 0 : BIT(cpu->guard_counter);

	FOR_EACH_BIT(counter, allowed & ~BIT(COUNTER_METRICS))
		if (sim_control(number, counter) & EVTSEL_EN &&
		    (!cpu->capacity || count_bits(moving) < cpu->capacity))
			moving |= BIT(counter);
	return (moving | BIT(COUNTER_METRICS)) & allowed & ~cpu->dead;
}

static void work(unsigned number, uint64_t in_user, uint64_t in_kernel)
{
	const struct pmu_core *core = sim_core(number);
	uint64_t moving = moving_counters(number);

	FOR_EACH_BIT(counter, moving & ~BIT(COUNTER_METRICS)) {
		uint64_t select = sim_control(number, counter);
		uint64_t counted =
			(select & EVTSEL_USR ? in_user : 0) + (select & EVTSEL_OS ? in_kernel : 0);

		if (!(select & EVTSEL_EN) || !counted)
			continue;
		count(number, counter,
		      counted *
			      sim_events_per_tick(core, select & ~(SELECT_SWITCHES | EVTSEL_ANY)));
		if (counter == COUNTER_SLOTS && moving & BIT(COUNTER_METRICS))
			sim->cpus[number].registers.counter[COUNTER_METRICS] =
				SIM_METRICS & low_bits(32 * core->metrics_levels);
	}
}

void sim_run(unsigned number, uint64_t ticks)
{
	struct sim_cpu *cpu = &sim->cpus[number];
	uint64_t in_kernel = (cpu->ticks + ticks) / SIM_KERNEL_TICK - cpu->ticks / SIM_KERNEL_TICK;

	cpu->ticks += ticks;
	work(number, ticks - in_kernel, in_kernel);
}

void sim_interrupt(unsigned number)
{
	work(number, 0, 1);
}
