#include "claim.h"

#include <string.h>

#include "pmu/proof.h"

#define FIXED_RINGS (FIXED_OS | FIXED_USR)
#define SLOTS_AND_METRICS (BIT(COUNTER_SLOTS) | BIT(COUNTER_METRICS))
#define AMD_GUEST_AND_HOST BITS(41, 40)

int claim_explain(const struct claim *claim, const char *action, int code, struct error *error)
{
	if (machine_check_online(claim->cpu, error) < 0)
		return -ENXIO;
	return error_set(error, PMC_CAUSE_UNEXPECTED,
			 "pmcd cannot %s for CPU %u: %s; see `pmcctl doctor`", action, claim->cpu,
			 strerror(-code));
}

static int apply(const struct claim *claim, uint32_t msr, uint64_t mask, uint64_t value)
{
	uint64_t now = 0;
	int r = mask == UINT64_MAX ? 0 : machine_msr_read(claim->msr, msr, &now);

	if (r < 0 || (mask != UINT64_MAX && (now & mask) == value))
		return r;
	return machine_msr_write(claim->msr, msr, (now & ~mask) | value);
}

struct usage {
	uint64_t enabled; /* by COUNTER_ number */
	uint64_t by_perf; /* those with the interrupt bit, which perf always sets */
	uint64_t like_watchdog, like_firmware;
};

/* Linux's own test: a select that is left over with its enable bit clear is free. */
static int read_usage(const struct claim *claim, struct usage *usage)
{
	const struct pmu_core *core = &claim->hardware.core;
	uint64_t cycles = core->style == PMU_STYLE_AMD ? EVTSEL(0x76, 0) : EVTSEL(0x3c, 0);
	uint64_t usable = pmu_core_usable(core), value = 0;
	int r = 0;

	*usage = (struct usage){ 0 };
	FOR_EACH_BIT(counter, usable & COUNTERS_GP) {
		r = machine_msr_read(claim->msr, pmu_control_msr(core, counter), &value);
		if (r < 0)
			return r;
		usage->enabled |= value & EVTSEL_EN ? BIT(counter) : 0;
		usage->by_perf |= value & EVTSEL_INT ? BIT(counter) : 0;
		usage->like_watchdog |= (value & BITS(15, 0)) == cycles ? BIT(counter) : 0;
	}
	if (usable & COUNTERS_FIXED)
		r = machine_msr_read(claim->msr, MSR_FIXED_CTR_CTRL, &value);
	FOR_EACH_BIT(counter, usable & COUNTERS_FIXED) {
		uint64_t nibble = FIELD_GET(FIXED_NIBBLE(counter - COUNTER_FIXED(0)), value);

		usage->enabled |= nibble & FIXED_RINGS ? BIT(counter) : 0;
		usage->by_perf |= nibble & FIXED_INT ? BIT(counter) : 0;
		usage->like_firmware |= nibble == FIXED_RINGS ? BIT(counter) : 0;
	}
	/* Firmware that manages power counts the two clocks. Any tool counts instructions too. */
	usage->like_firmware &= BIT(COUNTER_CYCLES) | BIT(COUNTER_REF_CYCLES);
	usage->like_watchdog =
		(usage->like_watchdog | BIT(COUNTER_CYCLES)) & usage->by_perf & usage->enabled;
	return r;
}

static int check_free(const struct claim *claim, bool excuse_watchdog, uint64_t excused,
		      struct error *error)
{
	char names[COUNTER_NAMES_SIZE];
	struct usage usage;
	uint64_t foreign;
	int r = read_usage(claim, &usage);

	if (r < 0)
		return claim_explain(claim, "read the control registers", r, error);
	if (excuse_watchdog && usage.like_watchdog)
		excused |= usage.like_watchdog & BIT(COUNTER_CYCLES)
				   ? BIT(COUNTER_CYCLES)
				   : BIT(next_bit(usage.like_watchdog, 0));
	foreign = usage.enabled & ~excused;
	if (!foreign)
		return 0;
	pmu_counter_names(foreign, names);
	if (!(foreign & ~usage.like_firmware))
		r = error_set(error, PMC_CAUSE_FIRMWARE,
			      "CPU %u cannot be leased: it looks as if the firmware is counting on "
			      "%s; use the perf or broker route, or turn off the firmware's "
			      "processor power and utilisation monitoring",
			      claim->cpu, names);
	else
		r = error_set(
			error,
			foreign & usage.by_perf ? PMC_CAUSE_COUNTERS_BUSY : PMC_CAUSE_MSR_TOOL,
			"CPU %u is busy: %s is counting on %s; stop it, or choose another CPU",
			claim->cpu,
			foreign & usage.by_perf ? "perf or another user of perf events"
						: "an MSR tool such as LIKWID or PCM",
			names);
	error_about_counters(error, foreign);
	return r;
}

static int explain_record(const struct claim *claim, int code, struct error *error)
{
	if (code != -ENOSPC && code != -EDQUOT)
		return claim_explain(claim, "write the undo record", code, error);
	return error_set(error, PMC_CAUSE_RUN_FULL,
			 "/run is full, so pmcd cannot record how to undo a lease; "
			 "have root free some space there, or use the broker route");
}

int claim_open(struct claim *claim, struct error *error)
{
	int r = machine_msr_open(claim->cpu, pmu_control_msr(&claim->hardware.core, 0), error);

	claim->msr = MAX(r, -1);
	return MIN(r, 0);
}

int claim_check(const struct claim *claim, bool may_pause_watchdog, struct error *error)
{
	int r = undo_check_restored(claim->cpu, error);

	if (r < 0)
		return r;
	if (!undo_store_has_room())
		return explain_record(claim, -ENOSPC, error);
	if (claim->watchdog_runs && !may_pause_watchdog)
		return error_set_as(
			error, -EACCES, PMC_CAUSE_WATCHDOG,
			"the NMI watchdog has a counter of CPU %u, and pmcd.conf forbids "
			"pausing it; use the broker route, or have root take the CPU out "
			"of kernel.watchdog_cpumask",
			claim->cpu);
	return check_free(claim, claim->watchdog_runs, 0, error);
}

static int save(struct claim *claim, struct error *error)
{
	int r;

	claim->recorded = true;
	r = undo_store_save(claim->cpu, &claim->undo);
	return r < 0 ? explain_record(claim, r, error) : 0;
}

int claim_record_watchdog(struct claim *claim, struct error *error)
{
	claim->undo.has_watchdog = true;
	claim->undo.watchdog_removed = claim->watchdog_runs;
	return save(claim, error);
}

int claim_check_paused(const struct claim *claim, struct error *error)
{
	return claim->watchdog_runs ? check_free(claim, false, 0, error) : 0;
}

int claim_open_guard(struct claim *claim, uint64_t *known, struct error *error)
{
	const struct pmu_counter *guard = &claim->plan.counters[claim->plan.guard];
	const struct pmu_core *core = &claim->hardware.core;
	struct perf_event_attr attr = pmu_perf_attr(guard, core, claim->hardware.pmu_type);
	int r = machine_guard_open(&claim->guard, claim->cpu, &attr,
				   counter_rdpmc_index(guard->number), error);

	*known = UINT64_MAX;
	if (r < 0 || !pmu_global_control_msr(core))
		return r;
	r = machine_msr_read(claim->msr, pmu_global_control_msr(core), known);
	return r < 0 ? claim_explain(claim, "read the global control", r, error) : 0;
}

int claim_reserve(struct claim *claim, struct error *error)
{
	struct pmu_plan *plan = &claim->plan;
	char name[COUNTER_NAME_SIZE];
	uint64_t known;
	int r = claim_open_guard(claim, &known, error);

	while (r == 0 && plan->used & ~known) {
		unsigned last = plan->n_counters - 1;

		if (last < plan->n_requested || last == plan->guard)
			return error_set(error, PMC_CAUSE_TOO_MANY_EVENTS,
					 "this kernel does not know CPU %u's counter %s, "
					 "and would stop it; upgrade the kernel, or drop events",
					 claim->cpu,
					 pmu_counter_name(next_bit(plan->used & ~known, 0), name));
		plan->used &= ~BIT(plan->counters[last].number);
		plan->n_counters--;
	}
	return r;
}

static uint64_t guard_counters(const struct claim *claim)
{
	const struct pmu_counter *guard = &claim->plan.counters[claim->plan.guard];

	return (pmu_event_needs_pair(&guard->event, &claim->hardware.core) ? UINT64_C(3) : 1)
	       << guard->number;
}

static int record_fields(struct claim *claim, struct error *error)
{
	const struct pmu_core *core = &claim->hardware.core;
	struct pmu_setting settings[PMU_MAX_SETTINGS];
	unsigned n = pmu_plan_settings(&claim->plan, core, settings);
	struct undo_record record = claim->undo;

	for (unsigned i = 0; i < n; i++) {
		uint64_t before;
		int r = machine_msr_read(claim->msr, settings[i].msr, &before);

		if (r < 0)
			return claim_explain(claim, "save a register", r, error);
		record.fields[record.n_fields++] =
			(struct undo_field){ settings[i], before & settings[i].mask };
	}
	record.has_metrics = claim->plan.used & BIT(COUNTER_METRICS);
	record.status_bits = claim->plan.used & ~guard_counters(claim);
	record.status_msr = record.status_bits ? pmu_status_clear_msr(core) : 0;
	claim->undo = record;
	return save(claim, error);
}

/*
 * From Linux 7.0, on cores that can, the kernel hides a CPU-wide event such as the guard from rdpmc
 * in user mode. It writes that bit only with the whole register, so one that is cleared stays
 * clear for as long as the lease's own fields do. Closing the guard takes it away in any case.
 */
static uint64_t rdpmc_bar(const struct claim *claim)
{
	unsigned guard = claim->plan.counters[claim->plan.guard].number;

	return counter_is_fixed(guard) ? FIXED_NO_USER_RDPMC(guard - COUNTER_FIXED(0)) : 0;
}

int claim_program(struct claim *claim, struct error *error)
{
	struct pmu_write writes[PMU_MAX_WRITES];
	unsigned n = pmu_plan_writes(&claim->plan, &claim->hardware.core, writes);
	/* The guard keeps perf out, but an MSR tool may have come while the scrub ran. */
	int r = check_free(claim, false, guard_counters(claim), error);

	if (r == 0)
		r = record_fields(claim, error);
	for (unsigned i = 0; r == 0 && i < n; i++) {
		r = apply(claim, writes[i].msr, writes[i].mask, writes[i].value);
		if (r < 0)
			return claim_explain(claim, writes[i].purpose, r, error);
	}
	if (r < 0)
		return r;

	if (rdpmc_bar(claim))
		r = apply(claim, MSR_FIXED_CTR_CTRL, rdpmc_bar(claim), 0);
	if (r == 0)
		r = claim_verify(claim);
	if (r == -ESTALE)
		return error_set(error, PMC_CAUSE_DEAD_COUNTERS,
				 "CPU %u's registers do not keep what pmcd writes: "
				 "a hypervisor or another tool is in the way; "
				 "use the broker route",
				 claim->cpu);
	return r < 0 ? claim_explain(claim, "read the registers back", r, error) : 0;
}

int claim_stop(struct claim *claim, struct error *error)
{
	const struct undo_record rest = { .has_watchdog = claim->undo.has_watchdog,
					  .watchdog_removed = claim->undo.watchdog_removed };
	int r = undo_registers(&claim->undo, claim->msr);

	machine_guard_close(TAKE_PTR(claim->guard));
	if (r == 0)
		r = undo_store_shrink(claim->cpu, &rest);
	if (r < 0)
		return claim_explain(claim, "restore the registers", r, error);
	claim->undo = rest;
	return 0;
}

void claim_release(struct claim *claim)
{
	int registers = claim->recorded ? undo_registers(&claim->undo, claim->msr) : 0;

	machine_guard_close(claim->guard);
	claim->guard = NULL;
	sibling_close(&claim->sibling);
	if (claim->msr >= 0)
		machine_msr_close(claim->msr);
	claim->msr = -1;
	if (claim->recorded)
		undo_finish(claim->cpu, &claim->undo, registers);
	claim->recorded = false;
}

static int expect(const struct claim *claim, uint32_t msr, uint64_t mask, uint64_t value)
{
	uint64_t now;
	int r = machine_msr_read(claim->msr, msr, &now);

	return r < 0 ? r : (now & mask) == value ? 0 : -ESTALE;
}

int claim_verify(const struct claim *claim)
{
	const struct pmu_core *core = &claim->hardware.core;
	const struct pmu_counter *guard = &claim->plan.counters[claim->plan.guard];
	struct pmu_setting setting = pmu_counter_setting(guard, core);
	uint64_t kernels_bits = counter_is_gp(guard->number) ? EVTSEL_INT | AMD_GUEST_AND_HOST
							     : FIELD_PUT(setting.mask, FIXED_INT);
	int r = expect(claim, setting.msr, (setting.mask & ~kernels_bits) | rdpmc_bar(claim),
		       setting.value);

	for (unsigned i = 0; r == 0 && i < claim->undo.n_fields; i++) {
		setting = claim->undo.fields[i].ours;
		r = expect(claim, setting.msr, setting.mask, setting.value);
	}
	if (r == 0 && pmu_global_control_msr(core))
		r = expect(claim, pmu_global_control_msr(core), claim->plan.used, claim->plan.used);
	return r;
}

int claim_read_counter(const struct claim *claim, unsigned number, uint64_t *value)
{
	return machine_msr_read(claim->msr, pmu_counter_msr(&claim->hardware.core, number), value);
}

bool claim_minds_overflows(const struct claim *claim)
{
	return claim->undo.status_msr == MSR_AMD_GLOBAL_STATUS_CLEAR;
}

int claim_clear_overflows(const struct claim *claim)
{
	uint64_t status = 0;
	int r = claim_minds_overflows(claim)
			? machine_msr_read(claim->msr, MSR_AMD_GLOBAL_STATUS, &status)
			: 0;

	status &= claim->undo.status_bits;
	return r < 0 || !status ? r : machine_msr_write(claim->msr, claim->undo.status_msr, status);
}

int claim_stop_slots(const struct claim *claim)
{
	int r = apply(claim, MSR_GLOBAL_CTRL, SLOTS_AND_METRICS, 0);

	/* The nibble too: the kernel may set the global bits again at any moment. */
	return r < 0 ? r : apply(claim, MSR_FIXED_CTR_CTRL, FIXED_NIBBLE(3), 0);
}

int claim_restart_slots(const struct claim *claim)
{
	int r = apply(claim, pmu_counter_msr(&claim->hardware.core, COUNTER_SLOTS), UINT64_MAX, 0);

	if (r == 0)
		r = apply(claim, MSR_PERF_METRICS, UINT64_MAX, 0);
	if (r == 0)
		r = apply(claim, MSR_GLOBAL_CTRL, SLOTS_AND_METRICS, SLOTS_AND_METRICS);
	for (unsigned i = 0; r == 0 && i < claim->undo.n_fields; i++) {
		const struct pmu_setting *ours = &claim->undo.fields[i].ours;

		if (ours->mask == FIXED_NIBBLE(3))
			r = apply(claim, ours->msr, ours->mask, ours->value);
	}
	return r;
}
