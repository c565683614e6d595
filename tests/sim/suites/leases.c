/* A lease on a machine that does not keep still: other tools, hotplug, stalls and long runs. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>

#include "rig/rig.h"
#include "sys/files.h"

#define CPU 1

static int alice, bob;

static void start(const char *model, const char *config)
{
	rig_setup(model, config);
	alice = connect_as(ALICE);
	bob = connect_as(BOB);
}

static int finish(void **state)
{
	closep(&alice);
	closep(&bob);
	return rig_teardown(state);
}

static int ask_about(uint64_t id)
{
	return call(alice, &(struct wire_request){ wire_header(WIRE_READ, 0), CPU, .lease = id });
}

TEST(bad_requests_write_no_register)
{
	struct wire_request request;

	start("skylake", "");
	sim_set_online(2, false);
	assert_refused(take(alice, 2, "cycles", 0), -ENXIO, "offline");
	assert_refused(take(alice, 4, "cycles", 0), -ENXIO, "CPU 4");
	assert_refused(take(alice, MAX_CPUS, "cycles", 0), -ENXIO, "does not exist");
	assert_refused(take(alice, CPU, "", 0), -ESRCH, "has no lease");

	request = lease_request(CPU, "0xd1:0x01,0xd1:0x02,0xd1:0x04,0xd1:0x08", 0);
	request.events[request.n_events++] = events_of(sim_core(CPU), "0xd1:0x10").event[0];
	assert_refused(call(alice, &request), -ENOSPC, "drop");
	request = lease_request(CPU, "branches", 0);
	request.events[0].config |= EVTSEL_INT;
	assert_refused(call(alice, &request), -EINVAL, "reserved");

	sim->locked_down = true;
	assert_refused(take(alice, CPU, "cycles", 0), -ENODEV, "lockdown");
	assert_int_equal(sim->n_writes, 0);
	assert_restored();
}

TEST(machine_without_a_pmu)
{
	start("nopmu", "");
	assert_refused(ask(alice, WIRE_DESCRIBE, 0, 0), -ENODEV, "no PMU");
}

TEST(others_counters_are_named_and_left_running)
{
	start("sapphirerapids", "");
	sim->cpus[1].registers.select[5] = 0x4124f2;
	sim->cpus[2].registers.select[0] = 0x5300c4;
	/* It looks like the watchdog, but there is only one of those. */
	sim->cpus[3].registers.select[2] = 0x53003c;
	baseline_take();
	assert_refused(take(alice, 1, "cycles", 0), -EBUSY, "LIKWID or PCM is counting on gp5;");
	assert_refused(take(alice, 2, "cycles", 0), -EBUSY, "perf events is counting on gp0;");
	assert_refused(take(alice, 3, "cycles", 0), -EBUSY, "is counting on gp2;");
	assert_int_equal(sim->n_writes, 0);
	assert_restored();
}

TEST(hypervisor_that_drops_writes_is_found)
{
	start("guest-v2", "");
	sim->cpus[CPU].drops_writes = true;
	assert_refused(take(alice, CPU, "branches", 0), -ENODEV, "do not keep what pmcd writes");
	assert_restored();
}

TEST(counter_that_the_kernel_would_stop_is_not_used)
{
	start("alderlake", "");
	sim->unknown_counters = BIT(7) | BIT(COUNTER_SLOTS) | BIT(COUNTER_METRICS);
	assert_refused(take(alice, 0, "branches@7", 0), -ENOSPC,
		       "does not know CPU 0's counter gp7");
	assert_int_equal(take(alice, 0, "branches", 0), 0);
	assert_int_equal(reply.lease.n_counters, 4);
	assert_false(sim_control(0, COUNTER_SLOTS) & EVTSEL_EN);
}

TEST(any_overwritten_control_ends_the_lease)
{
	static const struct {
		const char *model;
		uint32_t msr;
		uint64_t flipped;
	} rows[] = {
		{ "sapphirerapids", MSR_PERFEVTSEL(0), BIT(8) },
		{ "sapphirerapids", MSR_FIXED_CTR_CTRL, FIXED_USR },
		{ "sapphirerapids", MSR_FIXED_CTR_CTRL, FIXED_OS << 8 },
		{ "sapphirerapids", MSR_GLOBAL_CTRL, BIT(1) },
		{ "sapphirerapids", MSR_GLOBAL_CTRL, BIT(COUNTER_METRICS) },
		{ "arrowlake", MSR_V6_PERFEVTSEL(1), EVTSEL_OS },
		{ "zen4", MSR_AMD_SELECT(0), BIT(0) },
		{ "zen4", MSR_AMD_GLOBAL_CTRL, BIT(1) },
	};

	FOR_EACH_ROW(row, rows) {
		uint64_t value;

		start(row->model, "");
		assert_int_equal(take(alice, CPU, "branches,branch-misses", 0), 0);
		assert_int_equal(sim_read(CPU, row->msr, &value), 0);
		assert_int_equal(sim_write(CPU, row->msr, value ^ row->flipped), 0);
		assert_refused(ask(alice, WIRE_READ, 0, CPU), -ESTALE,
			       "changed the PMU's registers");
		assert_refused(ask(alice, WIRE_READ, 0, CPU), -ESRCH,
			       "changed the PMU's registers");
		finish(NULL);
	}
}

TEST(running_clock_shows_in_the_first_reading)
{
	start("sapphirerapids", "");
	sim->clock_stopped = false;
	assert_int_equal(take(alice, CPU, "branches,branch-misses", 0), 0);
	usleep(10 * SIM_KERNEL_TICK);
	assert_int_equal(ask(alice, WIRE_READ, 0, CPU), 0);
	assert_true(reply.lease.counters[0].total >= count_in_rounds(CPU, "branches", 10));
	assert_int_equal(reply.lease.counters[0].total / count_in_rounds(CPU, "branches", 1),
			 reply.lease.counters[1].total / count_in_rounds(CPU, "branch-misses", 1));
}

TEST(zeroed_counter_is_a_jump)
{
	start("skylake", "");
	assert_int_equal(take(alice, CPU, "branches", 0), 0);
	run_rounds(CPU, 10);
	assert_int_equal(ask(alice, WIRE_READ, 0, CPU), 0);
	assert_int_equal(reply.lease.n_jumps, 0);
	assert_int_equal(sim_write(CPU, MSR_PMC(0), 0), 0);
	assert_int_equal(ask(alice, WIRE_READ, 0, CPU), 0);
	assert_int_equal(reply.lease.n_jumps, 1);
}

TEST(patrol_finds_an_eviction_and_otherwise_reads_nothing)
{
	uint64_t id, n_reads;

	start("zen4", "");
	assert_int_equal(take(alice, CPU, "branches,branch-misses", 0), 0);
	id = reply.lease.id;
	n_reads = sim->n_reads;
	rig_patrol(bob);
	assert_int_equal(sim->n_reads, n_reads);

	rig_freeze();
	sim_guard_stop(CPU);
	rig_thaw();
	WAIT_UNTIL(ask(bob, WIRE_NEXT_LEASE, 0, 0) == -ESRCH);
	assert_refused(ask_about(id), -ESTALE, "the kernel took the counters back");
	assert_restored();
}

TEST(old_id_never_names_a_new_lease)
{
	uint64_t id;

	start("skylake", "");
	assert_int_equal(take(alice, CPU, "branches", 0), 0);
	id = reply.lease.id;
	assert_int_equal(commit(alice, 1, 0), 0);
	assert_int_equal(take(alice, CPU, "branch-misses", WIRE_REPLACE), 0);
	assert_refused(ask_about(id), -ESTALE, "reprogrammed");
}

TEST(totals_outlast_many_wraps)
{
	static const char *const models[] = { "sapphirerapids", "zen4", "sandybridge" };
	const uint64_t rounds = BIT(26);

	FOR_EACH_ROW(model, models) {
		start(*model, "");
		sim->narrow_reloads = strcmp(*model, "sandybridge") == 0;
		assert_int_equal(take(alice, CPU, "0xc0:0x00,ref-cycles", 0), 0);
		assert_int_equal(reply.lease.counters[1].width == 0, sim->narrow_reloads);
		for (uint64_t i = 1; i <= 200; i++) {
			run_rounds(CPU, rounds);
			assert_int_equal(ask(alice, WIRE_READ, 0, CPU), 0);
			assert_int_equal(reply.lease.n_jumps, 0);
			assert_int_equal(reply.lease.counters[0].total,
					 count_in_rounds(CPU, "0xc0:0x00", i * rounds));
			assert_int_equal(reply.lease.counters[1].total,
					 count_in_rounds(CPU, "ref-cycles", i * rounds));
		}
		assert_true(reply.lease.counters[1].total > BIT(49));
		assert_true(reply.lease.status & STATUS_EPOCH);
		if (sim_core(CPU)->metrics_levels)
			assert_int_equal(reply.lease.metric_slots[PMU_RETIRING] / 1000,
					 count_in_rounds(CPU, "0xc2:0x02", 200 * rounds) / 1000);
		assert_int_equal(ask(alice, WIRE_CLOSE, 0, CPU), 0);
		assert_restored();
		finish(NULL);
	}
}

static void await_scrub(void)
{
	WAIT_UNTIL(sim->cpus[CPU].guard_counter != SIM_NO_COUNTER);
}

TEST(stalled_scrub_blocks_nobody_else)
{
	struct wire_request request;
	CLEANUP(closep) int second = -1;

	start("skylake", "");
	request = lease_request(CPU, "branches", 0);
	sim->cpus[CPU].scrub_stalls = true;
	send_request(alice, &request);
	await_scrub();
	second = connect_as(ALICE);
	assert_refused(ask(second, WIRE_READ, 0, CPU), -EBUSY, "still being set up");
	send_request(second, &request);
	assert_int_equal(take(bob, 2, "branches", 0), 0);

	kill(rig_pid, SIGUSR2);
	assert_int_equal(await_reply(alice, &request), 0);
	assert_int_equal(await_reply(second, &request), 0);
	assert_true(reply.header.flags & WIRE_ATTACHED);
}

TEST(scrub_that_never_ends_leaves_nothing_behind)
{
	struct wire_request request;

	start("skylake", "");
	sim->cpus[CPU].scrub_stalls = true;
	assert_refused(take(alice, CPU, "branches", 0), -EBUSY, "real-time task");
	assert_restored();

	request = lease_request(CPU, "branches", 0);
	send_request(alice, &request);
	await_scrub();
	closep(&alice);
	synchronize(bob);
	assert_restored();

	alice = connect_as(ALICE);
	send_request(alice, &request);
	await_scrub();
	rig_stop();
	assert_refused(await_reply(alice, &request), -ESTALE, "pmcd stopped");
	assert_restored();
}

TEST(stalled_watchdog_blocks_nobody)
{
	start("skylake", "");
	assert_int_equal(take(alice, CPU, "branches", 0) | take(bob, 2, "branches", 0), 0);
	sim->watchdog_stalls = true;
	assert_int_equal(ask(alice, WIRE_CLOSE, 0, CPU), 0);
	assert_true(!sim->cpus[CPU].watched && !(sim_control(CPU, 0) & EVTSEL_EN));
	for (unsigned cpu = 0; cpu <= CPU; cpu++) {
		assert_int_equal(take(alice, cpu, "branches", 0), -ENODEV);
		assert_int_equal(reply.refusal.cause, PMC_CAUSE_CPU_HOGGED);
	}
	assert_int_equal(take(alice, 3, "branches", WIRE_CHECK_ONLY), -ENODEV);
	run_rounds(2, 10);
	assert_int_equal(ask(bob, WIRE_CLOSE, 0, 2), 0);
	assert_int_equal(reply.lease.counters[0].total, count_in_rounds(2, "branches", 10));

	sim->watchdog_stalls = false;
	WAIT_UNTIL(!baseline_difference());
	assert_int_equal(take(alice, CPU, "branches", 0), 0);
}

TEST(clients_may_leave_while_the_watchdog_stalls)
{
	struct wire_request dry_run;

	start("skylake", "");
	dry_run = lease_request(0, "branches", WIRE_CHECK_ONLY);
	assert_int_equal(take(alice, CPU, "branches", 0), 0);
	sim->watchdog_stalls = true;
	send_request(alice, &(struct wire_request){ wire_header(WIRE_CLOSE, 0), CPU });
	send_request(bob, &dry_run);
	WAIT_UNTIL(sim->cpus[CPU].guard_counter == SIM_NO_COUNTER);
	closep(&alice);
	closep(&bob);
	sim->watchdog_stalls = false;
	WAIT_UNTIL(!baseline_difference());
}

TEST(stop_and_start_do_not_wait_for_the_watchdog)
{
	start("skylake", "");
	assert_int_equal(take(alice, CPU, "branches", 0), 0);
	sim->watchdog_stalls = true;
	rig_stop();
	rig_start();
	assert_false(sim->cpus[CPU].watched);
	sim->watchdog_stalls = false;
	WAIT_UNTIL(!baseline_difference());
}

TEST(firmware_is_told_from_a_tool)
{
	start("skylake", "");
	sim->watchdog_on = false;
	sim_restart_watchdog(CPU);
	sim->cpus[CPU].registers.fixed_control = 0x330;
	assert_int_equal(take(alice, CPU, "branches", 0), -ENODEV);
	assert_int_equal(reply.refusal.cause, PMC_CAUSE_FIRMWARE);
	sim->cpus[CPU].registers.fixed_control = 0x333;
	assert_int_equal(take(alice, CPU, "branches", 0), -EBUSY);
	assert_int_equal(reply.refusal.cause, PMC_CAUSE_MSR_TOOL);
	assert_int_equal(sim->n_writes, 0);
}

TEST(overflow_bit_is_cleared_unasked_on_zen)
{
	struct sim_registers *registers;

	start("zen4", "");
	registers = &sim->cpus[CPU].registers;
	assert_int_equal(take(alice, CPU, "0x76:0,0xc2:0", 0), 0);
	registers->counter[1] = low_bits(48) - 10;
	assert_int_equal(ask(alice, WIRE_READ, 0, CPU), 0);
	rig_freeze();
	run_rounds(CPU, 1);
	assert_int_equal(registers->global_status, BIT(1));
	rig_thaw();
	WAIT_UNTIL(registers->global_status == 0);
}

TEST(siblings_perf_events_are_avoided_or_end_the_lease)
{
	struct sim_registers *sibling;

	start("haswell", "");
	sim->cpus[0].sibling = CPU;
	sim->cpus[CPU].sibling = 0;
	sibling = &sim->cpus[0].registers;
	/* One that runs, one that ran long ago, and one that does not leak. */
	sibling->select[0] = 0x5310d1;
	sibling->select[1] = 0x1310d1;
	sibling->select[2] = 0x5300c4;
	sibling->counter[1] = sibling->counter[2] = 777;
	assert_refused(take(alice, CPU, "0xc4:0@0", 0), -EBUSY, "SMT sibling");
	assert_int_equal(take(alice, CPU, "0xc4:0,0xc5:0", 0), 0);
	assert_int_equal(reply.lease.counters[0].number, 1);
	sibling->counter[2]++;
	assert_int_equal(ask(alice, WIRE_READ, 0, CPU), 0);

	/* It has run again, and stopped. */
	sibling->counter[1]++;
	assert_true(ask(alice, WIRE_READ, 0, CPU) < 0);
	assert_contains(reply.error, "SMT sibling");
}

TEST(tool_that_comes_before_the_client_settles_is_not_overwritten)
{
	start("skylake", "");
	sim->cpus[CPU].barred = true;
	assert_int_equal(take(alice, CPU, "branches", 0), 0);
	assert_true(reply.header.flags & WIRE_UNSETTLED);
	assert_refused(commit(alice, 1, 0), -ESTALE, "ended before");
	assert_refused(ask(bob, WIRE_SETTLE, 0, CPU), -EACCES, "only that user");
	sim->cpus[CPU].registers.select[0] = 0x4124f2;
	assert_refused(ask(alice, WIRE_SETTLE, 0, CPU), -EBUSY, "gp0");
	assert_int_equal(sim->n_writes, 0);
}

TEST(siblings_keep_off_each_others_leaky_counters)
{
	start("haswell", "");
	sim->cpus[0].sibling = 1;
	sim->cpus[1].sibling = 0;
	assert_int_equal(take(alice, 0, "0xd1:0x10,0xd1:0x20", 0), 0);
	assert_int_equal(take(bob, 1, "0xc4:0x00", 0), 0);
	assert_int_equal(reply.lease.counters[0].number, 2);
}

TEST(observers_reset_yields_to_a_session_that_reads_slots)
{
	struct wire_request request;
	CLEANUP(closep) int observer = -1;

	start("icelake", "");
	request = lease_request(CPU, "topdown2", 0);
	request.thread = gettid();
	assert_int_equal(call(alice, &request), 0);
	observer = connect_as(ALICE);
	assert_int_equal(take(observer, CPU, "", WIRE_OBSERVE), 0);
	assert_int_equal(ask(observer, WIRE_RESET, WIRE_OBSERVE, CPU), 0);
	assert_int_equal(FIELD_GET(STATUS_RESETS, reply.lease.status), 0);
	assert_int_equal(ask(alice, WIRE_RESET, 0, CPU), 0);
	assert_int_equal(FIELD_GET(STATUS_RESETS, reply.lease.status), 2);
}

TEST(status_page_cannot_be_changed_and_shows_the_daemons_death)
{
	struct pollfd readable = { .events = POLLIN };
	struct wire_request request;
	const volatile uint64_t *word;
	struct wire_fds fds;

	start("skylake", "");
	request = lease_request(CPU, "branches", 0);
	send_request(readable.fd = alice, &request);
	assert_int_equal(poll(&readable, 1, PATIENCE_MS), 1);
	assert_true(wire_receive(alice, &reply, sizeof(reply), &fds) > 0 && fds.n == 1);
	assert_true(mmap(NULL, 8, PROT_WRITE, MAP_SHARED, fds.fd[0], 0) == MAP_FAILED);
	assert_true(write(fds.fd[0], "x", 1) < 0 && ftruncate(fds.fd[0], 0) < 0);
	word = mmap(NULL, 8, PROT_READ, MAP_SHARED, fds.fd[0], 0);
	wire_fds_close(&fds);
	assert_true(mprotect((void *)word, 8, PROT_WRITE) < 0);

	/* Its neighbours in the robust list come and go. */
	assert_int_equal(take(bob, 2, "branches", 0) | take(bob, 3, "branches", 0), 0);
	assert_int_equal(ask(bob, WIRE_CLOSE, 0, 2), 0);
	assert_false(*word & STATUS_NEVER_GOOD);
	rig_kill();
	assert_true(*word & STATUS_DAEMON_DIED);
	munmap((void *)word, 8);
}

int main(void)
{
#define LEASE_TEST(name) cmocka_unit_test_teardown(name, finish)
	const struct CMUnitTest tests[] = {
		LEASE_TEST(bad_requests_write_no_register),
		LEASE_TEST(machine_without_a_pmu),
		LEASE_TEST(others_counters_are_named_and_left_running),
		LEASE_TEST(hypervisor_that_drops_writes_is_found),
		LEASE_TEST(counter_that_the_kernel_would_stop_is_not_used),
		LEASE_TEST(any_overwritten_control_ends_the_lease),
		LEASE_TEST(running_clock_shows_in_the_first_reading),
		LEASE_TEST(zeroed_counter_is_a_jump),
		LEASE_TEST(patrol_finds_an_eviction_and_otherwise_reads_nothing),
		LEASE_TEST(old_id_never_names_a_new_lease),
		LEASE_TEST(totals_outlast_many_wraps),
		LEASE_TEST(stalled_scrub_blocks_nobody_else),
		LEASE_TEST(scrub_that_never_ends_leaves_nothing_behind),
		LEASE_TEST(stalled_watchdog_blocks_nobody),
		LEASE_TEST(clients_may_leave_while_the_watchdog_stalls),
		LEASE_TEST(stop_and_start_do_not_wait_for_the_watchdog),
		LEASE_TEST(firmware_is_told_from_a_tool),
		LEASE_TEST(overflow_bit_is_cleared_unasked_on_zen),
		LEASE_TEST(siblings_perf_events_are_avoided_or_end_the_lease),
		LEASE_TEST(tool_that_comes_before_the_client_settles_is_not_overwritten),
		LEASE_TEST(siblings_keep_off_each_others_leaky_counters),
		LEASE_TEST(observers_reset_yields_to_a_session_that_reads_slots),
		LEASE_TEST(status_page_cannot_be_changed_and_shows_the_daemons_death),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
