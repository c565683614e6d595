/* Padding, against a separate model of how Linux on x86 gives counters to a group. */
#include "count/padding.h"
#include "unit.h"

#define N_TRIALS 3000

static struct core_type type_of(const char *model, bool watchdog)
{
	return (struct core_type){ .core = core_of(model), .has_watchdog = watchdog };
}

/* The kernel goes through the weights in turn, and through the events in the order of opening. */
static bool assign(const struct core_type *type, const struct padded_group *plan, unsigned *counter)
{
	const struct pmu_event cycles = events_of(&type->core, "cycles").event[0];
	uint64_t taken = 0;

	for (unsigned weight = 1; weight <= 64; weight++) {
		for (int i = type->has_watchdog ? -1 : 0; i < (int)plan->n_members; i++) {
			uint64_t allowed = pmu_event_counters(i < 0 ? &cycles : &plan->members[i],
							      &type->core);
			unsigned found;

			if (type->pmu.is_generic && allowed & COUNTERS_GP)
				allowed |= type->core.counters & COUNTERS_GP;
			if (count_bits(allowed) != weight)
				continue;
			found = next_bit(allowed & ~taken, COUNTER_FIXED(0));
			found = found < 64 ? found : next_bit(allowed & ~taken, 0);
			if (found == 64)
				return false;
			taken |= BIT(found);
			if (i >= 0)
				counter[i] = found;
		}
	}
	return true;
}

TEST(every_event_lands_on_a_counter_that_counts_it)
{
	static const char *const models[] = { "skylake", "sapphirerapids", "alderlake/e", "zen4" };
	static const char *const names[] = { "cycles",    "instructions",  "branches",
					     "l2-misses", "branch-misses", "l1d-misses" };
	struct random random = { 9 };
	unsigned n_planned = 0;

	for (int trial = 0; trial < N_TRIALS; trial++) {
		struct core_type type = type_of(models[random_below(&random, ARRAY_SIZE(models))],
						random_below(&random, 2));
		uint64_t dead = random_next(&random) & type.core.counters;
		unsigned n = 1 + random_below(&random, 5), counter[PMU_MAX_EVENTS] = { 0 };
		struct pmu_event events[PMU_MAX_EVENTS];
		struct padded_group plan;

		dead &= random_next(&random);
		type.pmu.is_generic = random_below(&random, 4) == 0;
		for (unsigned i = 0; i < n; i++)
			events[i] = events_of(&type.core,
					      names[random_below(&random, ARRAY_SIZE(names))])
					    .event[0];
		if (padding_plan(&plan, &type, dead, events, n, random_below(&random, 2), NULL) < 0)
			continue;
		n_planned++;
		require(assign(&type, &plan, counter), "trial %d does not fit", trial);
		for (unsigned i = 0; i < n; i++) {
			assert_true(pmu_event_same(&events[i], &plan.members[plan.member_of[i]],
						   &type.core));
			require(BIT(counter[plan.member_of[i]]) &
					pmu_event_counters(&events[i], &type.core) & ~dead,
				"trial %d: event %u is on an unsound counter", trial, i);
		}
		FOR_EACH_BIT(member, plan.on_dead_counters)
			assert_true(dead & BIT(counter[member]));
	}
	assert_true(n_planned > N_TRIALS / 2);
}

TEST(a_dead_counter_costs_one_event)
{
	const struct core_type type = type_of("zen4", false);
	const struct event_list six = events_of(&type.core, "0xc0,0xc1,0xc2,0xc3,0x76,0x64:8");
	struct padded_group plan;

	for (unsigned dead = 0; dead < 6; dead++) {
		assert_int_equal(padding_plan(&plan, &type, BIT(dead), six.event, 6, true, NULL),
				 -ENOSPC);
		assert_int_equal(padding_plan(&plan, &type, BIT(dead), six.event, 5, true, NULL),
				 0);
		assert_int_equal(plan.on_dead_counters, BIT(dead));
	}
}

TEST(a_sound_machine_needs_none)
{
	struct core_type type = type_of("sapphirerapids", true);
	const struct event_list list = events_of(&type.core, "branches,l2-misses");

	assert_false(padding_is_needed(&type, 0, list.event, 2));
	assert_false(padding_is_needed(&type, BIT(COUNTER_SLOTS), list.event, 2));
	type.pmu.is_generic = true;
	assert_false(padding_is_needed(&type, 0, list.event, 1));
	assert_true(padding_is_needed(&type, 0, list.event, 2));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_event_lands_on_a_counter_that_counts_it),
		cmocka_unit_test(a_dead_counter_costs_one_event),
		cmocka_unit_test(a_sound_machine_needs_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
