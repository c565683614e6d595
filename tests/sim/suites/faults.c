/* Each operation of a lease, and of a recovery, fails in turn or kills the daemon. */
#include "rig/rig.h"
#include "sys/files.h"

#define ROUNDS 1000
#define FEWEST_STEPS 40

static const struct setup {
	const char *model, *config;
	unsigned cpu;
	const char *events; /* the first is branches */
} setups[] = {
	{ "sapphirerapids", "", 0, "branches,0x2a:0x01:config1=0x10001,topdown2" },
	{ "alderlake", "rdpmc = machine", 1, "branches,0xb7:0x01:config1=0x10001" },
	{ "zen4", "", 2, "0xc2:0x00,0x03:0xff,l2-misses" },
	{ "guest-v2", "", 3, "branches" },
};

/* What earlier users of perf leave behind. */
static void boot_used_machine(const struct setup *setup)
{
	struct sim_cpu *cpu;

	rig_boot(setup->model, SIM_DEFAULT_CPUS);
	cpu = &sim->cpus[setup->cpu];
	for (unsigned n = 1; n < 4; n++) {
		cpu->registers.select[n] = 0x1300c0 + n;
		cpu->registers.counter[n] = 12345;
		cpu->dirty |= BIT(n);
	}
	/* A guest's lease is proved twice, and few counters keep its steps few. */
	sim->unknown_counters = sim_core(0)->guest ? BITS(7, 2) : 0;
	cpu->registers.offcore[0] = sim_core(0)->style == PMU_STYLE_INTEL ? 0x8000 : 0;
	sim_restart_watchdog(setup->cpu);
	baseline_take();
	rig_configure(setup->config);
	rig_start();
}

static void arm(enum sim_fault fault, uint64_t step)
{
	sim->faulted[0] = '\0';
	sim->fault_at = sim->n_operations + step;
	sim->fault = fault;
}

/* Returns whether the fault was reached. */
static bool disarm(void)
{
	sim->fault = SIM_FAULT_NONE;
	return sim->faulted[0];
}

/* Whatever fails, a count that is given is right. Returns the first failure. */
static int use_lease(int socket, const struct setup *setup)
{
	struct wire_request request = lease_request(setup->cpu, setup->events, 0);
	uint64_t branches = count_in_rounds(setup->cpu, "branches", ROUNDS);
	int r;

	request.thread = gettid();
	r = call(socket, &request);
	if (r < 0)
		return r;
	run_rounds(setup->cpu, ROUNDS);
	r = ask(socket, WIRE_RESET, 0, setup->cpu);
	if (r < 0)
		return r;
	assert_int_equal(reply.lease.counters[0].total, branches);
	run_rounds(setup->cpu, ROUNDS);
	r = ask(socket, WIRE_CLOSE, 0, setup->cpu);
	if (r == 0)
		assert_int_equal(reply.lease.counters[0].total, 2 * branches);
	return r;
}

static void require_restored(const struct setup *setup, uint64_t step)
{
	require(!baseline_difference(), "%s, step %u (%s): changed: %s", setup->model,
		(unsigned)step, sim->faulted, baseline_difference());
}

static void fail_each_step(const struct setup *setup, enum sim_fault fault)
{
	unsigned n_descriptors;
	uint64_t step = 0;
	int watcher;

	boot_used_machine(setup);
	watcher = connect_as(ROOT);
	/* The event loop keeps the timers that a first lease makes it open. */
	assert_int_equal(use_lease(watcher, setup), 0);
	rig_patrol(watcher);
	n_descriptors = rig_count_descriptors();
	for (bool reached = true; reached; step++) {
		int socket, r;

		arm(fault, step);
		/* A new user each time, who takes the last one's place in the daemon's table. */
		socket = connect_as(ALICE + (step << 8));
		r = use_lease(socket, setup);
		reached = disarm();
		assert_int_not_equal(r, -ECONNRESET);
		assert_true(reached || r == 0);
		/* An error is a cause and a remedy, and it leaves no lease behind. */
		if (r < 0)
			assert_contains(reply.error, "; ");
		assert_int_equal(ask(watcher, WIRE_NEXT_LEASE, 0, 0), -ESRCH);
		close(socket);
		rig_patrol(watcher);
		require_restored(setup, step);
		WAIT_UNTIL(rig_count_descriptors() == n_descriptors);
	}
	print_message("%s: %u steps\n", setup->model, (unsigned)step - 1);
	assert_true(step > FEWEST_STEPS);
	close(watcher);
}

TEST(each_step_fails_once)
{
	FOR_EACH_ROW(setup, setups)
		fail_each_step(setup, SIM_FAULT_ONCE);
}

TEST(everything_fails_from_each_step_on)
{
	FOR_EACH_ROW(setup, setups)
		fail_each_step(setup, SIM_FAULT_LASTING);
}

TEST(daemon_dies_at_each_step)
{
	FOR_EACH_ROW(setup, setups) {
		boot_used_machine(setup);
		for (uint64_t step = 0;; step++) {
			int socket, r;

			arm(SIM_FAULT_DEATH, step);
			socket = connect_as(ALICE);
			r = use_lease(socket, setup);
			if (!disarm()) {
				assert_true(r == 0 && step > FEWEST_STEPS);
				close(socket);
				break;
			}
			assert_int_equal(r, -ECONNRESET);
			close(socket);
			rig_kill();
			rig_start();
			require_restored(setup, step);
		}
	}
}

static void crash_with_lease(const struct setup *setup)
{
	CLEANUP(closep) int socket = connect_as(ALICE);

	assert_int_equal(take(socket, setup->cpu, setup->events, 0), 0);
	run_rounds(setup->cpu, ROUNDS);
	rig_kill();
	assert_non_null(baseline_difference());
}

/* A daemon that starts in spite of the fault must finish the job by itself. */
static void spoil_each_recovery_step(const struct setup *setup, enum sim_fault fault)
{
	uint64_t step = 0;

	boot_used_machine(setup);
	for (bool reached = true; reached; step++) {
		bool started;
		int socket;

		crash_with_lease(setup);
		arm(fault, step);
		started = rig_try_start();
		reached = disarm();
		if (!started)
			rig_start();
		socket = connect_as(ROOT);
		rig_patrol(socket);
		close(socket);
		require_restored(setup, step);
	}
	assert_true(step > 10);
}

TEST(each_step_of_recovery_fails)
{
	FOR_EACH_ROW(setup, setups)
		spoil_each_recovery_step(setup, SIM_FAULT_ONCE);
}

TEST(daemon_dies_at_each_step_of_recovery)
{
	FOR_EACH_ROW(setup, setups)
		spoil_each_recovery_step(setup, SIM_FAULT_DEATH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(each_step_fails_once),
		RIG_TEST(everything_fails_from_each_step_on),
		RIG_TEST(daemon_dies_at_each_step),
		RIG_TEST(each_step_of_recovery_fails),
		RIG_TEST(daemon_dies_at_each_step_of_recovery),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
