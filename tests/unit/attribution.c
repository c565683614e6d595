/* How the daemon shares out a CPU's time, from records that the test makes up. */
#include "attribution.h"

#include "sys/host.h"
#include "unit.h"

enum {
	KWORKER = 7,
	COMMAND = 100,
	CHILD,
	STRANGER = 200,
};

static struct attribution attribution;
static uint64_t now;
static pid_t running;

static bool is_kernel_thread(pid_t process)
{
	return process == KWORKER;
}

static void start(pid_t already_running)
{
	now = 1000;
	running = already_running;
	assert_int_equal(attribution_start(&attribution, COMMAND, now, is_kernel_thread), 0);
}

static void record(unsigned kind, pid_t next)
{
	attribution_add(&attribution, &(struct cpu_record){ kind, running, next, now });
}

static void run(pid_t process, uint64_t ns)
{
	record(RECORD_SWITCH, process);
	running = process;
	now += ns;
}

static void expect(uint64_t command_ns, uint64_t kernel_ns, uint64_t others_ns, uint64_t flags)
{
	struct wire_watch times = attribution_sum(&attribution, now);

	attribution_free(&attribution);
	assert_int_equal(times.command_ns, command_ns);
	assert_int_equal(times.kernel_ns, kernel_ns);
	assert_int_equal(times.others_ns, others_ns);
	assert_int_equal(times.flags, flags);
}

TEST(task_that_was_there_before_the_watch_is_seen)
{
	start(STRANGER);
	now += 5;
	run(COMMAND, 100);
	run(RECORD_IDLE, 50);
	expect(100, 0, 5, 0);
}

TEST(time_before_the_first_read_is_left_out)
{
	start(RECORD_IDLE);
	run(STRANGER, 50);
	attribution_clear(&attribution, now);
	now += 5;
	run(COMMAND, 100);
	expect(100, 0, 5, 0);
}

TEST(turn_too_short_for_the_clock_is_seen)
{
	start(RECORD_IDLE);
	run(STRANGER, 0);
	run(COMMAND, 100);
	expect(100, 0, 1, 0);
}

TEST(pid_that_is_used_again_leaves_the_command)
{
	start(RECORD_IDLE);
	run(COMMAND, 100);
	record(RECORD_FORK, CHILD);
	run(CHILD, 10);
	record(RECORD_EXIT, 0);
	run(KWORKER, 3);
	run(CHILD, 2 * SECOND_NS); /* a slow exit */
	run(KWORKER, 3);
	run(CHILD, 10);
	run(COMMAND, 2 * SECOND_NS);
	run(CHILD, 7);
	expect(4 * SECOND_NS + 120, 6, 7, 0);
}

TEST(process_lasts_until_its_last_thread)
{
	start(RECORD_IDLE);
	run(COMMAND, 100);
	record(RECORD_FORK, COMMAND);
	record(RECORD_EXIT, 0);
	run(RECORD_IDLE, 5 * SECOND_NS);
	run(COMMAND, 100);
	expect(200, 0, 0, 0);
}

TEST(set_id_program_stays_in_the_command)
{
	start(RECORD_IDLE);
	run(COMMAND, 100);
	record(RECORD_EXIT, 0);
	record(RECORD_MAP, 0);
	run(RECORD_IDLE, 5 * SECOND_NS);
	run(COMMAND, 100);
	expect(200, 0, 0, WIRE_WATCH_SET_ID);
}

TEST(reaped_task_is_other_only_if_it_was_there_at_the_start)
{
	start(RECORD_REAPED);
	now += 4;
	run(COMMAND, 100);
	running = RECORD_REAPED;
	run(RECORD_REAPED, 9);
	expect(100, 9, 4, 0);
}

TEST(times_stop_at_a_loss)
{
	start(RECORD_IDLE);
	run(STRANGER, 5);
	run(COMMAND, 100);
	record(RECORD_LOST, 0);
	run(CHILD, 100);
	expect(0, 0, 5, WIRE_WATCH_INCOMPLETE);

	start(STRANGER);
	now += 100;
	expect(0, 0, 0, WIRE_WATCH_INCOMPLETE);
}

TEST(memory_is_bounded)
{
	start(COMMAND);
	for (pid_t child = 1000; child < 1000 + 2 * ATTRIBUTION_MAX_PROCESSES; child++) {
		record(RECORD_FORK, child);
		run(child, SECOND_NS / 100);
		record(RECORD_EXIT, 0);
		run(COMMAND, 1);
	}
	assert_true(attribution.n_processes < 200 && !attribution.times.flags);
	for (pid_t child = 1000; child < 1000 + ATTRIBUTION_MAX_PROCESSES; child++)
		record(RECORD_FORK, child);
	assert_int_equal(attribution.times.flags, WIRE_WATCH_INCOMPLETE);
	attribution_free(&attribution);
}

/* Two families fork, exec and exit at random, and draw their pids from one small pool. */
TEST(any_schedule_is_shared_out_exactly)
{
	struct random dice = { 1 };

	for (int round = 0; round < 20; round++) {
		enum cpu_owner owner[16] = { OWNER_COMMAND, OWNER_OTHER };
		uint64_t ns[OWNER_OTHER + 1] = { 0 };

		start(RECORD_IDLE);
		for (int step = 0; step < 2000; step++) {
			unsigned slot = random_below(&dice, 16), spare = random_below(&dice, 16);
			uint64_t length = 1 + random_below(&dice, SECOND_NS);

			run(owner[slot] ? COMMAND + (pid_t)slot
			    : slot % 2  ? KWORKER
					: RECORD_IDLE,
			    length);
			ns[owner[slot] ? owner[slot]
			   : slot % 2  ? OWNER_KERNEL
				       : OWNER_IDLE] += length;
			if (!owner[slot])
				continue;
			if (!owner[spare]) {
				record(RECORD_FORK, COMMAND + (pid_t)spare);
				owner[spare] = owner[slot];
			} else if (slot > 1 && random_one_in(&dice, 2)) {
				record(RECORD_EXIT, 0);
				owner[slot] = OWNER_UNKNOWN;
			} else {
				record(RECORD_MAP, 0);
			}
		}
		expect(ns[OWNER_COMMAND], ns[OWNER_KERNEL], ns[OWNER_OTHER], 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(task_that_was_there_before_the_watch_is_seen),
		cmocka_unit_test(time_before_the_first_read_is_left_out),
		cmocka_unit_test(turn_too_short_for_the_clock_is_seen),
		cmocka_unit_test(pid_that_is_used_again_leaves_the_command),
		cmocka_unit_test(process_lasts_until_its_last_thread),
		cmocka_unit_test(set_id_program_stays_in_the_command),
		cmocka_unit_test(reaped_task_is_other_only_if_it_was_there_at_the_start),
		cmocka_unit_test(times_stop_at_a_loss),
		cmocka_unit_test(memory_is_bounded),
		cmocka_unit_test(any_schedule_is_shared_out_exactly),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
