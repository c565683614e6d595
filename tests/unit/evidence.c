/* The rules by which a result is clean. */
#include "count/evidence.h"
#include "count/counters.h"
#include "count/coverage.h"
#include "unit.h"

#define MS UINT64_C(1000000)

TEST(a_zero_is_no_count_where_work_ran)
{
	static const struct {
		const char *model, *events;
		uint64_t values[3];
		uint32_t rings, stuck;
	} rows[] = {
		{ "zen4", "cycles,l2-misses", { 0, 0 }, PMU_EVENT_USER, 0x1 },
		{ "zen4", "0x76,0xc1,0xc0", { 0, 0, 0 }, PMU_EVENT_USER, 0x7 },
		{ "zen4", "cycles,l2-misses", { 0, 0 }, 0, 0 },
		{ "zen4", "cycles,l2-misses", { 0, 1 }, 0, 0x1 },
		{ "zen4", "cycles,branches:k", { 0, 5 }, 0, 0 },
		{ "zen4", "cycles:uk,branches:k", { 0, 5 }, 0, 0x1 },
		{ "zen4", "cycles,branches:uk", { 0, 5 }, 0, 0 },
		{ "sapphirerapids", "slots,0xc2:0x02,instructions", { 0, 0, 7 }, 0, 0x3 },
		{ "sapphirerapids", "0x3c:0:cmask=2", { 0 }, PMU_EVENT_USER, 0 },
		{ "sapphirerapids", "ref-cycles", { 0 }, PMU_EVENT_USER, 0 },
		{ "sapphirerapids", "ref-cycles", { 0 }, PMU_EVENT_USER | WORK_WAS_LONG, 0x1 },
	};

	FOR_EACH_ROW(row, rows) {
		const struct pmu_core core = core_of(row->model);
		const struct event_list list = events_of(&core, row->events);

		require(counters_stuck(&core, list.event, row->values, list.n, row->rings) ==
				row->stuck,
			"%s on %s", row->events, row->model);
	}
}

TEST(each_clock_finds_its_own_kind_of_gap)
{
	static const struct {
		struct coverage coverage;
		enum coverage_gap gap;
	} rows[] = {
		{ { 100 * MS, 100 * MS, 100 * MS, 101 * MS }, COVERAGE_WHOLE },
		{ { MS, MS, 0, 2 * MS }, COVERAGE_WHOLE },
		{ { 99 * MS, 100 * MS, 0, 0 }, COVERAGE_NO_COUNTERS },
		{ { 99 * MS, 99 * MS, 100 * MS, 0 }, COVERAGE_NO_COUNTERS },
		{ { MS, MS, MS, 50 * MS }, COVERAGE_DETACHED },
	};

	FOR_EACH_ROW(row, rows)
		assert_int_equal(coverage_check(&row->coverage), row->gap);
}

TEST(passes_agree_within_their_own_spread)
{
	const struct anchor_counts steady = { 1000, 1000, 1000 }, near = { 1010, 1010, 1010 };
	const struct anchor_counts far = { 1050, 1050, 1050 };
	const struct anchor_counts wide = { 800, 1000, 1300 }, also_wide = { 900, 1200, 1400 };

	assert_true(runs_agree(&steady, &near, false));
	assert_false(runs_agree(&steady, &far, false));
	assert_true(runs_agree(&steady, &far, true));
	assert_true(runs_agree(&wide, &also_wide, false));
	assert_false(runs_agree(&steady, &also_wide, false));
}

/* Of 1,000 slots; all but the back end's children are even. */
static struct pmu_breakdown breakdown_of(double front, double back, double memory, double uncertain)
{
	struct pmu_breakdown out = { PMU_METHOD_COUNTERS,
				     2,
				     BITS(PMU_CORE_BOUND, 0),
				     0,
				     1000,
				     uncertain,
				     { 1000 - front - back, 0, front, back } };

	for (unsigned parent = 0; parent < PMU_LEVEL1_NODES; parent++) {
		out.node[PMU_HEAVY_OPERATIONS + parent] =
			parent == PMU_BACKEND_BOUND ? memory : out.node[parent] / 2;
		out.node[PMU_LIGHT_OPERATIONS + parent] =
			out.node[parent] - out.node[PMU_HEAVY_OPERATIONS + parent];
	}
	return out;
}

TEST(a_bottleneck_leads_by_more_than_the_error)
{
	static const struct {
		double front, back, memory, uncertain;
		enum pmu_node node;
	} rows[] = {
		{ 10, 900, 890, 4, PMU_MEMORY_BOUND },  { 10, 900, 455, 4, PMU_BACKEND_BOUND },
		{ 10, 900, 890, 450, PMU_NO_NODE },     { 400, 410, 400, 4, PMU_NO_NODE },
		{ 400, 410, 400, 0, PMU_MEMORY_BOUND }, { 95, 10, 5, 4, PMU_RETIRING },
		{ 0, 1000, 1000, 0, PMU_NO_NODE }, /* nothing retired */
	};

	FOR_EACH_ROW(row, rows) {
		const struct pmu_breakdown breakdown =
			breakdown_of(row->front, row->back, row->memory, row->uncertain);

		assert_int_equal(conclusion_bottleneck(&breakdown), row->node);
	}
}

TEST(a_breakdown_is_invalid_if_only_its_first_input_counts)
{
	for (unsigned model = 0; model_names[model]; model++) {
		const struct pmu_core core = core_of(model_names[model]);
		struct pmu_breakdown breakdown;
		struct pmu_formula formula;

		if (!pmu_formula_get(&formula, &core, PMU_METHOD_COUNTERS, 1))
			continue;
		pmu_topdown_compute(&breakdown, &formula, &(struct pmu_topdown_sample){ { 1e6 } });
		require(pmu_breakdown_problem(&breakdown), "%s", model_names[model]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_zero_is_no_count_where_work_ran),
		cmocka_unit_test(each_clock_finds_its_own_kind_of_gap),
		cmocka_unit_test(passes_agree_within_their_own_spread),
		cmocka_unit_test(a_bottleneck_leads_by_more_than_the_error),
		cmocka_unit_test(a_breakdown_is_invalid_if_only_its_first_input_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
