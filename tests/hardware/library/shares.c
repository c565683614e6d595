/* Top-down breakdowns and totals. */
#include <math.h>

#include "pmu/topdown.h"
#include "trial.h"

#define HALF_A_POINT 0.005

/* measure() calls a loop through a pointer, which the lab counts as a mispredict. */
#define CALL_CYCLES 25

/* A pass, in cycles of the lab's cost table. All of its front-end cycle is fetch latency. */
static const struct loop {
	const char *name;
	void (*work)(long passes);
	double retiring, heavy, mispredicts, core, memory;
} loops[] = {
	{ "plain", work_plain, .retiring = 10 },
	{ "divide", work_divide, .retiring = 4, .heavy = 1, .core = 19 },
	{ "miss", work_miss, .retiring = 5, .memory = 199 },
	{ "mispredict", work_mispredict, .retiring = 4, .mispredicts = 14 },
};

static double cycles_of(const struct loop *loop)
{
	return loop->retiring + 1 + loop->mispredicts + loop->core + loop->memory;
}

static void check_share(const struct loop *loop, const char *name, double share, double cycles)
{
	double expected = cycles / cycles_of(loop);

	if (!(fabs(share - expected) <= HALF_A_POINT))
		FAIL("%s: %s is %.2f%%, not %.2f%%", loop->name, name, 100 * share, 100 * expected);
}

static void check_shares(const struct pmc_breakdown *breakdown, const struct loop *loop)
{
#define CHECK_SHARE(member, cycles) check_share(loop, #member, breakdown->member, cycles)
	CHECK_SHARE(retiring, loop->retiring);
	CHECK_SHARE(bad_speculation, loop->mispredicts);
	CHECK_SHARE(frontend_bound, 1);
	CHECK_SHARE(backend_bound, loop->core + loop->memory);
	if (here.core.style == PMU_STYLE_AMD)
		CHECK_SHARE(smt_contention, 0);
	else
		CHECK(isnan(breakdown->smt_contention));
	if (breakdown->levels == 1) {
		CHECK(isnan(breakdown->memory_bound) && isnan(breakdown->slot_counts.memory_bound));
		return;
	}
	CHECK_SHARE(heavy_operations, loop->heavy);
	CHECK_SHARE(light_operations, loop->retiring - loop->heavy);
	CHECK_SHARE(branch_mispredicts, loop->mispredicts);
	CHECK_SHARE(machine_clears, 0);
	CHECK_SHARE(fetch_latency, 1);
	CHECK_SHARE(fetch_bandwidth, 0);
	CHECK_SHARE(memory_bound, loop->memory);
	CHECK_SHARE(core_bound, loop->core);
}

static bool has_formula(void)
{
	struct pmu_formula formula;

	return pmu_formula_get(&formula, &here.core, PMU_METHOD_COUNTERS, 1);
}

static struct pmc_session *open_topdown(const char *events)
{
	if (!has_formula())
		skip("this core has no formula");
	/* Skylake's formula takes every general counter, and the watchdog has the fixed one. */
	if (here.route != PMC_ROUTE_MSR && count_bits(here.core.counters & COUNTERS_GP) == 4)
		root_set("/proc/sys/kernel/nmi_watchdog", "0");
	return open_here(events);
}

static void measure_cleanly(struct pmc_session *session, void (*work)(long), long passes,
			    struct pmc_region *region)
{
	int tries = 0;

	do {
		CHECK(tries++ < 1000);
		CHECK_EQUAL(pmc_topdown_reset(session), 0);
	} while (measure(session, work, passes, region));
}

static void check_every_loop(struct pmc_session *session, unsigned level)
{
	bool by_metrics = level == 2 && here.core.metrics_levels;
	/* A read by system call adds some hundreds of instructions of its own. */
	long passes = describe(session).flags & PMC_SESSION_SYSCALLS ? 100000 : 2000;

	for (const struct loop *loop = loops; loop < loops + ARRAY_SIZE(loops); loop++) {
		struct pmc_breakdown breakdown = { .size = sizeof(breakdown) };
		struct pmc_region region;

		measure_cleanly(session, loop->work, passes, &region);
		CHECK_EQUAL(pmc_topdown(session, &region, &breakdown), 0);
		check_shares(&breakdown, loop);
		CHECK_EQUAL(breakdown.levels, by_metrics ? here.core.metrics_levels : 1);
		CHECK_EQUAL(breakdown.method,
			    by_metrics ? PMC_METHOD_PERF_METRICS : PMC_METHOD_COUNTERS);
		CHECK_EQUAL(breakdown.slots, region.count[0]);
		CHECK(breakdown.error > 0 && breakdown.error < 0.02);
		CHECK(fabs(breakdown.retiring - loop->retiring / cycles_of(loop)) <=
		      breakdown.error + CALL_CYCLES / (cycles_of(loop) * (double)passes));
		CHECK(fabs(breakdown.slot_counts.retiring / (double)breakdown.slots -
			   breakdown.retiring) < 1e-9);
	}
}

static void level_1_follows_the_cost_table(void)
{
	check_every_loop(open_topdown("topdown"), 1);
}

static void level_2_follows_the_cost_table(void)
{
	struct pmc_session *session = open_topdown("topdown2");

	check_every_loop(session, 2);
	CHECK_EQUAL(!!strstr(describe(session).caveats, "only level 1"),
		    here.core.metrics_levels < 2);
}

static void age_a_lease(struct pmc_session *session)
{
	struct pmc_region running;

	work_plain(30000000);
	pmc_read(session, &running);
	CHECK(running.count[0] > 300000000);
}

static void short_regions_are_right_late_in_a_lease(void)
{
	struct pmc_session *level_2 = open_topdown("topdown2"), *level_1;
	struct pmc_breakdown breakdown = { .size = sizeof(breakdown) };
	struct pmc_region region;

	age_a_lease(level_2);
	if (here.core.metrics_levels) {
		region = least_of(level_2, work_miss, 2000);
		CHECK_FAILS(pmc_topdown(level_2, &region, &breakdown), -ERANGE,
			    "reset just before");
		CHECK(breakdown.flags & PMC_BREAKDOWN_INVALID && breakdown.error >= 1);
	}
	check_every_loop(level_2, 2);
	/* Without PERF_METRICS the two levels are counted alike. */
	if (!here.core.metrics_levels)
		return;
	CHECK_EQUAL(pmc_close(level_2), 0);
	level_1 = open_topdown("topdown");
	age_a_lease(level_1);
	check_every_loop(level_1, 1);
}

static void a_reset_spoils_open_regions_only(void)
{
	struct pmc_region region, before, after;
	struct pmc_session *session, *bystander;

	if (!here.core.metrics_levels)
		skip("this core has no PERF_METRICS");
	session = open_topdown("topdown2,instructions");
	bystander = open_here("instructions");
	work_plain(100000);
	pmc_read(session, &before);

	pmc_begin(session, &region);
	CHECK_EQUAL(pmc_topdown_reset(session), 0);
	CHECK_EQUAL(pmc_end(session, &region) & ~PMC_SPOILED_SWITCHED, PMC_SPOILED_RESET);
	pmc_begin(bystander, &region);
	CHECK_EQUAL(pmc_topdown_reset(session), 0);
	CHECK_EQUAL(pmc_end(bystander, &region) & ~PMC_SPOILED_SWITCHED, 0);

	work_plain(100000);
	CHECK_EQUAL(pmc_read(session, &after) & ~PMC_SPOILED_SWITCHED, 0);
	CHECK_WITHIN(after.count[0], before.count[0] + 1000000, 1000000000);
	CHECK_WITHIN(after.count[1], before.count[1] + 1000000, 1000000000);
	CHECK_EQUAL(pmc_close(session), 0);
}

static void items_keep_their_places(void)
{
	struct pmc_session *session = open_topdown("instructions,topdown");
	struct pmc_breakdown breakdown = { .size = sizeof(breakdown) };
	struct pmc_region region = least_of(session, work_divide, 2000);

	CHECK_EQUAL(region.valid, 3);
	CHECK_EXACT(session);
	CHECK_EQUAL(pmc_topdown(session, &region, &breakdown), 0);
	CHECK_EQUAL(breakdown.slots, region.count[1]);
	check_shares(&breakdown, &loops[1]);
}

static void no_formula_is_told(void)
{
	struct pmc_breakdown breakdown = { .size = sizeof(breakdown) };
	struct pmc_session *session;
	struct pmc_region region;

	if (!has_formula())
		CHECK_FAILS(try_open(&session, "topdown"), -ENOENT, "no top-down formula");
	session = open_here(has_formula() ? "instructions" : "instructions,topdown2?");
	region = least_of(session, work_plain, 1000);
	CHECK_EQUAL(region.valid, 1);
	CHECK_FAILS(pmc_topdown(session, &region, &breakdown), -ENODATA, "no breakdown");
	CHECK(isnan(breakdown.retiring));
	CHECK_EQUAL(pmc_topdown_reset(session), 0);
}

static struct pmc_totals *sum_of(struct pmc_session *session, void (*work)(long), long passes)
{
	struct pmc_totals *totals;
	struct pmc_region region;

	CHECK_EQUAL(pmc_totals_new(&totals), 0);
	for (int i = 0; i < 3; i++) {
		measure_cleanly(session, work, passes, &region);
		CHECK_EQUAL(pmc_totals_add(totals, session, &region), 0);
	}
	return totals;
}

static void totals_sum_the_clean_and_count_the_spoiled(void)
{
	struct pmc_session *session = open_here("l2-misses"),
			   *other = open_here("l2-misses?,slots?");
	struct pmc_totals *totals = sum_of(session, work_miss, 100);
	struct pmc_totals *more = sum_of(session, work_miss, 500);
	struct pmc_totals_info info = { .size = sizeof(info) };
	struct pmc_event_total total = { .size = sizeof(total) };
	struct pmc_region region;
	char report[2048] = "";
	FILE *stream = fmemopen(report, sizeof(report), "w"), *full = fopen("/dev/full", "we");

	pmc_begin(session, &region);
	work_miss(7);
	move_to(here.same_type);
	pmc_end(session, &region);
	CHECK_EQUAL(pmc_totals_add(more, session, &region), 0);
	CHECK_FAILS(pmc_totals_add(more, other, &region), -EINVAL, "another event list");
	CHECK_FAILS(pmc_totals_merge(more, more), -EINVAL, "themselves");
	CHECK_EQUAL(pmc_totals_merge(totals, more), 0);
	pmc_totals_free(more);
	CHECK_EQUAL(pmc_close(session), 0);

	CHECK_EQUAL(pmc_totals_describe(totals, &info), 0);
	CHECK(info.n_events == 1 && info.clean == 6 && info.spoiled == 1 && info.by_cause[0] == 1);
	CHECK_EQUAL(pmc_totals_event(totals, 0, &total), 0);
	CHECK(total.regions == 6 && total.sum == 1800 && total.min == 100 && total.max == 500);
	CHECK_FAILS(pmc_totals_event(totals, 1, &total), -EINVAL, "no such item");
	CHECK_EQUAL(pmc_totals_print(totals, "a\033[2Jb", stream), 0);
	CHECK(strstr(report, "a?[2Jb: 6 clean regions, 1 spoiled and left out\n"));
	CHECK(strstr(report, "moved to another CPU: 1\n") && strstr(report, "1,800"));
	CHECK_FAILS(pmc_totals_print(totals, NULL, full), -EIO, "could not be written");
}

static void totals_weigh_by_slots(void)
{
	const struct loop both = { "divide and miss", .retiring = (3 * 4 + 5) / 4.0,
				   .heavy = 3 / 4.0, .core = 3 * 19 / 4.0, .memory = 199 / 4.0 };
	struct pmc_session *session = open_topdown("topdown2");
	struct pmc_totals *totals = sum_of(session, work_divide, 30000);
	struct pmc_breakdown breakdown = { .size = sizeof(breakdown) };
	char report[2048] = "";

	CHECK_EQUAL(pmc_totals_merge(totals, sum_of(session, work_miss, 10000)), 0);
	CHECK_EQUAL(pmc_totals_topdown(totals, &breakdown), 0);
	check_shares(&breakdown, &both);
	CHECK_EQUAL(pmc_totals_print(totals, NULL, fmemopen(report, sizeof(report), "w")), 0);
	CHECK(strstr(report, "Back-end bound") && !strstr(report, "-0.0%"));
	CHECK_EQUAL(!!strstr(report, "Memory bound"), breakdown.levels == 2);
}

static const struct trial trials[] = {
	{ "topdown follows the cost table", level_1_follows_the_cost_table,
	  ON_ALL | EACH_CORE | EACH_READER | NEEDS_LAB },
	{ "topdown2 follows the cost table", level_2_follows_the_cost_table,
	  ON_ALL | EACH_CORE | EACH_READER | NEEDS_LAB },
	{ "2,000 passes are right 300 million instructions into a lease",
	  short_regions_are_right_late_in_a_lease, ON_MSR | EACH_CORE | NEEDS_LAB },
	{ "a reset spoils only open regions that read slots", a_reset_spoils_open_regions_only,
	  ON_MSR },
	{ "other items keep their places beside topdown", items_keep_their_places,
	  ON_MSR | EACH_CORE | NEEDS_LAB },
	{ "the lack of a formula or a top-down item is told", no_formula_is_told, ON_ALL },
	{ "totals sum clean regions and count spoiled ones",
	  totals_sum_the_clean_and_count_the_spoiled, ON_MSR | NEEDS_LAB },
	{ "totals weigh breakdowns by their slots", totals_weigh_by_slots,
	  ON_MSR | ON_PERF | EACH_CORE | NEEDS_LAB },
};

TRIALS_MAIN(trials)
