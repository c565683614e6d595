#include "pmu/plan.h"

#include "pmu/uarch.h"

static int find_counter(const struct pmu_plan *plan, unsigned number)
{
	for (unsigned i = 0; i < plan->n_counters; i++)
		if (plan->counters[i].number == number)
			return (int)i;
	return -1;
}

/* Returns the index of the counter, which gets this event if it has none. */
static unsigned fill_counter(struct pmu_plan *plan, unsigned number, uint64_t config,
			     uint32_t rings)
{
	int index = find_counter(plan, number);

	if (index >= 0)
		return index;
	plan->counters[plan->n_counters] = (struct pmu_counter){
		.event = { .config = config, .flags = rings | PMU_EVENT_NAMED },
		.number = number,
	};
	plan->used |= BIT(number);
	return plan->n_counters++;
}

static void add_free_counters(struct pmu_plan *plan, const struct pmu_core *core)
{
	uint64_t usable = pmu_core_usable(core);

	FOR_EACH_BIT(number, usable & BITS(COUNTER_SLOTS, COUNTER_INSTRUCTIONS))
		fill_counter(plan, number,
			     pmu_fixed_counter_config(number - COUNTER_FIXED(0), core),
			     PMU_EVENT_USER);
	if (usable & BIT(COUNTER_METRICS)) {
		const struct pmu_counter *slots =
			&plan->counters[find_counter(plan, COUNTER_SLOTS)];

		fill_counter(plan, COUNTER_METRICS, PMU_CONFIG_METRIC(0),
			     slots->event.flags & PMU_EVENT_RINGS);
	}
}

/* Reference cycles cost no general-purpose counter. Otherwise the kernel will pick counter 0. */
unsigned pmu_guard_counter(const struct pmu_core *core)
{
	return core->counters & BIT(COUNTER_REF_CYCLES) ? COUNTER_REF_CYCLES : 0;
}

/* The kernel takes that counter even if it is dead. The guard is then the plan's last counter. */
static unsigned choose_guard(struct pmu_plan *plan, const struct pmu_core *core)
{
	uint64_t config = core->style == PMU_STYLE_AMD ? EVTSEL(0x76, 0) : EVTSEL(0xc4, 0);
	unsigned number = pmu_guard_counter(core);

	return fill_counter(plan, number, number ? PMU_CONFIG_FIXED(2) : config, PMU_EVENT_USER);
}

/* PERF_METRICS divides up fixed counter 3, so it counts in that counter's rings or not at all. */
static int check_metrics(const struct pmu_plan *plan, struct error *error)
{
	int slots = find_counter(plan, COUNTER_SLOTS);

	for (unsigned i = 0; i < plan->n_requested; i++) {
		const struct pmu_counter *counter = &plan->counters[i];

		if (counter->number == COUNTER_METRICS &&
		    (counter->event.flags ^ plan->counters[slots].event.flags) & PMU_EVENT_RINGS)
			return error_set(
				error, PMC_CAUSE_TOO_MANY_EVENTS,
				"slots and PERF_METRICS must count the same rings; give them "
				"the same modifiers");
	}
	return 0;
}

static bool is_programmable(const struct pmu_core *core)
{
	if (core->style == PMU_STYLE_INTEL && core->version < 2)
		return false;
	FOR_EACH_BIT(number, core->counters)
		if (pmu_counter_width(core, number) < 32 || pmu_counter_width(core, number) > 64)
			return false;
	return core->counters & BIT(0);
}

int pmu_plan_build(struct pmu_plan *plan, const struct pmu_core *core,
		   const struct pmu_event *events, unsigned n_events, struct error *error)
{
	int r;

	if (!is_programmable(core))
		return error_set(error, PMC_CAUSE_WRONG_ROUTE,
				 "this CPU has no PMU that pmcd can program; use the perf route");
	*plan = (struct pmu_plan){ .n_counters = n_events, .n_requested = n_events };
	r = pmu_place(core, events, n_events, plan->counters, error);
	if (r < 0)
		return r;
	for (unsigned i = 0; i < n_events; i++)
		plan->used |= (pmu_event_needs_pair(&events[i], core) ? UINT64_C(3) : 1)
			      << plan->counters[i].number;
	if (n_events + 5 > PMU_MAX_COUNTERS)
		return error_set(error, PMC_CAUSE_TOO_MANY_EVENTS,
				 "too many events for one lease; drop some");
	add_free_counters(plan, core);
	plan->guard = choose_guard(plan, core);
	return check_metrics(plan, error);
}

static bool serves(const struct pmu_counter *counter, const struct pmu_event *event,
		   const struct pmu_core *core)
{
	return pmu_event_counters(event, core) & BIT(counter->number) &&
	       pmu_event_same(event, &counter->event, core) &&
	       !(event->flags & ~counter->event.flags & PMU_EVENT_ALONE);
}

bool pmu_counters_find(const struct pmu_counter *counters, unsigned n_counters,
		       const struct pmu_core *core, const struct pmu_event *events,
		       unsigned n_events, uint8_t *found)
{
	for (unsigned i = 0; i < n_events; i++) {
		unsigned k = 0;

		while (k < n_counters && !serves(&counters[k], &events[i], core))
			k++;
		if (k == n_counters)
			return false;
		found[i] = k;
	}
	return true;
}

struct pmu_setting pmu_counter_setting(const struct pmu_counter *counter,
				       const struct pmu_core *core)
{
	const struct pmu_event *event = &counter->event;
	bool user = event->flags & PMU_EVENT_USER, kernel = event->flags & PMU_EVENT_KERNEL;
	struct pmu_setting setting = {
		.msr = pmu_control_msr(core, counter->number),
		.counter_msr = pmu_counter_msr(core, counter->number),
		.mask = UINT64_MAX,
		.value = event->config | EVTSEL_EN | (user ? EVTSEL_USR : 0) |
			 (kernel ? EVTSEL_OS : 0),
	};

	if (counter_is_fixed(counter->number)) {
		setting.mask = FIXED_NIBBLE(counter->number - COUNTER_FIXED(0));
		setting.value = FIELD_PUT(setting.mask,
					  (user ? FIXED_USR : 0) | (kernel ? FIXED_OS : 0) |
						  (event->config & EVTSEL_ANY ? FIXED_ANY : 0));
	}
	return setting;
}

unsigned pmu_plan_fold_seconds(const struct pmu_plan *plan, const struct pmu_core *core)
{
	unsigned width = 48;

	FOR_EACH_BIT(number, plan->used)
		width = MIN(width, pmu_counter_width(core, number));
	return UINT64_C(900) >> (48 - width);
}

static bool has_setting(const struct pmu_setting *settings, unsigned n, uint32_t msr)
{
	for (unsigned i = 0; i < n; i++)
		if (settings[i].msr == msr)
			return true;
	return false;
}

unsigned pmu_plan_settings(const struct pmu_plan *plan, const struct pmu_core *core,
			   struct pmu_setting settings[PMU_MAX_SETTINGS])
{
	unsigned n = 0;

	FOR_EACH_BIT(number, plan->used & ~BIT(COUNTER_METRICS)) {
		int index = find_counter(plan, number);
		const struct pmu_counter *counter;

		if (index < 0 || (unsigned)index == plan->guard)
			continue;
		counter = &plan->counters[index];
		if (counter->extra_msr && !has_setting(settings, n, counter->extra_msr))
			settings[n++] = (struct pmu_setting){ counter->extra_msr, 0, UINT64_MAX,
							      counter->event.extra };
		if (pmu_event_needs_pair(&counter->event, core))
			settings[n++] = (struct pmu_setting){ pmu_control_msr(core, number + 1),
							      pmu_counter_msr(core, number + 1),
							      UINT64_MAX, AMD_MERGE_SELECT };
		settings[n++] = pmu_counter_setting(counter, core);
	}
	return n;
}

unsigned pmu_plan_writes(const struct pmu_plan *plan, const struct pmu_core *core,
			 struct pmu_write writes[PMU_MAX_WRITES])
{
	struct pmu_setting settings[PMU_MAX_SETTINGS];
	unsigned n_settings = pmu_plan_settings(plan, core, settings), n = 0;
	struct pmu_write fixed = { MSR_FIXED_CTR_CTRL, 0, 0, "start the fixed counters" };
	uint64_t ours = plan->used & ~BIT(plan->counters[plan->guard].number);

	for (unsigned i = 0; i < n_settings; i++)
		if (settings[i].counter_msr)
			writes[n++] = (struct pmu_write){ settings[i].counter_msr, UINT64_MAX, 0,
							  "zero a counter" };
	/* After slots, as the two must be reset. */
	if (plan->used & BIT(COUNTER_METRICS))
		writes[n++] =
			(struct pmu_write){ MSR_PERF_METRICS, UINT64_MAX, 0, "zero PERF_METRICS" };
	if (pmu_status_clear_msr(core) && ours)
		writes[n++] = (struct pmu_write){ pmu_status_clear_msr(core), UINT64_MAX, ours,
						  "clear overflow status" };

	for (unsigned i = 0; i < n_settings; i++) {
		const struct pmu_setting *setting = &settings[i];

		if (setting->msr == fixed.msr) {
			fixed.mask |= setting->mask;
			fixed.value |= setting->value;
			continue;
		}
		writes[n++] =
			(struct pmu_write){ setting->msr, setting->mask, setting->value,
					    setting->counter_msr ? "select an event"
								 : "set its second register" };
	}
	if (fixed.mask)
		writes[n++] = fixed;
	if (pmu_global_control_msr(core))
		writes[n++] = (struct pmu_write){ pmu_global_control_msr(core), plan->used,
						  plan->used, "enable globally" };
	return n;
}

static uint64_t leaking_counters(const struct pmu_plan *plan, const struct pmu_core *core)
{
	uint64_t counters = 0;

	for (unsigned i = 0; i < plan->n_counters; i++)
		if (pmu_event_leaks_to_sibling(&plan->counters[i].event, core))
			counters |= BIT(plan->counters[i].number);
	return counters;
}

void pmu_event_avoid_sibling(struct pmu_event *event, const struct pmu_core *core,
			     const struct pmu_plan *sibling)
{
	uint64_t barred = pmu_event_leaks_to_sibling(event, core) ? sibling->used & COUNTERS_GP
								  : leaking_counters(sibling, core);

	/* An empty set would mean "any"; PERF_METRICS stands for "none". */
	if (barred)
		event->counters =
			((event->counters ? event->counters : pmu_core_usable(core)) & ~barred) |
			BIT(COUNTER_METRICS);
}
