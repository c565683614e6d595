#include "pmu/proof.h"

#include "base/text.h"

/* It counts bad speculation, of which a short proof may see none. */
#define MAY_REST BIT(COUNTER_FIXED(4))

static uint64_t ticking_config(const struct pmu_core *core, unsigned number)
{
	/* Not instructions: KVM adds those that it emulates, even to a dead counter. */
	if (counter_is_gp(number))
		return core->style == PMU_STYLE_AMD ? EVTSEL(0x76, 0)
						    : pmu_fixed_counter_config(1, core);
	return counter_is_fixed(number) ? pmu_fixed_counter_config(number - COUNTER_FIXED(0), core)
					: PMU_CONFIG_METRIC(0);
}

void pmu_proof_plan(struct pmu_plan *plan, const struct pmu_core *core, uint64_t counters)
{
	unsigned guard = pmu_guard_counter(core);

	*plan = (struct pmu_plan){ .used = counters | BIT(guard) };
	FOR_EACH_BIT(number, plan->used) {
		struct pmu_counter counter = {
			.event = { ticking_config(core, number), .flags = PMU_EVENT_RINGS },
			.number = number,
		};

		/* The kernel would put cycles on a fixed counter. */
		if (number == guard && number == 0 && core->style == PMU_STYLE_INTEL)
			counter.event.config = EVTSEL(0xc4, 0);
		if (number == guard)
			plan->guard = plan->n_counters;
		plan->counters[plan->n_counters++] = counter;
	}
}

struct pmu_proof pmu_proof_conclude(uint64_t counters, uint64_t still)
{
	uint64_t tried = counters & ~(still & MAY_REST);

	/* PERF_METRICS only divides up the slots. */
	if (still & BIT(COUNTER_SLOTS))
		still |= BIT(COUNTER_METRICS);
	return (struct pmu_proof){ tried, still & tried };
}

void pmu_proof_apply(const struct pmu_proof *proof, struct pmu_core *core)
{
	if (!proof->tried)
		return;
	core->unusable |= core->counters & (~proof->tried | proof->dead);
	if (core->unusable & BIT(COUNTER_SLOTS))
		core->unusable |= core->counters & BIT(COUNTER_METRICS);
}

const char *pmu_counter_names(uint64_t counters, char buffer[COUNTER_NAMES_SIZE])
{
	char name[COUNTER_NAME_SIZE];

	buffer[0] = '\0';
	FOR_EACH_BIT(counter, counters)
		text_append(buffer, COUNTER_NAMES_SIZE, "%s%s", buffer[0] ? ", " : "",
			    pmu_counter_name(counter, name));
	return buffer;
}

int pmu_proof_explain(const struct pmu_proof *proof, unsigned cpu, struct error *error)
{
	char names[COUNTER_NAMES_SIZE];
	int r;

	if (proof->dead == proof->tried)
		r = error_set(error, PMC_CAUSE_DEAD_COUNTERS,
			      "none of CPU %u's counters counts, though its registers work; "
			      "have the hypervisor or firmware pass the counters through",
			      cpu);
	else
		r = error_set_as(error, -ENOSPC, PMC_CAUSE_DEAD_COUNTERS,
				 "the events do not fit on the %u counters of CPU %u that work "
				 "(dead: %s); drop some, or have the host free its counters, "
				 "as its kernel.nmi_watchdog=0 does",
				 count_bits(proof->tried & ~proof->dead & ~BIT(COUNTER_METRICS)),
				 cpu, proof->dead ? pmu_counter_names(proof->dead, names) : "none");
	error_about_counters(error, proof->dead);
	return r;
}
