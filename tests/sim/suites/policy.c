/* What pmcd.conf allows each user, and that no request at all gets a register past it. */
#include <time.h>

#include "pmu/uarch.h"
#include "rig/rig.h"
#include "sys/files.h"

#define N_REQUESTS 800

static int alice, bob, root;

static void start(const char *model, const char *config)
{
	rig_setup(model, config);
	alice = connect_as(ALICE);
	bob = connect_as(BOB);
	root = connect_as(ROOT);
}

static int finish(void **state)
{
	closep(&alice);
	closep(&bob);
	closep(&root);
	return rig_teardown(state);
}

static int ask_for_thread(int socket, enum wire_type type, const char *events, pid_t thread)
{
	struct wire_request request = lease_request(0, events, 0);

	request.header.type = type;
	request.thread = thread;
	return call(socket, &request);
}

TEST(kernel_mode_and_sibling_are_roots_by_default)
{
	start("skylake", "");
	assert_refused(take(alice, 0, "cycles:k", 0), -EACCES, "kernel_mode = all");
	assert_refused(take(alice, 0, "cycles:any", 0), -EACCES, "sibling_thread = all");
	assert_refused(ask_for_thread(alice, WIRE_GROUP, "cycles:k", gettid()), -EACCES,
		       "kernel_mode = all");
	assert_int_equal(take(root, 0, "cycles:k,branches:any", 0), 0);

	rig_reload("kernel_mode = all\nsibling_thread = none");
	assert_int_equal(take(alice, 1, "cycles:k", 0), 0);
	assert_refused(take(root, 2, "cycles:any", 0), -EACCES, "sibling_thread");
}

TEST(cpus_on_offer)
{
	start("skylake", "");
	sim->cpus[2].outside_cpuset = true;
	assert_refused(take(alice, 2, "cycles", 0), -EACCES, "cpuset; choose one of 0-1,3");
	assert_int_equal(take(root, 2, "cycles", WIRE_CHECK_ONLY), 0);
	rig_reload("cpus = all");
	assert_int_equal(take(alice, 2, "cycles", WIRE_CHECK_ONLY), 0);
	rig_reload("cpus = 3");
	assert_refused(take(root, 2, "cycles", 0), -EACCES, "pmcd.conf; choose one of 3");
	assert_int_equal(take(alice, 3, "cycles", 0), 0);

	rig_reload("cpus = 8191");
	assert_refused(ask_for_thread(alice, WIRE_GROUP, "cycles", gettid()), -EACCES, "taskset");
	rig_reload("cpus = 0-8191");
	assert_refused(ask_for_thread(alice, WIRE_GROUP, "cycles", gettid()), -ENODEV, "simulator");
}

TEST(routes_and_the_watchdog)
{
	start("skylake", "routes = broker");
	assert_refused(take(root, 0, "cycles", 0), -ENODEV, "does not offer the msr route");
	rig_reload("routes = msr\npause_watchdog = no");
	assert_refused(ask_for_thread(root, WIRE_GROUP, "cycles", gettid()), -ENODEV,
		       "broker route");
	assert_refused(take(root, 0, "cycles", 0), -EACCES, "forbids pausing");
	sim->cpus[0].watched = false;
	sim_restart_watchdog(0);
	assert_int_equal(take(alice, 0, "cycles", 0), 0);
}

TEST(only_a_peers_own_threads_and_leases_get_tickets)
{
	static const enum wire_type types[] = { WIRE_LEASE, WIRE_GROUP, WIRE_TICKET };

	start("skylake", "");
	assert_refused(ask_for_thread(alice, WIRE_TICKET, "", gettid()), -EACCES, "the holder");
	assert_int_equal(take(alice, 0, "cycles", 0), 0);
	assert_refused(ask_for_thread(bob, WIRE_TICKET, "", gettid()), -EACCES, "the holder");
	assert_int_equal(ask_for_thread(alice, WIRE_TICKET, "", gettid()), 0);
	FOR_EACH_ROW(type, types)
		assert_refused(
			ask_for_thread(alice, *type, *type == WIRE_TICKET ? "" : "cycles", rig_pid),
			-EACCES, "not part of the process that connected");
}

TEST(lease_times)
{
	time_t before = time(NULL);

	start("skylake", "lease_time = 10min\nmax_lease_time = 1h\nmax_session_time = 1s");
	assert_int_equal(take(root, 3, "cycles", 0), 0);
	assert_int_equal(reply.lease.expires, 0);
	assert_int_equal(commit(root, 1, WIRE_FOREVER), 0);
	assert_int_equal(commit(bob, 0, 0), 0);
	assert_in_range(reply.lease.expires, before + 600, time(NULL) + 600);
	assert_refused(commit(bob, 0, 3601), -EACCES, "at most 3600 s");
	assert_refused(commit(bob, 0, WIRE_FOREVER), -EACCES, "at most 3600 s");

	assert_int_equal(take(alice, 0, "cycles", 0), 0);
	WAIT_UNTIL(ask(bob, WIRE_NEXT_LEASE, 0, 0) == 0 && reply.lease.cpu == 3);
	assert_refused(ask(alice, WIRE_READ, 0, 0), -ESRCH, "it expired");
	assert_null(baseline_cpu_difference(0));
}

TEST(limits_refuse_one_user_and_serve_the_others)
{
	int second, third;

	start("skylake", "max_leases_per_user = 2\nmax_connections_per_user = 2");
	second = connect_as(ALICE);
	assert_int_equal(take(alice, 0, "cycles", 0) | take(second, 1, "cycles", 0), 0);
	assert_refused(take(alice, 2, "cycles", 0), -EDQUOT, "max_leases_per_user");
	third = connect_as(ALICE);
	assert_refused(ask(third, WIRE_DESCRIBE, 0, 0), -EDQUOT, "max_connections_per_user");
	assert_int_equal(take(bob, 2, "cycles", 0), 0);

	close(third);
	close(second);
	synchronize(bob);
	third = connect_as(ALICE);
	assert_int_equal(take(third, 3, "cycles", 0), 0);
	close(third);
}

TEST(rate_limit_outlasts_reconnecting_and_then_lifts)
{
	int r = 0;

	start("skylake", "max_opens_per_second = 5");
	for (int i = 0; i < 1000 && r == 0; i++) {
		closep(&alice);
		alice = connect_as(ALICE);
		r = take(alice, 0, "cycles", WIRE_CHECK_ONLY);
		assert_true(r == 0 || i >= 5);
	}
	assert_refused(r, -EDQUOT, "max_opens_per_second");
	assert_int_equal(take(bob, 1, "cycles", 0), 0);
	WAIT_UNTIL(take(alice, 0, "cycles", 0) == 0);
}

/* Mostly sound, so that many are granted, with one field in a few made of noise. */
static struct pmu_event random_event(struct random *dice, const struct pmu_core *core)
{
	static const uint16_t codes[] = { 0x00c0, 0x003c, 0x0300, 0x0400, 0x8000,
					  0x10d1, 0xff03, 0x0076, 0x01a4, 0x0100 };
	struct pmu_event event = { .config = random_one_in(dice, 2) ? RANDOM_PICK(dice, codes)
								    : random_below(dice, 0x10000),
				   .flags = PMU_EVENT_USER };
	const struct pmu_extra_register *extra = core->uarch->extra_registers;

	if (extra && random_one_in(dice, 5)) {
		while (extra[1].config && !random_one_in(dice, 3))
			extra++;
		event.config = extra->config;
		event.extra = random_next(dice) & extra->valid_bits;
	}
	switch (random_below(dice, 16)) {
	case 0:
		event.config |= BIT(random_below(dice, 64));
		break;
	case 1:
		event.config |= BIT(16 + random_below(dice, 8));
		break;
	case 2:
		event.extra |= BIT(random_below(dice, 64));
		break;
	case 3:
		event.flags ^= BIT(random_below(dice, 6));
		break;
	case 4:
		event.counters = random_next(dice);
		break;
	default:
		break;
	}
	return event;
}

static void check_write(const struct sim_write *write)
{
	const struct pmu_core *core = sim_core(write->cpu);
	uint64_t gained = write->value & ~write->before;
	/* A guest's proof counts cycles and the fixed events in both modes, before the grant. */
	bool proves = core->guest && (write->value == 0x43003c || write->msr == MSR_FIXED_CTR_CTRL);

	require(model_may_write(core, write->msr), "MSR %#x was written", write->msr);
	if (write->msr == MSR_FIXED_CTR_CTRL)
		assert_int_equal(gained & ~UINT64_C(0x2222222) & ~(proves ? 0x11 : 0), 0);
	FOR_EACH_BIT(counter, core->counters & COUNTERS_GP)
		if (write->msr == pmu_control_msr(core, counter) && !proves)
			assert_int_equal(
				write->value & (EVTSEL_OS | BIT(19) | EVTSEL_INT | EVTSEL_ANY), 0);
}

/* The guard too, which the kernel programs. */
static void check_running_counters(unsigned cpu)
{
	FOR_EACH_BIT(counter, sim_core(cpu)->counters & ~BIT(COUNTER_METRICS))
		if (sim_control(cpu, counter) & EVTSEL_EN)
			assert_int_equal(sim_control(cpu, counter) & (EVTSEL_OS | EVTSEL_ANY), 0);
}

static bool try_random_lease(struct random *dice)
{
	struct wire_request request = { wire_header(WIRE_LEASE, 0), random_below(dice, 2),
					.n_events = 1 + random_below(dice, 5) };
	uint64_t first = sim->n_writes;
	int r;

	for (unsigned i = 0; i < request.n_events; i++)
		request.events[i] = random_event(dice, sim_core(request.cpu));
	r = call(alice, &request);
	if (r == 0) {
		check_running_counters(request.cpu);
		run_rounds(request.cpu, 1);
		assert_int_equal(ask(alice, WIRE_RESET, 0, request.cpu), 0);
		assert_int_equal(ask(alice, WIRE_CLOSE, 0, request.cpu), 0);
	} else {
		require(r == -EINVAL || r == -EACCES || r == -ENOSPC, "%s", reply.error);
		assert_int_equal(sim->n_writes, first);
	}
	assert_true(sim->n_writes - first <= SIM_LOGGED_WRITES);
	for (uint64_t n = first; n < sim->n_writes; n++) {
		assert_int_equal(sim->writes[n % SIM_LOGGED_WRITES].cpu, request.cpu);
		check_write(&sim->writes[n % SIM_LOGGED_WRITES]);
	}
	/* This also finds any reserved bit, which the simulated register refuses. */
	assert_restored();
	return r == 0;
}

TEST(no_request_gets_a_forbidden_write)
{
	struct random dice = { 6 };

	for (const char *const *model = model_names; *model; model++) {
		unsigned n_granted = 0;

		if (strcmp(*model, "nopmu") == 0)
			continue;
		start(*model, "max_opens_per_second = 1000000");
		for (int i = 0; i < N_REQUESTS; i++)
			n_granted += try_random_lease(&dice);
		assert_in_range(n_granted, N_REQUESTS / 10, N_REQUESTS * 9 / 10);
		finish(NULL);
	}
}

int main(void)
{
#define POLICY_TEST(name) cmocka_unit_test_teardown(name, finish)
	const struct CMUnitTest tests[] = {
		POLICY_TEST(kernel_mode_and_sibling_are_roots_by_default),
		POLICY_TEST(cpus_on_offer),
		POLICY_TEST(routes_and_the_watchdog),
		POLICY_TEST(only_a_peers_own_threads_and_leases_get_tickets),
		POLICY_TEST(lease_times),
		POLICY_TEST(limits_refuse_one_user_and_serve_the_others),
		POLICY_TEST(rate_limit_outlasts_reconnecting_and_then_lifts),
		POLICY_TEST(no_request_gets_a_forbidden_write),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
