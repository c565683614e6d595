#include "config.h"

#include <sys/mman.h>

#include "base/text.h"
#include "sys/files.h"
#include "unit.h"

static struct config parsed(const char *text)
{
	struct config config;
	struct error error;

	require(config_parse(&config, "conf", text, strlen(text), &error) == 0, "%s", error.text);
	return config;
}

static void assert_same(const struct config *a, const struct config *b)
{
	assert_memory_equal(a, b, sizeof(*a));
}

TEST(first_releases_file_keeps_its_meaning)
{
	struct config config;
	struct error error;
	char cpus[32];

	require(config_load(&config, SAMPLES "/1/pmcd.conf", &error) == 0, "%s", error.text);
	assert_true(config.routes == ROUTE_MSR && config.cpu_offer == OFFER_LIST);
	assert_string_equal(cpus_format(&config.cpus, cpus, sizeof(cpus)), "2-7,9");
	assert_true(config.kernel_mode == AUDIENCE_ALL && config.sibling_thread == AUDIENCE_NONE);
	assert_true(config.lease_time == 600 && config.max_lease_time == UINT32_MAX &&
		    config.max_session_time == 7200);
	assert_true(config.max_leases_per_user == 4 && config.max_connections_per_user == 16 &&
		    config.max_opens_per_second == 100);
	assert_true(!config.pause_watchdog && config.rdpmc_for_all);
}

/* It shows each key commented out, at its default. */
TEST(installed_file_states_the_defaults)
{
	struct config defaults = parsed(""), config;
	CLEANUP(freep) char *text = NULL;
	unsigned n_keys = 0;
	size_t size;

	assert_int_equal(file_load(INSTALLED_CONFIG, CONFIG_MAX_BYTES, &text, &size, NULL), 0);
	for (char *at = text; (at = strstr(at, "\n#")); at++) {
		if (at[2] >= 'a' && at[2] <= 'z') {
			at[1] = ' ';
			n_keys++;
		}
	}
	config = parsed(text);
	assert_same(&config, &defaults);
	assert_true(n_keys >= 12);
}

TEST(ways_of_writing_the_same_file)
{
	static const char *const texts[] = {
		"routes = msr\r\ncpus = 2-3\r\nlease_time = 2h\r\n",
		"\xef\xbb\xbfroutes = msr\ncpus = 2-3\nlease_time = 2h",
		"\xef\xbb\xbf# \xc3\xa9\r\n[PMCD]\r\nroutes=msr\r\ncpus=2,3\r\nlease_time=7200",
		"ROUTES = MSR\nCpus = 2-3\nLease-Time = 2 Hours\n",
		"  routes\t=\tmsr  \n\n\t cpus =  2 , 3 \n   lease_time: 120 min\t\n",
		"routes = msr # not broker\ncpus = 2-3;two\n; note\nlease_time = 2h#\n",
	};
	struct config expected = parsed("routes = msr\ncpus = 2-3\nlease_time = 2h\n");

	assert_true(expected.routes == ROUTE_MSR && expected.lease_time == 7200);
	FOR_EACH_ROW(text, texts) {
		struct config config = parsed(*text);

		assert_same(&config, &expected);
	}
}

TEST(long_list_of_cpus_is_read_whole)
{
	char text[8192] = "cpus = 0";
	struct config config;

	for (unsigned cpu = 2; cpu < 2048; cpu += 2)
		text_append(text, sizeof(text), ",%u", cpu);
	text_append(text, sizeof(text), "\nrdpmc = machine\n");
	config = parsed(text);
	assert_int_equal(cpus_count(&config.cpus), 1024);
	assert_true(cpus_has(&config.cpus, 2046) && config.rdpmc_for_all);
}

TEST(errors_name_the_file_the_line_and_the_remedy)
{
	static const struct {
		const char *text, *message;
	} rows[] = {
		{ "\r\n# one\r\nrotes = msr",
		  "conf:3: unknown key 'rotes'; the nearest is 'routes'" },
		{ "routes = msr, perf", "conf:1: routes cannot be 'msr, perf'; use msr, broker" },
		{ "routes =", "conf:1: routes cannot be ''" },
		{ "cpus = 3-1", "conf:1: cpus cannot be '3-1'" },
		{ "cpus = 9000", "conf:1: cpus cannot be '9000'" },
		{ "lease_time = 1.5h", "conf:1: lease_time cannot be '1.5h'; use a time" },
		{ "lease_time = 0", "conf:1: lease_time cannot be '0'" },
		{ "max_opens_per_second = 0", "conf:1: max_opens_per_second cannot be '0'" },
		{ "max_leases_per_user = 1,000", "conf:1: max_leases_per_user cannot be '1,000'" },
		{ "rdpmc = \033[2J", "conf:1: rdpmc cannot be '\\x1b[2J'" },
		{ "cpus = 1\n\ncpus = 2", "conf:3: 'cpus' is already set on line 1" },
		{ "cpus = 1\n  2\nrotes = msr", "conf:2: expected 'key = value'" },
		{ "[pmcd\ncpus = 1", "conf:1: expected 'key = value'" },
		{ "[pmcd] cpus = 1", "conf:1: nothing may follow" },
		{ "[Service]\ncpus = 1", "conf:2: unknown section [Service]" },
		{ "# old\rcpus = 1\r", "conf:1: lines end in a bare CR" },
	};
	const struct config before = parsed("rdpmc = machine");
	struct config config = before;
	struct error error;

	FOR_EACH_ROW(row, rows) {
		assert_int_equal(
			config_parse(&config, "conf", row->text, strlen(row->text), &error),
			-EINVAL);
		assert_contains(error.text, row->message);
		assert_same(&config, &before);
	}
	assert_int_equal(config_parse(&config, "conf", "\xff\xfe#\0\n\0", 6, &error), -EINVAL);
	assert_contains(error.text, "UTF-16");
}

TEST(size_limits)
{
	CLEANUP(closep) int fd = memfd_create("conf", MFD_CLOEXEC);
	static char text[CONFIG_MAX_BYTES + 1];
	struct config config;
	struct error error;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	memset(text, '#', CONFIG_MAX_BYTES);
	assert_int_equal(write(fd, text, CONFIG_MAX_BYTES), CONFIG_MAX_BYTES);
	assert_int_equal(config_load(&config, path, &error), 0);
	assert_int_equal(write(fd, "\n", 1), 1);
	assert_int_equal(config_load(&config, path, &error), -EINVAL);
	assert_contains(error.text, "larger than the limit of 64 KiB");

	memset(text, 'x', CONFIG_MAX_BYTES);
	assert_int_equal(config_parse(&config, "conf", text, CONFIG_MAX_BYTES, &error), -EINVAL);
	assert_contains(error.text, "conf:1: the line is longer");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(first_releases_file_keeps_its_meaning),
		cmocka_unit_test(installed_file_states_the_defaults),
		cmocka_unit_test(ways_of_writing_the_same_file),
		cmocka_unit_test(long_list_of_cpus_is_read_whole),
		cmocka_unit_test(errors_name_the_file_the_line_and_the_remedy),
		cmocka_unit_test(size_limits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
