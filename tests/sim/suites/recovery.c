/* What a recovery restores, what it leaves alone, and what it makes of a damaged record. */
#include <signal.h>

#include "rig/rig.h"
#include "sys/files.h"

#define RECORD "undo-simulated/cpu1"
#define EVENTS "0xc4:0x00,0xc5:0x00,0xd1:0x10"
#define LIKWIDS_SELECT 0x4124f2

static void crash_with_lease(const char *model, const char *config)
{
	CLEANUP(closep) int socket = -1;

	rig_setup(model, config);
	socket = connect_as(ALICE);
	assert_int_equal(take(socket, 1, EVENTS, 0), 0);
	run_rounds(1, 10);
	rig_kill();
}

TEST(restore_option_undoes_every_model)
{
	for (const char *const *model = model_names; *model; model++) {
		if (strcmp(*model, "nopmu") == 0)
			continue;
		crash_with_lease(*model, "rdpmc = machine");
		assert_int_equal(sim->rdpmc, 2);
		assert_false(sim->cpus[1].watched);
		assert_int_equal(rig_run("--restore", NULL), 0);
		assert_restored();
	}
}

TEST(another_tools_counter_is_left_alone)
{
	static const char *const models[] = { "skylake", "alderlake", "zen4" };

	FOR_EACH_ROW(model, models) {
		struct sim_registers *registers;

		crash_with_lease(*model, "");
		registers = &sim->cpus[1].registers;
		registers->select[1] = LIKWIDS_SELECT;
		registers->counter[1] = 777;
		registers->global_status = BIT(1);
		assert_int_equal(rig_run("--restore", NULL), 0);
		assert_int_equal(registers->select[1], LIKWIDS_SELECT);
		assert_int_equal(registers->counter[1], 777);
		assert_int_equal(registers->global_status, BIT(1));

		registers->select[1] = registers->counter[1] = registers->global_status = 0;
		assert_restored();
	}
}

TEST(another_tools_slots_keep_their_metrics)
{
	struct sim_registers *registers;

	crash_with_lease("sapphirerapids", "");
	registers = &sim->cpus[1].registers;
	sim->watchdog_on = false;
	registers->fixed_control = 0xb000;
	assert_int_equal(rig_run("--restore", NULL), 0);
	assert_int_equal(registers->fixed_control, 0xb000);
	assert_int_equal(registers->counter[COUNTER_METRICS], SIM_METRICS);
	assert_int_not_equal(registers->counter[COUNTER_SLOTS], 0);
	assert_int_equal(registers->counter[COUNTER_INSTRUCTIONS], 0);
}

TEST(settings_that_root_has_changed_stay_changed)
{
	crash_with_lease("zen4", "rdpmc = machine");
	sim->rdpmc = 0;
	sim->cpus[2].watched = false;
	assert_int_equal(rig_run("--restore", NULL), 0);
	assert_int_equal(sim->rdpmc, 0);
	assert_false(sim->cpus[2].watched);
	assert_true(sim->cpus[1].watched);
}

TEST(cpu_that_was_not_watched_is_not_added)
{
	CLEANUP(closep) int socket = -1;

	rig_setup("skylake", "");
	sim->cpus[1].watched = false;
	sim_restart_watchdog(1);
	baseline_take();
	socket = connect_as(ALICE);
	assert_int_equal(take(socket, 1, EVENTS, 0), 0);
	rig_kill();
	rig_start();
	assert_restored();
}

TEST(watchdog_switched_on_under_a_lease_starts_afterwards)
{
	CLEANUP(closep) int socket = -1;

	rig_setup("skylake", "");
	sim->watchdog_on = false;
	sim_restart_watchdog(1);
	socket = connect_as(ALICE);
	assert_int_equal(take(socket, 1, EVENTS, 0), 0);
	sim->watchdog_on = true;
	sim_restart_watchdog(1);
	assert_int_equal(sim->cpus[1].watchdog_counter, SIM_NO_COUNTER);
	assert_int_equal(ask(socket, WIRE_CLOSE, 0, 1), 0);
	assert_restored();
}

/* Returns its size. */
static size_t load_record(char **text)
{
	size_t size;

	assert_int_equal(file_load(rig_path(RECORD), 1 << 16, text, &size, NULL), 0);
	return size;
}

TEST(torn_last_line_costs_nothing)
{
	static const char tail[] = "field 189 ffffffffffffffff 0 4100";
	CLEANUP(freep) char *text = NULL;
	char torn[4096];

	crash_with_lease("sapphirerapids", "");
	load_record(&text);
	rig_write_file(RECORD, torn, snprintf(torn, sizeof(torn), "%s%s", text, tail));
	rig_start();
	assert_restored();
	assert_true(rig_logged("1 damaged line; replaying the rest"));
}

TEST(damaged_line_is_not_replayed_and_its_counter_is_named)
{
	CLEANUP(freep) char *text = NULL;
	CLEANUP(closep) int socket = -1;
	size_t size;
	char *line;

	crash_with_lease("sapphirerapids", "");
	size = load_record(&text);
	line = strstr(text, "field 187 ");
	require(line, "the record lacks select 1");
	line[strlen("field 18")] = '9';
	rig_write_file(RECORD, text, size);
	rig_start();
	socket = connect_as(ALICE);
	assert_refused(take(socket, 1, EVENTS, 0), -EBUSY, "counting on gp1;");
	sim->cpus[1].registers.select[1] = sim->cpus[1].registers.counter[1] = 0;
	assert_restored();
}

TEST(empty_and_binary_records_write_nothing)
{
	static const char junk[] = "\0\xff\n#\n\n field 186\n";

	rig_setup("skylake", "");
	rig_stop();
	rig_write_file("undo-simulated/cpu0", "", 0);
	rig_write_file(RECORD, junk, sizeof(junk));
	rig_write_file("undo-simulated/machine", junk, sizeof(junk));
	assert_int_equal(rig_run("--restore", NULL), 0);
	assert_int_equal(sim->n_writes, 0);
	assert_restored();
}

TEST(later_releases_record_is_kept_and_bars_its_cpu)
{
	static const char record[] = "pmcd-undo 2 #9f51958c\n";
	CLEANUP(closep) int socket = -1;

	rig_setup("skylake", "");
	rig_stop();
	rig_write_file(RECORD, record, strlen(record));
	assert_int_equal(rig_run("--restore", NULL), 1);
	rig_start();
	socket = connect_as(ALICE);
	assert_refused(take(socket, 1, EVENTS, 0), -EBUSY, "not yet restored");
	assert_int_equal(take(socket, 2, EVENTS, 0), 0);
	assert_int_equal(access(rig_path(RECORD), F_OK), 0);
}

TEST(offline_cpu_is_restored_when_it_returns)
{
	struct sim_registers kept;

	crash_with_lease("zen4", "");
	kept = sim->cpus[1].registers;
	sim_set_online(1, false);
	assert_int_equal(rig_run("--restore", NULL), 0);
	rig_start();

	/* Real hotplug may leave the selects as they were. */
	rig_freeze();
	sim_set_online(1, true);
	memcpy(&sim->cpus[1].registers.select[1], &kept.select[1], 2 * sizeof(uint64_t));
	assert_non_null(baseline_difference());
	rig_thaw();
	kill(rig_pid, SIGUSR1);
	WAIT_UNTIL(!baseline_difference());
}

TEST(bad_configuration_does_not_prevent_recovery)
{
	crash_with_lease("skylake", "");
	rig_configure("\nroutes = all\n");
	assert_int_equal(rig_run(NULL, NULL), 2);
	assert_true(rig_logged("pmcd.conf:2: routes cannot be 'all'"));
	assert_restored();
}

TEST(second_daemon_leaves_the_firsts_leases_alone)
{
	CLEANUP(closep) int socket = -1;

	rig_setup("skylake", "");
	socket = connect_as(ALICE);
	assert_int_equal(take(socket, 1, EVENTS, 0), 0);
	assert_int_equal(rig_run(NULL, NULL), 1);
	assert_int_equal(rig_run("--restore", NULL), 1);
	assert_true(rig_logged("another pmcd is using"));
	assert_int_equal(ask(socket, WIRE_READ, 0, 1), 0);
	close(connect_as(BOB));
	rig_stop();
	assert_restored();
}

TEST(command_line)
{
	rig_boot("skylake", 1);
	assert_int_equal(rig_run("--check-config", NULL), 0);
	assert_int_equal(rig_run("--check-config", "/nonexistent"), 2);
	assert_int_equal(rig_run("--version", NULL), 0);
	assert_int_equal(rig_run("--help", NULL), 0);
	assert_int_equal(rig_run("--socket", NULL), 2);
	assert_int_equal(rig_run("--frobnicate", NULL), 2);
	assert_int_equal(rig_run("-xy", NULL), 2);
	assert_int_equal(rig_run("start", NULL), 2);
	assert_true(rig_logged("cannot open /nonexistent") && rig_logged("pmcd " PMCD_VERSION));
	assert_true(rig_logged("'--socket' needs a value") &&
		    rig_logged("'--frobnicate' is unknown"));
	assert_true(rig_logged("'-x' is unknown") && rig_logged("'start' is not expected"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(restore_option_undoes_every_model),
		RIG_TEST(another_tools_counter_is_left_alone),
		RIG_TEST(another_tools_slots_keep_their_metrics),
		RIG_TEST(settings_that_root_has_changed_stay_changed),
		RIG_TEST(cpu_that_was_not_watched_is_not_added),
		RIG_TEST(watchdog_switched_on_under_a_lease_starts_afterwards),
		RIG_TEST(torn_last_line_costs_nothing),
		RIG_TEST(damaged_line_is_not_replayed_and_its_counter_is_named),
		RIG_TEST(empty_and_binary_records_write_nothing),
		RIG_TEST(later_releases_record_is_kept_and_bars_its_cpu),
		RIG_TEST(offline_cpu_is_restored_when_it_returns),
		RIG_TEST(bad_configuration_does_not_prevent_recovery),
		RIG_TEST(second_daemon_leaves_the_firsts_leases_alone),
		RIG_TEST(command_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
