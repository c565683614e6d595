#include "count/padding.h"

#define NO_COUNTER 64u
#define WATCHDOG PMU_MAX_EVENTS

struct planner {
	const struct core_type *type;
	uint64_t dead, taken;
	struct pmu_event cycles;
	struct padded_group *plan;
};

/* The counters on which it counts correctly. A demand for one of them does not reach the kernel. */
static uint64_t sound_counters(const struct pmu_event *event, const struct pmu_core *core)
{
	struct pmu_event unbound = *event;

	unbound.counters = 0;
	return pmu_event_counters(&unbound, core);
}

/* The counters that the kernel may give it. */
static uint64_t kernels_counters(const struct pmu_event *event, const struct core_type *type)
{
	uint64_t counters = sound_counters(event, &type->core);

	if (type->pmu.is_generic && counters & COUNTERS_GP)
		counters |= type->core.counters & COUNTERS_GP;
	return counters;
}

static uint64_t unsound_counters(const struct pmu_event *event, const struct core_type *type,
				 uint64_t dead)
{
	return kernels_counters(event, type) & (dead | ~sound_counters(event, &type->core));
}

bool padding_is_needed(const struct core_type *type, uint64_t dead, const struct pmu_event *events,
		       unsigned n_events)
{
	for (unsigned i = 0; (dead || type->pmu.is_generic) && i < n_events; i++)
		if (unsound_counters(&events[i], type, dead))
			return true;
	return false;
}

/* Gives the event a counter as the kernel would. Returns all that it occupies, or 0. */
static uint64_t take_counter(struct planner *planner, const struct pmu_event *event)
{
	uint64_t allowed = kernels_counters(event, planner->type), occupied;
	uint64_t open = allowed & ~planner->taken;
	unsigned counter = next_bit(open & COUNTERS_FIXED ? open & COUNTERS_FIXED : open, 0);

	/* All the bytes of PERF_METRICS share that register. */
	if (allowed == BIT(COUNTER_METRICS))
		return allowed;
	if (counter == NO_COUNTER)
		return 0;
	occupied = (pmu_event_needs_pair(event, &planner->type->core) ? UINT64_C(3) : 1) << counter;
	planner->taken |= occupied;
	return occupied;
}

/* Returns the counters that the new member occupies, or 0 if there is no room. */
static uint64_t add_member(struct planner *planner, const struct pmu_event *event)
{
	struct padded_group *plan = planner->plan;
	uint64_t occupied = plan->n_members < PMU_MAX_EVENTS ? take_counter(planner, event) : 0;

	if (!occupied)
		return 0;

	plan->counter[plan->n_members] = next_bit(occupied, 0);
	plan->members[plan->n_members] = *event;
	plan->members[plan->n_members++].counters = 0;
	return occupied;
}

/*
 * Makes the last member padding. Cycles serve best, as they are sure to show a counter that works.
 * Other events prove less: KVM adds the instructions and branches that it emulates to any counter.
 */
static void make_padding(struct planner *planner)
{
	struct padded_group *plan = planner->plan;
	unsigned last = plan->n_members - 1;
	struct pmu_event *member = &plan->members[last];
	const struct core_type *type = planner->type;

	if (kernels_counters(member, type) == kernels_counters(&planner->cycles, type) &&
	    !pmu_event_needs_pair(member, &type->core))
		*member = planner->cycles;
	if (planner->dead & BIT(plan->counter[last]) &&
	    !pmu_event_has_name(member, &type->core, PMU_NAME_INSTRUCTIONS) &&
	    !pmu_event_has_name(member, &type->core, PMU_NAME_BRANCHES))
		plan->on_dead_counters |= BIT(last);
}

static bool add_event(struct planner *planner, const struct pmu_event *event, unsigned index)
{
	struct padded_group *plan = planner->plan;
	uint64_t occupied;

	plan->unsound[index] = unsound_counters(event, planner->type, planner->dead);
	while ((occupied = add_member(planner, event)) & (plan->unsound[index] | planner->dead))
		make_padding(planner);
	plan->member_of[index] = plan->n_members - 1;
	return occupied;
}

/* The kernel's order. Among equals it keeps ours, so there the most demanding event goes first. */
static unsigned turn_of(const struct pmu_event *event, const struct core_type *type)
{
	return count_bits(kernels_counters(event, type)) * 64 +
	       count_bits(sound_counters(event, &type->core));
}

static int explain_no_room(const struct planner *planner, struct error *error)
{
	const struct pmu_core *core = &planner->type->core;
	uint64_t all = pmu_core_usable(core) & ~BIT(COUNTER_METRICS);

	if (!planner->dead)
		return error_set(error, PMC_CAUSE_TOO_MANY_EVENTS,
				 "this kernel does not know which counters the events need; drop "
				 "some, pin to a CPU and use pmcd, or upgrade the kernel");
	return error_set(error, PMC_CAUSE_TOO_MANY_EVENTS,
			 "the events do not fit on the counters that work, as %u of this machine's "
			 "%u stay at 0; drop some, and see `pmcctl doctor`",
			 count_bits(planner->dead & all), count_bits(all));
}

int padding_plan(struct padded_group *out, const struct core_type *type, uint64_t dead,
		 const struct pmu_event *events, unsigned n_events, bool fill, struct error *error)
{
	const struct pmu_item cycles = { .kind = PMU_ITEM_NAMED, .name = PMU_NAME_CYCLES };
	uint64_t waiting = low_bits(n_events) | (type->has_watchdog ? BIT(WATCHDOG) : 0);
	struct planner planner = { type, dead, .plan = out };

	pmu_item_resolve(&cycles, &type->core, &planner.cycles, NULL);
	*out = (struct padded_group){ .n_events = n_events };
	while (waiting) {
		/* The watchdog is older than any group, so it wins a tie. */
		unsigned next = waiting & BIT(WATCHDOG) ? WATCHDOG : next_bit(waiting, 0);

		FOR_EACH_BIT(event, waiting & ~BIT(WATCHDOG))
			if (turn_of(&events[event], type) <
			    turn_of(next == WATCHDOG ? &planner.cycles : &events[next], type))
				next = event;
		waiting &= ~BIT(next);
		if (next == WATCHDOG)
			take_counter(&planner, &planner.cycles);
		else if (!add_event(&planner, &events[next], next))
			return explain_no_room(&planner, error);
	}
	while (fill && planner.cycles.config && add_member(&planner, &planner.cycles))
		make_padding(&planner);
	return 0;
}

static void move_member(struct perf_group *group, unsigned place, const struct perf_group *opened,
			unsigned member, const struct padded_group *plan)
{
	group->fd[place] = opened->fd[member];
	group->position[place] = opened->position[member];
	if (plan->on_dead_counters & BIT(member))
		group->on_dead_counters |= BIT(place);
	if (member == opened->leader)
		group->leader = place;
}

void padding_hide(struct perf_group *group, const struct padded_group *plan)
{
	const struct perf_group opened = *group;
	uint64_t padding = low_bits(plan->n_members);
	unsigned place = 0;

	for (; place < plan->n_events; place++) {
		move_member(group, place, &opened, plan->member_of[place], plan);
		group->unsound[place] = plan->unsound[place];
		padding &= ~BIT(plan->member_of[place]);
	}
	FOR_EACH_BIT(member, padding)
		move_member(group, place++, &opened, member, plan);
	group->n_events = plan->n_events;
	group->n_padding = plan->n_members - plan->n_events;
}
