#include "pmu/selection.h"
#include "base/text.h"
#include "pmu/plan.h"
#include "unit.h"

#define FOUR "0xc4,0xc5,0xc4:0x1,0xc5:0x1"
#define FIVE FOUR ",0xc4:0x2"
#define SEVEN FIVE ",0xc4:0x4,0xc4:0x8"

static int fits_a_lease(const struct pmu_venue *venue, const struct pmu_event *events,
			unsigned n_events, struct error *error)
{
	struct pmu_plan plan;

	return pmu_plan_build(&plan, venue->core, events, n_events, error);
}

static int select_at(struct pmu_selection *out, struct pmu_venue venue, const char *model,
		     const char *list, struct error *error)
{
	struct pmu_item items[PMU_MAX_ITEMS + 1];
	struct pmu_core core = core_of(model);
	int n = pmu_list_parse(items, ARRAY_SIZE(items), list, NULL, error);

	require(n > 0, "%s", error->text);
	venue.core = &core;
	return pmu_select(out, &venue, items, n, error);
}

static const struct pmu_venue lease = { NULL, PMU_METHOD_METRICS, fits_a_lease };

/* "ITEMS | EVENTS": each item's index among the events, then the configs. */
static void describe(char *text, size_t size, const struct pmu_selection *selection)
{
	for (unsigned i = 0; i < selection->n_items; i++)
		text_append(text, size, selection->item_event[i] < 0 ? "- " : "%d ",
			    selection->item_event[i]);
	text_append(text, size, "|");
	for (unsigned i = 0; i < selection->n_events; i++)
		text_append(text, size, " %llx", (unsigned long long)selection->events[i].config);
}

TEST(what_is_taken)
{
	/* clang-format off */
	static const struct {
		const char *model, *list, *taken;
		enum pmu_method method;
		unsigned levels;
		uint32_t missing;
	} rows[] = {
		/* Optional items: absent here, or crowded out by required ones and earlier ones. */
		{ "zen2", "ref-cycles?,cycles", "- 0 | 76" },
		{ "alderlake/e", "cpu_core/r10d1/?,cpu_atom/r08d1/?", "- 0 | 8d1" },
		{ "skylake", "l2-hits?,l2-misses?,0xc4,0xc5,0x24:0x1,cycles?",
		  "0 - 1 2 3 4 | 2d1 c4 c5 124 3c" },
		{ "zen2", "topdown?,cycles", "- 0 | 76" },
		{ "skylake", "topdown?,branches", "- 0 | c4" },
		/* Counters first, then without corrections, then PERF_METRICS. */
		{ "icelake", "topdown", "0 | 1a4 19c 2a4 2c2 100d 104010d", PMU_METHOD_COUNTERS, 1 },
		{ "icelake", FOUR ",topdown", "0 1 2 3 4 | c4 c5 1c4 1c5 1a4 19c 2a4 2c2 100d",
		  PMU_METHOD_COUNTERS, 1, BIT(5) },
		{ "sapphirerapids", FOUR ",topdown,l2-misses?",
		  "0 1 2 3 5 4 | c4 c5 1c4 1c5 10d1 1a4 19c 2a4 2c2", PMU_METHOD_COUNTERS, 1, BIT(4) },
		{ "sapphirerapids", SEVEN ",topdown",
		  "0 1 2 3 4 5 6 7 | c4 c5 1c4 1c5 2c4 4c4 8c4 400 8000 10ad", PMU_METHOD_METRICS, 1 },
		/* Level 2 where there is one. */
		{ "arrowlake", "topdown2", "0 | 400 8000", PMU_METHOD_METRICS, 2 },
		{ "icelake", "topdown2", "0 | 400 8000 100d 104010d", PMU_METHOD_METRICS, 1 },
		{ "skylake", "topdown2", "0 | 3c 19c 2c2 10e 10d", PMU_METHOD_COUNTERS, 1 },
		{ "guest-v2", "topdown2", "0 | 1a4 19c 2a4 2c2 10ad", PMU_METHOD_COUNTERS, 1 },
		/* The formula shares a counter that counts the same thing in the same rings. */
		{ "zen4", "instructions,cycles,topdown", "0 1 1 | c0 76 1000001a0 100001ea0 c1 7aa",
		  PMU_METHOD_COUNTERS, 1 },
		{ "zen4", "cycles:k,topdown", "0 1 | 76 76 1000001a0 100001ea0 c1 7aa",
		  PMU_METHOD_COUNTERS, 1 },
		{ "arrowlake", "slots,topdown2", "0 0 | 400 8000", PMU_METHOD_METRICS, 2 },
		{ "arrowlake", "slots@fixed3,topdown2", "0 0 | 400 8000", PMU_METHOD_METRICS, 2 },
		{ "arrowlake", "slots@1,topdown2", "0 1 | 1a4 400 8000", PMU_METHOD_METRICS, 2 },
		{ "arrowlake", "slots,topdown2:k", "0 1 | 1a4 400 8000", PMU_METHOD_METRICS, 2 },
	};
	/* clang-format on */

	FOR_EACH_ROW(row, rows) {
		struct pmu_selection selection;
		struct error error;
		char taken[256] = "";

		require(select_at(&selection, lease, row->model, row->list, &error) == 0, "%s",
			error.text);
		describe(taken, sizeof(taken), &selection);
		assert_string_equal(taken, row->taken);
		assert_int_equal(selection.topdown_item != PMU_ABSENT, row->levels > 0);
		assert_int_equal(selection.formula.method, row->method);
		assert_int_equal(selection.formula.levels, row->levels);
		assert_int_equal(pmu_selection_missing_inputs(&selection), row->missing);
	}
}

TEST(the_kernel_takes_an_event_for_each_metric)
{
	const struct pmu_venue group = { NULL, PMU_METHOD_KERNEL_METRICS, fits_a_lease };
	struct pmu_selection selection;
	struct error error;
	char taken[256] = "";

	assert_int_equal(select_at(&selection, group, "arrowlake", "topdown2:uk", &error), 0);
	describe(taken, sizeof(taken), &selection);
	assert_string_equal(taken, "0 | 400 8000 8100 8200 8300 8400 8500 8600 8700");
	for (unsigned i = 0; i < selection.n_events; i++)
		assert_int_equal(selection.events[i].flags & PMU_EVENT_RINGS, PMU_EVENT_RINGS);
}

TEST(refusals_name_what_to_drop)
{
	static const struct {
		const char *model, *list;
		int code;
		const char *message;
	} rows[] = {
		{ "skylake", "l2-misses,instructions,topdown", -ENOSPC, "drop 'l2-misses', or" },
		{ "zen4", "topdown,branches,l2-hits,l2-misses,cycles", -ENOSPC,
		  "drop 'l2-hits', 'l2-misses', or" },
		{ "skylake-tsx", "instructions,topdown", -ENOSPC, "even alone" },
		{ "skylake", FIVE, -ENOSPC, "drop 0xc4:0x02" },
		{ "zen2", "topdown", -ENOENT, "(Zen 2) has no top-down formula" },
		{ "alderlake/e", "cpu_core/topdown/", -ENOENT, "another kind of core" },
		{ "icelake", "topdown,topdown2", -EINVAL, "drop 'topdown2'" },
		{ "zen2", "ref-cycles?,topdown?", -ENOENT, "none of the events" },
		{ "skylake", "cycles,0x1a0:0x1?", -EINVAL, "above 0xff" },
		{ "skylake", SEVEN "," FIVE "," FIVE, -ENOSPC, "at most 16" },
	};

	FOR_EACH_ROW(row, rows) {
		struct pmu_selection selection;
		struct error error;

		assert_int_equal(select_at(&selection, lease, row->model, row->list, &error),
				 row->code);
		assert_contains(error.text, row->message);
	}
}

static int busy_past_one_event(const struct pmu_venue *venue, const struct pmu_event *events,
			       unsigned n_events, struct error *error)
{
	return n_events > 1 ? error_set(error, PMC_CAUSE_COUNTERS_BUSY, "busy")
			    : fits_a_lease(venue, events, 1, error);
}

TEST(other_errors_are_not_taken_for_a_lack_of_room)
{
	static const char *const lists[] = { "cycles,branches?", "cycles,topdown?", "topdown" };
	const struct pmu_venue busy = { NULL, PMU_METHOD_METRICS, busy_past_one_event };

	FOR_EACH_ROW(list, lists) {
		struct pmu_selection selection;
		struct error error;

		assert_int_equal(select_at(&selection, busy, "icelake", *list, &error), -EBUSY);
		assert_string_equal(error.text, "busy");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_taken),
		cmocka_unit_test(the_kernel_takes_an_event_for_each_metric),
		cmocka_unit_test(refusals_name_what_to_drop),
		cmocka_unit_test(other_errors_are_not_taken_for_a_lack_of_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
