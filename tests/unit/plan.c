#include "pmu/plan.h"
#include "unit.h"

#define ALL UINT64_MAX

static struct pmu_plan plan_of(const struct pmu_core *core, const char *list)
{
	struct event_list events = events_of(core, list);
	struct pmu_plan plan;
	struct error error;

	require(pmu_plan_build(&plan, core, events.event, events.n, &error) == 0, "%s", error.text);
	return plan;
}

TEST(exact_writes)
{
	/* clang-format off */
	static const struct {
		const char *model, *list;
		unsigned guard;
		struct pmu_write writes[16];
	} rows[] = {
		{ "skylake", "0xd1:0x10,cycles:k,0xb7:0x1:config1=0x10001:uk", 34, {
			{ 0xc1, ALL, 0 }, { 0xc2, ALL, 0 }, { 0x309, ALL, 0 }, { 0x30a, ALL, 0 },
			{ 0x390, ALL, 0x300000003 }, { 0x186, ALL, 0x4110d1 }, { 0x1a6, ALL, 0x10001 },
			{ 0x187, ALL, 0x4301b7 }, { 0x38d, 0xff, 0x12 },
			{ 0x38f, 0x700000003, 0x700000003 } } },
		{ "sapphirerapids", "l2-misses", 34, {
			{ 0xc1, ALL, 0 }, { 0x309, ALL, 0 }, { 0x30a, ALL, 0 }, { 0x30c, ALL, 0 },
			{ 0x329, ALL, 0 }, { 0x390, ALL, 0x1000b00000001 }, { 0x186, ALL, 0x4110d1 },
			{ 0x38d, 0xf0ff, 0x2022 }, { 0x38f, 0x1000f00000001, 0x1000f00000001 } } },
		{ "arrowlake/e", "l2-misses@7,0x00:0x06", 34, {
			{ 0x191c, ALL, 0 }, { 0x1980, ALL, 0 }, { 0x1984, ALL, 0 }, { 0x1994, ALL, 0 },
			{ 0x390, ALL, 0x2300000080 }, { 0x191d, ALL, 0x4180d1 },
			{ 0x38d, 0xf000ff, 0x200022 }, { 0x38f, 0x2700000080, 0x2700000080 } } },
		{ "zen2", "0xc0,0x64:0x08", 0, { { 0xc0010203, ALL, 0 }, { 0xc0010202, ALL, 0x410864 } } },
		{ "zen4", "0x1a0:0x1e@1,0x03:0xff", 0, {
			{ 0xc0010203, ALL, 0 }, { 0xc0010207, ALL, 0 }, { 0xc0010205, ALL, 0 },
			{ 0xc0000302, ALL, 0xe }, { 0xc0010202, ALL, 0x100411ea0 },
			{ 0xc0010206, ALL, 0xf004000ff }, { 0xc0010204, ALL, 0x41ff03 },
			{ 0xc0000301, 0xf, 0xf } } },
	};
	/* clang-format on */

	FOR_EACH_ROW(row, rows) {
		struct pmu_core core = core_of(row->model);
		struct pmu_plan plan = plan_of(&core, row->list);
		struct pmu_write writes[PMU_MAX_WRITES];
		unsigned n = pmu_plan_writes(&plan, &core, writes);

		assert_int_equal(plan.counters[plan.guard].number, row->guard);
		assert_true(n < ARRAY_SIZE(row->writes));
		for (unsigned i = 0; i < n; i++) {
			assert_int_equal(writes[i].msr, row->writes[i].msr);
			assert_int_equal(writes[i].mask, row->writes[i].mask);
			assert_int_equal(writes[i].value, row->writes[i].value);
		}
		assert_int_equal(row->writes[n].msr, 0);
	}
}

TEST(refusals)
{
	struct pmu_event mixed[] = { { 0x400, .flags = PMU_EVENT_KERNEL },
				     { 0x8000, .flags = PMU_EVENT_USER } };
	struct pmu_core cores[] = { core_of("nopmu"), core_of("skylake"), core_of("skylake"),
				    core_of("skylake") };
	struct pmu_core icelake = core_of("icelake");
	struct pmu_plan plan;
	struct error error;

	cores[1].version = 1;
	cores[2].gp_width = 0;
	cores[3].fixed_width = 255;
	FOR_EACH_ROW(core, cores)
		assert_int_equal(pmu_plan_build(&plan, core, NULL, 0, &error), -ENODEV);
	assert_int_equal(pmu_plan_build(&plan, &icelake, mixed, 2, &error), -ENOSPC);
	assert_contains(error.text, "same rings");
}

static uint64_t writable_bits(const struct pmu_core *core, const struct pmu_plan *plan,
			      uint32_t msr)
{
	uint64_t usable = pmu_core_usable(core) & ~BIT(plan->counters[plan->guard].number);
	uint64_t nibbles = 0;

	FOR_EACH_BIT(n, usable >> 32 & 0xffff)
		nibbles |= (core->version == 3 || core->version == 4 ? UINT64_C(7) : 3) << 4 * n;
	FOR_EACH_BIT(n, usable & 0xffff) {
		if (core->style == PMU_STYLE_AMD && msr == 0xc0010200 + 2 * n)
			return 0xfffc7ffff;
		if (core->version >= 6 && msr == 0x1901 + 4 * n)
			return 0xff10ffc7ffff;
		if (msr == 0x186 + n)
			return core->version == 3 || core->version == 4 ? 0xffe7ffff : 0xffc7ffff;
	}
	switch (msr) {
	case 0x38d:
		return nibbles;
	case 0x38f:
	case 0xc0000301:
		return pmu_core_usable(core);
	case 0x390:
	case 0xc0000302:
		return usable;
	case 0x1a6:
		return 0x800fffffffffffff;
	case 0x1a7:
		return 0x000fffffffffffff;
	case 0x3f6:
		return 0xffff;
	case 0x3f7:
		return 0x7fff1f;
	default:
		return 0;
	}
}

/* Mostly valid, and often one bit away from it. */
static struct pmu_event random_event(struct random *random)
{
	static const struct pmu_event bases[] = {
		{ 0xc0 },     { 0x3c },     { 0x300 },       { 0x400 },    { 0x600 },
		{ 0x8000 },   { 0x10d1 },   { 0xff03 },      { 0x1b7, 1 }, { 0x1b7, BIT(63) },
		{ 0x12a, 2 }, { 0x1cd, 4 }, { 0x1c6, 0x11 },
	};
	struct pmu_event event = RANDOM_PICK(random, bases);

	event.flags =
		1 + random_below(random, 3) + (random_one_in(random, 2) ? PMU_EVENT_NAMED : 0);
	if (random_one_in(random, 2))
		event.config ^= BIT(random_below(random, 64));
	if (random_one_in(random, 8))
		event.extra ^= BIT(random_below(random, 64));
	if (random_one_in(random, 8))
		event.counters = random_next(random);
	return event;
}

TEST(writes_set_no_interrupt_or_reserved_bit)
{
	struct random random = { 4 };
	unsigned n_plans = 0;

	for (int round = 0; round < 50000; round++) {
		struct pmu_core core = random_core(&random);
		unsigned n_events = 1 + random_below(&random, 4), n_writes;
		struct pmu_write writes[PMU_MAX_WRITES];
		struct pmu_event events[4];
		struct pmu_plan plan;

		for (unsigned i = 0; i < n_events; i++)
			events[i] = random_event(&random);
		if (pmu_plan_build(&plan, &core, events, n_events, NULL) < 0)
			continue;
		n_writes = pmu_plan_writes(&plan, &core, writes);
		for (const struct pmu_write *write = writes; write < writes + n_writes; write++)
			require(model_may_write(&core, write->msr) &&
					!(write->value & ~write->mask) &&
					!(write->value &
					  ~writable_bits(&core, &plan, write->msr)) &&
					write->msr !=
						pmu_counter_msr(&core,
								plan.counters[plan.guard].number),
				"round %d writes %#llx to %#x", round,
				(unsigned long long)write->value, write->msr);
		n_plans++;
	}
	assert_true(n_plans > 5000);
}

TEST(sessions_find_their_events_in_a_lease)
{
	static const struct {
		const char *list;
		int index;
	} rows[] = {
		{ "l2-misses", 0 },        { "0xbb:0x1:config1=0x10002", 1 },
		{ "0x00:0x01", 2 },        { "cycles", 3 },
		{ "l2-misses:k", -1 },     { "l2-misses@1", -1 },
		{ "l2-misses:alone", -1 }, { "0xb7:0x1:config1=0x10004", -1 },
		{ "branches", -1 },
	};
	struct pmu_core core = core_of("skylake");
	struct pmu_plan plan = plan_of(&core, "0xd1:0x10,0xb7:0x1:config1=0x10002");

	FOR_EACH_ROW(row, rows) {
		struct event_list wanted = events_of(&core, row->list);
		uint8_t found;

		assert_int_equal(pmu_counters_find(plan.counters, plan.n_counters, &core,
						   wanted.event, 1, &found)
					 ? found
					 : -1,
				 row->index);
	}
}

TEST(leaking_events_avoid_the_sibling)
{
	static const struct {
		const char *model, *sibling, *event;
		int counter;
	} rows[] = {
		{ "haswell", "0xd1:0x10,0xc4", "0xc5", 1 },
		{ "haswell", "0xc4,0xc5", "0xd1:0x10", 2 },
		{ "haswell", "0xc4,0xc5", "0xc5", 0 },
		{ "sandybridge", "0xd0:0x81,0xd1:0x1,0xd2:0x1,0xd3:0x1", "0xc0", 32 },
		{ "skylake", "0xd1:0x10", "0xd1:0x10", 0 },
		{ "haswell", "0xd1:0x10", "0xc5@0", -1 },
		{ "haswell", "0xc4,0xc5,0x24:0x1,0x24:0x2", "0xd1:0x10", -1 },
	};

	FOR_EACH_ROW(row, rows) {
		struct pmu_core core = core_of(row->model);
		struct pmu_plan sibling = plan_of(&core, row->sibling), plan;
		struct pmu_event event = events_of(&core, row->event).event[0];
		struct error error;

		pmu_event_avoid_sibling(&event, &core, &sibling);
		assert_int_equal(pmu_plan_build(&plan, &core, &event, 1, &error),
				 row->counter < 0 ? -ENOSPC : 0);
		if (row->counter < 0)
			assert_contains(error.text, "SMT sibling");
		else
			assert_int_equal(plan.counters[0].number, row->counter);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exact_writes),
		cmocka_unit_test(refusals),
		cmocka_unit_test(writes_set_no_interrupt_or_reserved_bit),
		cmocka_unit_test(sessions_find_their_events_in_a_lease),
		cmocka_unit_test(leaking_events_avoid_the_sibling),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
