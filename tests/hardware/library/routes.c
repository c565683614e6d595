/* Choosing a route, counting beside another's lease, multiplexing, and pmc_cycles(). */
#include <pthread.h>

#include "sys/host.h"
#include "trial.h"

#define PARANOID "/proc/sys/kernel/perf_event_paranoid"
#define EIGHT_EVENTS "rc0,rc0,rc0,rc0,rc0,rc0,rc0,rc0"

static enum pmc_route route_for(struct pmc_options options)
{
	struct pmc_session *session = open_with("instructions", options);
	enum pmc_route route = describe(session).route;

	CHECK_EXACT(session);
	CHECK_EQUAL(pmc_close(session), 0);
	return route;
}

#define ROUTE_FOR(...) route_for((struct pmc_options){ 0, __VA_ARGS__ })

static void pinning_and_scope_choose(void)
{
	root_set(PARANOID, "2");
	CHECK_EQUAL(ROUTE_FOR(), PMC_ROUTE_PERF);
	CHECK_EQUAL(ROUTE_FOR(PMC_OPEN_CPU, here.cpu), PMC_ROUTE_MSR);
	CHECK_EQUAL(ROUTE_FOR(PMC_OPEN_CPU, here.cpu, .scope = PMC_SCOPE_THREAD), PMC_ROUTE_PERF);
	move_to(here.cpu);
	CHECK_EQUAL(ROUTE_FOR(), PMC_ROUTE_MSR);
	CHECK_EQUAL(ROUTE_FOR(.flags = PMC_OPEN_MULTIPLEX), PMC_ROUTE_PERF);
}

static void require_perf_is_barred(void)
{
	if (host_paranoid() < 3)
		skip("kernel.perf_event_paranoid is below 3");
}

static void broker_serves_when_perf_is_barred(void)
{
	struct pmc_session *session;

	require_perf_is_barred();
	CHECK_EQUAL(ROUTE_FOR(), PMC_ROUTE_BROKER);
	CHECK_EQUAL(ROUTE_FOR(PMC_OPEN_CPU, here.cpu, .scope = PMC_SCOPE_THREAD), PMC_ROUTE_BROKER);
	here.route = PMC_ROUTE_PERF;
	CHECK_FAILS(try_open(&session, "cycles"), -EACCES, "perf_event_paranoid is");
}

static void scope_is_never_crossed(void)
{
	struct pmc_options options = { sizeof(options), .scope = PMC_SCOPE_CPU };
	struct pmc_session *session;

	root_set(PARANOID, "2");
	CHECK_FAILS(pmc_open(&session, "cycles", &options), -ENODEV, "pin the thread");
	move_to(here.cpu);
	setenv("PMC_SOCKET", "/run/pmcd/absent.sock", true);
	CHECK_FAILS(pmc_open(&session, "cycles", &options), -ENODEV, "pmcd is not running");
	CHECK_EQUAL(ROUTE_FOR(), PMC_ROUTE_PERF);
}

static void environment_forces_a_route(void)
{
	struct pmc_options options = { sizeof(options), .scope = PMC_SCOPE_CPU };
	struct pmc_session *session;

	root_set(PARANOID, "2");
	move_to(here.cpu);
	setenv("PMC_ROUTE", "broker", true);
	CHECK_EQUAL(ROUTE_FOR(), PMC_ROUTE_BROKER);
	CHECK_EQUAL(ROUTE_FOR(.route = PMC_ROUTE_MSR), PMC_ROUTE_MSR);
	CHECK_FAILS(pmc_open(&session, "cycles", &options), -EINVAL, "unset PMC_ROUTE");
	setenv("PMC_ROUTE", " Perf ", true);
	CHECK_EQUAL(ROUTE_FOR(), PMC_ROUTE_PERF);
	setenv("PMC_ROUTE", "rdpmc", true);
	CHECK_FAILS(pmc_open(&session, "cycles", NULL), -EINVAL, "msr, perf or broker");
}

static void stop_the_daemon(void)
{
	root_shell_afterwards("systemctl start " PMCD_UNIT);
	CHECK_EQUAL(root_shell("systemctl stop " PMCD_UNIT " " PMCD_UNIT ".socket"), 0);
}

static void counts_without_the_daemon(void)
{
	stop_the_daemon();
	root_set(PARANOID, "2");
	CHECK_EQUAL(ROUTE_FOR(), PMC_ROUTE_PERF);
	move_to(here.cpu);
	CHECK_EQUAL(ROUTE_FOR(), PMC_ROUTE_PERF);
	if (here.other_type >= 0)
		move_to(here.other_type);
	CHECK_EQUAL(ROUTE_FOR(), PMC_ROUTE_PERF);
}

static void is_told_to_join_the_group(void)
{
	struct pmc_session *session;

	CHECK_FAILS(try_open(&session, "cycles"), -EACCES,
		    "msr, broker: /run/pmcd/pmcd.sock is only");
	CHECK(strstr(pmc_error(), "perf: kernel.perf_event_paranoid is"));
	CHECK_FAILS(pmc_cycles(), -EACCES, "group 'pmc'");
}

static void each_routes_reason_is_given(void)
{
	require_perf_is_barred();
	CHECK(run_as_stranger(is_told_to_join_the_group, false));
}

static void is_refused_on_every_route(void)
{
	struct pmc_session *session;

	here.route = PMC_ROUTE_AUTO;
	CHECK_FAILS(try_open(&session, "instructions"), -EBUSY, "uid 65534 holds");
	for (here.route = PMC_ROUTE_PERF; here.route <= PMC_ROUTE_BROKER; here.route++)
		CHECK_FAILS(try_open(&session, "instructions"), -EBUSY, "a pmcd lease");
}

static void busy_or_crowded_is_final(void)
{
	struct pmc_session *session;

	root_set(PARANOID, "2");
	CHECK_FAILS(try_open(&session, EIGHT_EVENTS "," EIGHT_EVENTS), -ENOSPC, "");
	session = open_here("instructions");
	CHECK(run_as_stranger(is_refused_on_every_route, true));
	CHECK_EXACT(session);
}

static void lease_as_root(void)
{
	root_shell_afterwards("pmcctl release --cpu %u >/dev/null", here.cpu);
	CHECK_EQUAL(root_shell("pmcctl program --cpu %u branches >/dev/null", here.cpu), 0);
}

static void work_on_leased_cpu(void)
{
	move_to(here.cpu);
	work_plain(1000);
}

static void visit_leased_cpu(void)
{
	work_on_leased_cpu();
	move_to(here.same_type);
}

static void starved_regions_are_flagged(void)
{
	struct pmc_session *session;
	struct pmc_region outer;

	move_to(here.same_type);
	session = open_with("instructions,branches", (struct pmc_options){ .route = here.route });
	lease_as_root();
	CHECK_EXACT(session);
	CHECK_EQUAL(verdict_around(session, work_on_leased_cpu), PMC_SPOILED_NOT_COUNTED);
	CHECK_EQUAL(verdict_around(session, work_on_leased_cpu), PMC_SPOILED_NOT_COUNTED);
	CHECK_FAILS(pmc_verify(session), -ESTALE, "a pmcd lease");
	move_to(here.same_type);
	CHECK_EXACT(session);
	CHECK_EQUAL(verdict_around(session, visit_leased_cpu), PMC_SPOILED_NOT_COUNTED);

	/* An inner region puts the group back on the counters, which must not clear the outer. */
	CHECK_EXACT(session);
	pmc_begin(session, &outer);
	visit_leased_cpu();
	CHECK_EXACT(session);
	CHECK_EQUAL(pmc_end(session, &outer), PMC_SPOILED_NOT_COUNTED);
	CHECK_EQUAL(pmc_read(session, &outer), PMC_SPOILED_NOT_COUNTED);
	CHECK_EQUAL(pmc_verify(session), 0);
}

static void being_starved_leaves_totals_good(void)
{
	struct pmc_event_total total = { .size = sizeof(total) };
	struct pmc_session *session;
	struct pmc_totals *totals;
	struct pmc_region region;

	move_to(here.same_type);
	session = open_with("instructions", (struct pmc_options){ .route = here.route });
	region = least_of(session, work_plain, 1000);
	CHECK_EQUAL(pmc_totals_new(&totals), 0);
	CHECK_EQUAL(pmc_totals_add(totals, session, &region), 0);
	lease_as_root();
	work_on_leased_cpu();
	CHECK_EQUAL(pmc_verify(session), -ESTALE);
	CHECK_EQUAL(pmc_close(session), 0);
	CHECK_EQUAL(pmc_totals_event(totals, 0, &total), 0);
	CHECK_EQUAL(total.sum, region.count[0]);
}

static struct pmc_session *open_multiplexed(const char *events)
{
	struct pmc_options options = options_here();

	options.flags |= PMC_OPEN_MULTIPLEX;
	return open_with(events, options);
}

static void multiplexed_counts_are_flagged(void)
{
	struct pmc_session *session = open_multiplexed("instructions,branches");
	struct pmc_options options = options_here();
	struct pmc_region region;
	long passes = 1000000;

	CHECK_EXACT(session);
	CHECK_EQUAL(pmc_close(session), 0);

	session = open_multiplexed(EIGHT_EVENTS "," EIGHT_EVENTS);
	CHECK(measure(session, work_plain, 10, &region));
	while (measure(session, work_plain, passes, &region) != PMC_SPOILED_MULTIPLEXED)
		CHECK((passes *= 2) < 10000000000);
	CHECK_EQUAL(region.valid, 0xffff);
	/* No core has 16 counters, so only scaling can bring the sum near 16 times the truth. */
	uint64_t sum = 0;
	for (unsigned item = 0; item < PMC_MAX_EVENTS; item++)
		sum += region.count[item];
	CHECK(sum > (uint64_t)passes * 10 * (count_bits(here.core.counters) + 1) * 3 / 4);

	options.flags |= PMC_OPEN_MULTIPLEX;
	CHECK_FAILS(pmc_open(&session, "topdown", &options), -EINVAL, "cannot be multiplexed");
}

static void multiplexing_gives_no_clean_zeros(void)
{
	struct pmc_session *session = open_multiplexed("instructions");
	struct pmc_region region;

	lease_as_root();
	CHECK_EQUAL(measure(session, work_plain, 1000, &region), PMC_SPOILED_NOT_COUNTED);
	CHECK_EQUAL(region.valid, 0);
}

static int64_t least_cycles(long passes)
{
	int64_t least = INT64_MAX;

	for (int i = 0; i < 10; i++) {
		int64_t before = pmc_cycles(), after;

		work_plain(passes);
		after = pmc_cycles();
		CHECK(before >= 0 && after > before);
		least = MIN(least, after - before);
	}
	return least;
}

static void check_cycles(void)
{
	int64_t shorter = least_cycles(1000), longer = least_cycles(2000);

	if (here.in_lab)
		CHECK_EQUAL(longer - shorter, 11000);
	else
		CHECK(longer > shorter);
}

static void use_route_for_cycles(void)
{
	setenv("PMC_ROUTE", here.route == PMC_ROUTE_PERF ? "perf" : "broker", true);
}

static void check_cycles_in_child(void *parents)
{
	CHECK_WITHIN(pmc_cycles(), 0, *(int64_t *)parents / 2);
	check_cycles();
	work_plain(2000000);
}

static void *check_cycles_in_thread(void *parents)
{
	check_cycles_in_child(parents);
	return NULL;
}

static void cycles_are_the_threads_own(void)
{
	int64_t before;

	use_route_for_cycles();
	check_cycles();
	work_plain(1000000);
	before = pmc_cycles();
	run_in_thread(check_cycles_in_thread, &before);
	CHECK(run_forked(check_cycles_in_child, &before));
	CHECK_WITHIN(pmc_cycles(), before, 1000000);
	check_cycles();
}

static void cycles_run_on_across_cores(void)
{
	const int cpus[] = { (int)here.same_type, here.other_type, (int)here.cpu, here.other_type };

	use_route_for_cycles();
	move_to(here.cpu);
	for (size_t i = 0; i < ARRAY_SIZE(cpus); i++) {
		int64_t before = pmc_cycles();

		work_plain(50000);
		move_to(cpus[i] < 0 ? here.cpu : (unsigned)cpus[i]);
		work_plain(50000);
		if (here.in_lab)
			CHECK_WITHIN(pmc_cycles() - before, 1100000, 20000);
		check_cycles();
	}
}

static void cycles_tell_of_a_gap(void)
{
	use_route_for_cycles();
	move_to(here.same_type);
	check_cycles();
	lease_as_root();
	move_to(here.cpu);
	CHECK_FAILS(pmc_cycles(), -EBUSY, "a pmcd lease");
	CHECK_FAILS(pmc_cycles(), -EBUSY, "a pmcd lease");
	move_to(here.other_type < 0 ? here.same_type : (unsigned)here.other_type);
	CHECK_FAILS(pmc_cycles(), -EBUSY, "");
	check_cycles();
}

static const struct trial trials[] = {
	{ "pinning and scope choose the route", pinning_and_scope_choose },
	{ "the broker serves when perf_event_open is barred", broker_serves_when_perf_is_barred },
	{ "the scope that was asked for is never crossed", scope_is_never_crossed },
	{ "PMC_ROUTE forces a route", environment_forces_a_route },
	{ "counts are exact with the daemon stopped, pinned or not", counts_without_the_daemon },
	{ "a failure gives each route's reason", each_routes_reason_is_given },
	{ "a busy CPU or a crowded list does not fall through", busy_or_crowded_is_final },
	{ "regions that a lease starves are flagged", starved_regions_are_flagged,
	  ON_THREAD | EACH_CORE | EACH_READER },
	{ "totals stay good when their thread later meets a lease",
	  being_starved_leaves_totals_good, ON_PERF },
	{ "multiplexed counts are scaled and flagged", multiplexed_counts_are_flagged, ON_THREAD },
	{ "multiplexing beside a lease gives no clean zeros", multiplexing_gives_no_clean_zeros,
	  ON_PERF },
	{ "pmc_cycles() is each thread's and each child's own", cycles_are_the_threads_own,
	  ON_THREAD | EACH_READER },
	{ "pmc_cycles() runs on across cores", cycles_run_on_across_cores,
	  ON_THREAD | EACH_READER },
	{ "pmc_cycles() tells of a gap", cycles_tell_of_a_gap, ON_PERF | EACH_READER },
};

TRIALS_MAIN(trials)
