#include "base/text.h"
#include "unit.h"

TEST(numbers)
{
	static const char *const refused[] = {
		"",
		"0x",
		"-1",
		"+1",
		" 1",
		"1 ",
		"1.5",
		"0x0x1",
		"1g",
		"0x10000000000000000",
		"18446744073709551616",
	};
	uint64_t value = 0;

	assert_true(text_to_number("010", &value) && value == 10);
	assert_true(text_to_number("0XfF", &value) && value == 255);
	assert_true(text_to_number("18446744073709551615", &value) && value == UINT64_MAX);
	assert_true(text_to_hex("10", &value) && value == 16);
	assert_false(text_to_number("ff", &value));
	FOR_EACH_ROW(text, refused) {
		assert_false(text_to_number(*text, &value));
		assert_false(text_to_hex(*text, &value));
		assert_int_equal(value, 16);
	}
}

TEST(durations)
{
	static const struct {
		const char *text;
		uint32_t seconds; /* 0: refused */
	} rows[] = {
		{ "90", 90 },
		{ "90s", 90 },
		{ "5 MIN", 300 },
		{ "2h", 7200 },
		{ "1 day", 86400 },
		{ "Forever", UINT32_MAX },
		{ "49710d", 4294944000 },
		{ "49711d" },
		{ "4294967295" },
		{ "99999999999999999999" },
		{ "0" },
		{ "" },
		{ "h" },
		{ "-5" },
		{ "1.5h" },
		{ "5ms" },
		{ "1h30m" },
	};

	FOR_EACH_ROW(row, rows) {
		uint32_t seconds = 0;

		assert_int_equal(text_to_seconds(row->text, &seconds), row->seconds > 0);
		assert_int_equal(seconds, row->seconds);
	}
}

TEST(counts_and_ranges)
{
	char text[TEXT_COUNT_SIZE], ranges[16] = "";

	assert_string_equal(text_from_count(0, text), "0");
	assert_string_equal(text_from_count(999, text), "999");
	assert_string_equal(text_from_count(100000, text), "100,000");
	assert_string_equal(text_from_count(UINT64_MAX, text), "18,446,744,073,709,551,615");
	text_append_ranges(ranges, sizeof(ranges), 0xc00000000000002f, '+');
	assert_string_equal(ranges, "0-3+5+62-63");
	text_append(ranges, sizeof(ranges), "%s", " and more");
	assert_string_equal(ranges, "0-3+5+62-63 and");
}

TEST(trimming_and_escaping)
{
	char padded[] = " \t a b\r\n", blank[] = " \n", text[16];

	assert_string_equal(text_trim(padded), "a b");
	assert_string_equal(text_trim(blank), "");
	text_escape(text, sizeof(text), "a\n\x7f\xff");
	assert_string_equal(text, "a\\x0a\\x7f\\xff");
	text_escape(text, 6, "ab\x1b");
	assert_string_equal(text, "ab");
}

TEST(distances)
{
	assert_int_equal(text_distance("kitten", "sitting"), 3);
	assert_int_equal(text_distance("", "abc"), 3);
	assert_int_equal(text_distance("A_B.C:D", "a-b-c-d"), 0);
}

TEST(errors_are_one_safe_line)
{
	struct error error;

	assert_int_equal(error_set(&error, PMC_CAUSE_LEASED, "%s", "a\nb"), -EBUSY);
	error_prefix(&error, "first: ");
	assert_string_equal(error.text, "first: a\\x0ab");
	error_describe(&error, PMC_CAUSE_LEASED, "%5000d; wait", 1);
	assert_int_equal(strlen(error.text), ERROR_TEXT_SIZE - 1);
	assert_string_equal(error_remedy(&error), cause_row(PMC_CAUSE_LEASED)->remedy);
	assert_int_equal(error_set(NULL, PMC_CAUSE_UNEXPECTED, "unheard"), -EIO);
}

TEST(an_error_keeps_its_cause_and_remedy_whatever_the_arguments_hold)
{
	struct error error;

	error_describe(&error, PMC_CAUSE_BAD_FILE, "cannot read %s; mend %s", "a; \n", "it; now");
	error_prefix(&error, "%s: ", "b; c");
	assert_int_equal(error.cause, PMC_CAUSE_BAD_FILE);
	assert_string_equal(error_remedy(&error), "mend it; now");
	assert_int_equal(error_problem_length(&error), strlen("b; c: cannot read a; \\x0a"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers),
		cmocka_unit_test(durations),
		cmocka_unit_test(counts_and_ranges),
		cmocka_unit_test(trimming_and_escaping),
		cmocka_unit_test(distances),
		cmocka_unit_test(errors_are_one_safe_line),
		cmocka_unit_test(an_error_keeps_its_cause_and_remedy_whatever_the_arguments_hold),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
