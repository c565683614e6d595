#include <math.h>

#include "pmu/topdown.h"
#include "unit.h"

#define assert_near(got, expected) \
	require(fabs((got) - (expected)) < 1e-9, "%.12g is not %.12g", got, (double)(expected))

struct count {
	uint64_t config;
	double value;
};

static struct pmu_formula formula_of(const char *model, enum pmu_method method, unsigned level)
{
	struct pmu_core core = core_of(model);
	struct pmu_formula formula;

	require(pmu_formula_get(&formula, &core, method, level), "%s has no such formula", model);
	return formula;
}

/* Gives the formula the counts that it asks for by config. Corrections not listed are missing. */
static struct pmu_breakdown compute(const struct pmu_formula *formula, const struct count *counts)
{
	struct pmu_topdown_sample sample = { 0 };
	struct pmu_breakdown breakdown;

	for (unsigned input = 0; input < pmu_formula_n_inputs(formula); input++) {
		const struct count *count = counts;

		while (count->config && count->config != formula->inputs[input].config)
			count++;
		assert_true(count->config || formula->inputs[input].correction);
		sample.input[input] = count->config ? count->value : 12345;
		sample.missing |= count->config ? 0 : BIT(input);
	}
	sample.input[0] *= formula->width;
	pmu_topdown_compute(&breakdown, formula, &sample);
	return breakdown;
}

/* @slots is by enum pmu_node. Only SMT contention may be 0 and present. */
static void assert_slots(const struct pmu_breakdown *breakdown, double total, const double *slots)
{
	assert_near(breakdown->slots, total);
	for (enum pmu_node node = 0; node < PMU_NODES; node++) {
		if (slots[node] == 0)
			assert_true(isnan(pmu_breakdown_share(breakdown, node)));
		else
			assert_near(pmu_breakdown_share(breakdown, node), slots[node] / total);
	}
	assert_null(pmu_breakdown_problem(breakdown));
}

/* clang-format off */
#define COVE { 0x1a4, 1000 }, { 0x19c, 200 }, { 0x2a4, 300 }, { 0x2c2, 400 }
#define ZEN { 0x76, 1000 }, { 0x1000001a0, 1200 }, { 0x100001ea0, 2000 }, { 0xc1, 1800 }, \
	{ 0x7aa, 2200 }
#define ZEN_LEVEL2 ZEN, { 0x1000000c2, 90 }, { 0xa2d6, 300 }, { 0x2d6, 400 }, { 0xc3, 30 }

static const struct {
	const char *model;
	unsigned level;
	struct count counts[12];
	double total, slots[PMU_NODES]; /* retiring, bad speculation, front end, back end, ... */
	uint64_t flags;
} worked[] = {
	{ "sandybridge", 1, { { 0x3c, 1000 }, { 0x19c, 800 }, { 0x2c2, 1600 }, { 0x10e, 1900 },
			      { 0x100030d, 25 } }, 4000, { 1600, 400, 800, 1200 } },
	{ "skylake", 1, { { 0x3c, 1000 }, { 0x19c, 800 }, { 0x2c2, 1600 }, { 0x10e, 1900 },
			  { 0x10d, 50 } }, 4000, { 1600, 500, 800, 1100 } },
	{ "icelake", 1, { COVE, { 0x100d, 20 }, { 0x104010d, 6 } }, 1000, { 400, 90, 180, 330 } },
	{ "icelake", 1, { COVE }, 1000, { 400, 100, 200, 300 }, PMU_TOPDOWN_UNCORRECTED },
	{ "sapphirerapids", 1, { COVE, { 0x10ad, 20 } }, 1000, { 400, 120, 180, 300 } },
	{ "meteorlake", 1, { COVE, { 0x10ad, 20 } }, 1000, { 400, 120, 180, 300 } },
	{ "arrowlake", 1, { COVE, { 0x10ad, 20 } }, 1000, { 400, 100, 200, 300 } },
	{ "tremont", 1, { { 0x3c, 100 }, { 0x71, 50 }, { 0x74, 150 }, { 0xc2, 170 }, { 0x673, 30 } },
	  400, { 170, 30, 50, 150 } },
	{ "alderlake/e", 1, { { 0x3c, 100 }, { 0x71, 50 }, { 0x74, 150 }, { 0xc2, 170 } },
	  500, { 170, 130, 50, 150 } },
	{ "meteorlake/e", 1, { { 0x3c, 100 }, { 0x71, 50 }, { 0x74, 150 }, { 0x72, 330 },
			       { 0x73, 70 } }, 600, { 330, 70, 50, 150 } },
	{ "arrowlake/e", 1, { { 0x3c, 100 }, { 0x19c, 90 }, { 0x2a4, 310 }, { 0x2c2, 330 },
			      { 0x73, 70 } }, 800, { 330, 70, 90, 310 } },
	{ "zen4", 1, { ZEN }, 6000, { 1800, 400, 1200, 2000, [PMU_SMT_CONTENTION] = 600 } },
	{ "zen5", 1, { ZEN }, 8000, { 1800, 400, 1200, 2000, [PMU_SMT_CONTENTION] = 2600 } },
	{ "zen4", 2, { ZEN_LEVEL2, { 0x96, 10 }, { 0x1060001a0, 100 } }, 6000,
	  { 1800, 400, 1200, 2000, 90, 300, 600, 1500, 1710, 100, 600, 500, 600 } },
	{ "zen5", 2, { ZEN_LEVEL2, { 0x19f, 20 }, { 0x1080001a0, 100 } }, 8000,
	  { 1800, 400, 1200, 2000, 90, 240, 800, 1500, 1710, 160, 400, 500, 2600 } },
};
/* clang-format on */

TEST(formulas_from_counters)
{
	FOR_EACH_ROW(row, worked) {
		struct pmu_formula formula =
			formula_of(row->model, PMU_METHOD_COUNTERS, row->level);
		struct pmu_breakdown breakdown = compute(&formula, row->counts);

		assert_slots(&breakdown, row->total, row->slots);
		assert_int_equal(breakdown.flags, row->flags);
		assert_near(pmu_breakdown_error(&breakdown, row->level), 0);
		assert_true(isnan(pmu_breakdown_error(&breakdown, row->level + 1)));
	}
}

TEST(formulas_from_metrics)
{
	/* From 255 slots of pure retiring to 510 in all: the difference is 2 * after - before. */
	const uint64_t before = 0x00000000000000ff, after = 0x1e0a0a05281e14a5;
	struct pmu_formula formula = formula_of("sapphirerapids", PMU_METHOD_METRICS, 2);
	struct pmu_topdown_sample sample = { .input[2] = 4 };
	struct pmu_breakdown breakdown;

	pmu_sample_from_metrics(&sample, 255, 255, before, after);
	pmu_topdown_compute(&breakdown, &formula, &sample);
	assert_slots(&breakdown, 255,
		     (double[PMU_NODES]){ 75, 44, 56, 80, 10, 20, 16, 60, 65, 24, 40, 20 });
	assert_near(pmu_breakdown_error(&breakdown, 1), 3 / 255.0);
	assert_near(pmu_breakdown_error(&breakdown, 2), 6 / 255.0);

	formula = formula_of("icelake", PMU_METHOD_METRICS, 2);
	sample.input[3] = 2;
	pmu_topdown_compute(&breakdown, &formula, &sample);
	assert_slots(&breakdown, 255, (double[PMU_NODES]){ 75, 34, 56, 90 });

	formula = formula_of("arrowlake", PMU_METHOD_KERNEL_METRICS, 2);
	sample = (struct pmu_topdown_sample){ .input = { 100, 40, 10, 20, 30, 1, 2, 3, 4 } };
	pmu_topdown_compute(&breakdown, &formula, &sample);
	assert_slots(&breakdown, 100,
		     (double[PMU_NODES]){ 40, 10, 20, 30, 1, 2, 3, 4, 39, 8, 17, 26 });
}

TEST(cores_without_a_formula_say_so)
{
	static const struct {
		const char *model;
		enum pmu_method method;
		unsigned level;
	} rows[] = {
		{ "zen2", PMU_METHOD_COUNTERS, 1 },       { "future", PMU_METHOD_COUNTERS, 1 },
		{ "skylake", PMU_METHOD_COUNTERS, 2 },    { "skylake", PMU_METHOD_METRICS, 1 },
		{ "arrowlake/e", PMU_METHOD_METRICS, 1 }, { "guest-v2", PMU_METHOD_METRICS, 1 },
	};

	FOR_EACH_ROW(row, rows) {
		struct pmu_core core = core_of(row->model);
		struct pmu_formula formula;

		assert_false(pmu_formula_get(&formula, &core, row->method, row->level));
	}
}

TEST(impossible_shares_are_reported_and_kept)
{
	struct pmu_formula cove = formula_of("arrowlake", PMU_METHOD_COUNTERS, 1);
	struct pmu_formula atom = formula_of("tremont", PMU_METHOD_COUNTERS, 1);
	struct pmu_formula metrics = formula_of("arrowlake", PMU_METHOD_METRICS, 1);
	struct pmu_topdown_sample late = { 0 };
	struct pmu_breakdown breakdown;

	breakdown = compute(
		&cove, (struct count[5]){ { 0x1a4, 1 }, { 0x19c }, { 0x2a4 }, { 0x2c2, 130 } });
	assert_near(pmu_breakdown_share(&breakdown, PMU_RETIRING), 130);
	assert_near(pmu_breakdown_share(&breakdown, PMU_BAD_SPECULATION), -129);
	assert_contains(pmu_breakdown_problem(&breakdown), "outside 0 to 100%");

	breakdown = compute(
		&atom,
		(struct count[6]){
			{ 0x3c, 25 }, { 0x71, 50 }, { 0x74, 50 }, { 0xc2, 50 }, { 0x673, 31 } });
	assert_near(pmu_breakdown_error(&breakdown, 1), 0.81);
	assert_contains(pmu_breakdown_problem(&breakdown), "do not add up");

	breakdown = compute(&cove, (struct count[5]){ { 0x1a4 }, { 0x19c }, { 0x2a4 }, { 0x2c2 } });
	assert_true(isnan(pmu_breakdown_share(&breakdown, PMU_RETIRING)));
	assert_contains(pmu_breakdown_problem(&breakdown), "no slots");

	/* These shares look sound, but the register could not have shown any others. */
	pmu_sample_from_metrics(&late, 1000000, 1000, 0xff, 0xff);
	pmu_topdown_compute(&breakdown, &metrics, &late);
	assert_contains(pmu_breakdown_problem(&breakdown), "too short");
}

TEST(sums_weigh_by_slots_and_keep_common_levels)
{
	struct pmu_formula zen = formula_of("zen4", PMU_METHOD_COUNTERS, 2);
	struct pmu_formula cove = formula_of("icelake", PMU_METHOD_COUNTERS, 1);
	struct pmu_breakdown deep =
		compute(&zen, (struct count[12]){ ZEN_LEVEL2, { 0x96, 10 }, { 0x1060001a0, 100 } });
	struct pmu_breakdown shallow = compute(&cove, (struct count[5]){ COVE }), sum = { 0 };

	pmu_breakdown_add(&sum, &deep);
	pmu_breakdown_add(&sum, &(struct pmu_breakdown){ 0 });
	pmu_breakdown_add(&sum, &deep);
	assert_near(pmu_breakdown_share(&sum, PMU_MEMORY_BOUND), 0.25);
	pmu_breakdown_add(&sum, &shallow);
	assert_slots(&sum, 13000,
		     (double[PMU_NODES]){ 4000, 900, 2600, 4300, [PMU_SMT_CONTENTION] = 1200 });
	assert_int_equal(sum.flags, PMU_TOPDOWN_UNCORRECTED);
}

/* Adds a stretch of work to the true slots of each level 2 node, and returns its slots. */
static uint64_t run(struct random *random, unsigned scale, uint64_t truth[PMU_NODES])
{
	uint64_t slots = 0;

	for (unsigned leaf = PMU_HEAVY_OPERATIONS; leaf <= PMU_CORE_BOUND; leaf++) {
		uint64_t more = random_one_in(random, 3) ? 0 : random_below(random, BIT(scale));

		truth[leaf] += more;
		truth[leaf % 4] += more;
		slots += more;
	}
	return slots;
}

/* @halves of a step are added before rounding down: 0 is down, 1 to nearest and 2 up. */
static uint64_t read_metrics(const uint64_t truth[PMU_NODES], uint64_t slots, unsigned halves)
{
	uint64_t metrics = 0;

	for (unsigned byte = 0; slots > 0 && byte < 8; byte++)
		metrics |= (255 * truth[byte] + halves * (slots - 1) / 2) / slots << 8 * byte;
	return metrics;
}

TEST(true_share_is_within_the_error_bound)
{
	struct pmu_formula formula = formula_of("arrowlake", PMU_METHOD_METRICS, 2);
	struct random random = { 5 };
	double closest[2] = { 0 };

	for (unsigned round = 0; round < 60000; round++) {
		uint64_t total[PMU_NODES] = { 0 }, region[PMU_NODES] = { 0 }, before;
		unsigned scale = 4 + random_below(&random, 32), rounding = round % 3;
		uint64_t earlier = run(&random, scale - 4 + random_below(&random, 12), total);
		uint64_t slots = run(&random, scale, region);
		struct pmu_topdown_sample sample = { 0 };
		struct pmu_breakdown breakdown;

		before = read_metrics(total, earlier, rounding);
		for (unsigned node = 0; node < PMU_NODES; node++)
			total[node] += region[node];
		pmu_sample_from_metrics(&sample, earlier, slots, before,
					read_metrics(total, earlier + slots, rounding));
		pmu_topdown_compute(&breakdown, &formula, &sample);

		for (enum pmu_node node = 0; slots > 0 && node <= PMU_CORE_BOUND; node++) {
			unsigned level = node < 4 ? 1 : 2;
			double bound = pmu_breakdown_error(&breakdown, level);
			double off = fabs(pmu_breakdown_share(&breakdown, node) -
					  (double)region[node] / (double)slots);

			require(off <= bound, "round %u, node %u: off by %g, bound %g", round, node,
				off, bound);
			closest[level - 1] = MAX(closest[level - 1], off / bound);
		}
	}
	/* A bound that is merely huge would pass the above. */
	assert_true(closest[0] > 0.9 && closest[1] > 0.45);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(formulas_from_counters),
		cmocka_unit_test(formulas_from_metrics),
		cmocka_unit_test(cores_without_a_formula_say_so),
		cmocka_unit_test(impossible_shares_are_reported_and_kept),
		cmocka_unit_test(sums_weigh_by_slots_and_keep_common_levels),
		cmocka_unit_test(true_share_is_within_the_error_bound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
