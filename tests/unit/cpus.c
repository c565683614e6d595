#include <sched.h>

#include "sys/cpus.h"
#include "unit.h"

static struct cpus parse(const char *text)
{
	struct error error;
	struct cpus cpus;

	require(cpus_parse(&cpus, text, &error) == 0, "%s", error.text);
	return cpus;
}

static void assert_list(struct cpus cpus, const char *expected)
{
	char text[64];

	assert_string_equal(cpus_format(&cpus, text, sizeof(text)), expected);
}

TEST(lists_as_typed)
{
	struct cpus a = parse("0-70"), b = parse("63-64,8191");

	assert_list(parse("3"), "3");
	assert_list(parse(" 8 , 0 - 3,2,\t010\r\n"), "0-3,8,10");
	assert_list(parse(" \n"), "");
	assert_list(parse("0-8191"), "0-8191");
	assert_list(cpus_and(&a, &b), "63-64");
	assert_list(cpus_without(&a, &b), "0-62,65-70");
	assert_int_equal(cpus_count(&b), 3);
	assert_int_equal(cpus_next(&b, 65), 8191);
	assert_false(cpus_has(&b, 8192));
}

TEST(refusals)
{
	static const char *const malformed[] = { ",",  "1,", "1,,2", "1 2", "3-1",
						 "-1", "1-", "0x3",  "1;2", "1-2-3" };
	static const char *const absent[] = { "8192", "0-4294967296", "99999999999999999999999" };
	struct cpus cpus = parse("5");
	struct error error;

	FOR_EACH_ROW(text, malformed) {
		assert_int_equal(cpus_parse(&cpus, *text, &error), -EINVAL);
		assert_contains(error.text, "like 3 or 0-3,8");
	}
	FOR_EACH_ROW(text, absent) {
		assert_int_equal(cpus_parse(&cpus, *text, &error), -ENXIO);
		assert_contains(error.text, *text);
	}
	assert_list(cpus, "5");
}

TEST(every_set_reads_back)
{
	static char text[CPUS_TEXT_SIZE];
	struct random random = { 6 };

	/* The first rounds leave out every nth CPU, which makes the longest lists. */
	for (unsigned round = 2; round < 40; round++) {
		struct cpus cpus = { 0 }, again;

		for (unsigned cpu = 0; cpu < MAX_CPUS; cpu++)
			if (round < 6 ? cpu % round != 0 : random_below(&random, 40) < round)
				cpus_add(&cpus, cpu);
		again = parse(cpus_format(&cpus, text, sizeof(text)));
		assert_memory_equal(&again, &cpus, sizeof(cpus));
	}
}

TEST(a_cut_list_shows_no_false_number)
{
	struct cpus cpus = parse("100,200,300-310");
	char text[16];

	assert_string_equal(cpus_format(&cpus, text, 16), "100,200,300-310");
	assert_string_equal(cpus_format(&cpus, text, 15), "100,200,...");
	assert_string_equal(cpus_format(&cpus, text, 11), "100,...");
	assert_string_equal(cpus_format(&cpus, text, 6), "...");
}

TEST(absent_is_told_from_offline)
{
	struct cpus online = parse("0-1,4");
	struct error error;

	assert_int_equal(cpu_explain_missing(2, true, &online, &error), -ENXIO);
	assert_contains(error.text, "CPU 2 is offline; choose one of 0-1,4");
	assert_int_equal(cpu_explain_missing(9, false, &online, &error), -ENXIO);
	assert_contains(error.text, "CPU 9 does not exist; choose one of 0-1,4");
}

TEST(moving_between_cpus)
{
	struct cpus before, now;
	struct error error;

	assert_int_equal(affinity_get(0, &before), 0);
	FOR_EACH_CPU(cpu, &before) {
		assert_int_equal(cpu_move_to(cpu, &error), 0);
		assert_int_equal(sched_getcpu(), cpu);
		assert_int_not_equal(cpu_sibling(cpu), cpu);
	}
	assert_int_equal(affinity_set(0, &before), 0);
	assert_true(cpu_move_to(MAX_CPUS, &error) < 0);
	assert_contains(error.text, "CPU 8192");
	assert_int_equal(affinity_get(0, &now), 0);
	assert_memory_equal(&now, &before, sizeof(now));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lists_as_typed),
		cmocka_unit_test(refusals),
		cmocka_unit_test(every_set_reads_back),
		cmocka_unit_test(a_cut_list_shows_no_false_number),
		cmocka_unit_test(absent_is_told_from_offline),
		cmocka_unit_test(moving_between_cpus),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
