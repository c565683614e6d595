/* Opening, sharing and losing a session. */
#include <pthread.h>
#include <sys/wait.h>

#include "library.h"

static int open_fails(const char *events, const struct pmc_options *options)
{
	struct pmc_session *session = NULL;
	int r = pmc_open(&session, events, options);

	assert_null(session);
	assert_true(*pmc_error() && !strchr(pmc_error(), '\n'));
	return r;
}

TEST(bad_input_is_refused_and_changes_nothing)
{
	struct pmc_options options = defaults;

	rig_setup("skylake", "");
	assert_int_equal(open_fails(NULL, &options), -EINVAL);
	assert_int_equal(open_fails("", &options), -EINVAL);
	assert_int_equal(open_fails("0xd1:0x100", &options), -EINVAL);
	assert_int_equal(open_fails("cylces", &options), -ENOENT);
	assert_int_equal(open_fails("0xc4:1,0xc4:2,0xc4:4,0xc4:8,0xc5:1", &options), -ENOSPC);
	options.flags |= PMC_OPEN_KERNEL;
	assert_int_equal(open_fails("cycles", &options), -EACCES);
	options.flags = BIT(31);
	assert_int_equal(open_fails("cycles", &options), -EINVAL);
	options.flags = 0;
	assert_int_equal(open_fails("cycles", &options), -EINVAL);
	options = defaults;
	options.scope = PMC_SCOPE_THREAD;
	assert_int_equal(open_fails("cycles", &options), -EINVAL);
	options = defaults;
	options.cpu = SIM_DEFAULT_CPUS;
	assert_int_equal(open_fails("cycles", &options), -ENXIO);
	options = defaults;
	options.route = PMC_ROUTE_AUTO;
	setenv("PMC_ROUTE", "rdpmc", true);
	assert_int_equal(open_fails("cycles", &options), -EINVAL);
	assert_int_equal(sim->n_writes, 0);
	rig_stop();
	assert_int_equal(open_fails("cycles", &defaults), -ENODEV);
}

TEST(structs_of_a_later_release_work_while_their_news_is_unused)
{
	struct {
		struct pmc_options known;
		uint64_t later;
	} options = { defaults, 1 };
	struct {
		struct pmc_session_info known;
		uint64_t later;
	} info = { { sizeof(info) }, 1 };
	struct pmc_session *session;

	rig_setup("skylake", "");
	options.known.size = 4;
	assert_int_equal(open_fails("cycles", &options.known), -EINVAL);
	options.known.size = sizeof(options);
	assert_int_equal(open_fails("cycles", &options.known), -EINVAL);
	options.later = 0;
	assert_int_equal(pmc_open(&session, "cycles", &options.known), 0);
	assert_int_equal(pmc_describe(session, &info.known), 0);
	assert_true(info.known.size == sizeof(info) && info.known.n_events == 1 && info.later == 0);
	info.known.size = 0;
	assert_int_equal(pmc_describe(session, &info.known), -EINVAL);
	pmc_close(session);
}

TEST(own_sessions_attach_and_others_are_told_who_holds_the_cpu)
{
	struct pmc_session_info info = { sizeof(info) };
	struct pmc_session *first, *second;
	struct pmc_options any_route = defaults;
	struct pmc_region running;

	rig_setup("skylake", "");
	first = open_on(CPU, "branch-misses,branches");
	run_rounds(CPU, 50);
	second = open_on(CPU, "branches,instructions");
	assert_true(pmc_describe(second, &info) == 0 && info.flags & PMC_SESSION_ATTACHED);
	assert_int_equal(open_fails("l2-misses", &defaults), -EBUSY);
	assert_int_equal(pmc_close(first), 0);
	run_rounds(CPU, 3);
	assert_verdict(pmc_read(second, &running), 0);
	assert_int_equal(running.count[0], count_in_rounds(CPU, "branches", 3));

	sim->unnamed_uid = BOB;
	any_route.route = PMC_ROUTE_AUTO;
	assert_int_equal(open_fails("branches", &any_route), -EBUSY);
	assert_contains(pmc_error(), "uid 61001");
	assert_int_equal(pmc_close(second), 0);
	assert_restored();
}

TEST(cpu_that_the_daemon_cannot_run_on)
{
	struct pmc_session *session;
	struct pmc_region running;

	rig_setup("zen4", "");
	sim->cpus[CPU].barred = true;
	session = open_on(CPU, "branches,cycles");
	run_rounds(CPU, 3);
	assert_verdict(pmc_read(session, &running), 0);
	assert_int_equal(running.count[1], count_in_rounds(CPU, "cycles", 3));
	assert_int_equal(pmc_close(session), 0);
}

TEST(reload_keeps_leases_even_if_the_file_is_bad)
{
	struct pmc_session *session;
	struct pmc_region region;

	rig_setup("skylake", "");
	session = open_on(CPU, "branches");
	pmc_begin(session, &region);
	run_rounds(CPU, 4);
	rig_reload("cpus = 3");
	rig_reload("cpus = every");
	assert_true(rig_logged("the old configuration stays"));
	assert_verdict(pmc_end(session, &region), 0);
	assert_int_equal(region.count[0], count_in_rounds(CPU, "branches", 4));
	assert_int_equal(pmc_close(session), 0);
	assert_int_equal(open_fails("branches", &defaults), -EACCES);
}

static void expire(void)
{
	WAIT_UNTIL(rig_logged("it expired"));
}

static void release(void)
{
	CLEANUP(closep) int root = connect_as(ROOT);

	assert_int_equal(ask(root, WIRE_RELEASE, 0, CPU), 0);
}

static void overwrite(void)
{
	sim->cpus[CPU].registers.select[0] ^= BIT(8);
}

static void restart(void)
{
	rig_kill();
	rig_start();
}

TEST(each_end_of_a_lease_spoils_the_region)
{
	static const struct {
		void (*disturb)(void);
		unsigned verdict;
	} rows[] = {
		{ expire, PMC_SPOILED_LEASE },    { release, PMC_SPOILED_LEASE },
		{ overwrite, PMC_SPOILED_LEASE }, { rig_stop, PMC_SPOILED_LEASE },
		{ restart, PMC_SPOILED_DAEMON },
	};

	FOR_EACH_ROW(row, rows) {
		struct pmc_session *session;
		struct pmc_region region;

		rig_setup("skylake", row->disturb == expire ? "max_session_time = 2s" : "");
		session = open_on(CPU, "branches");
		pmc_begin(session, &region);
		row->disturb();
		assert_verdict(pmc_end(session, &region), row->verdict);
		assert_true(region.valid == 0 && region.count[0] == 0);
		pmc_begin(session, &region);
		assert_verdict(pmc_end(session, &region), row->verdict);
		assert_verdict(pmc_read(session, &region), row->verdict);
		assert_int_equal(pmc_overhead(session, &region), -EAGAIN);
		assert_int_equal(pmc_verify(session), -ESTALE);
		assert_int_equal(pmc_close(session), -ESTALE);
	}
}

static void *misuse(void *session)
{
	struct pmc_region region;

	pmc_begin(session, &region);
	return pmc_end(session, &region) == PMC_SPOILED_THREAD && pmc_verify(session) == -EPERM &&
			       pmc_read(session, &region) == PMC_SPOILED_THREAD
		       ? session
		       : NULL;
}

TEST(session_is_no_use_to_another_thread_or_a_child)
{
	struct pmc_session *session;
	pthread_t thread;
	void *result;
	int status;
	pid_t child;

	rig_setup("skylake", "");
	session = open_on(CPU, "branches");
	assert_int_equal(pthread_create(&thread, NULL, misuse, session), 0);
	assert_true(pthread_join(thread, &result) == 0 && result);
	child = fork();
	if (child == 0)
		_exit(!misuse(session) || pmc_close(session) != 0);
	assert_true(waitpid(child, &status, 0) == child && status == 0);
	assert_int_equal(pmc_close(session), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(bad_input_is_refused_and_changes_nothing),
		RIG_TEST(structs_of_a_later_release_work_while_their_news_is_unused),
		RIG_TEST(own_sessions_attach_and_others_are_told_who_holds_the_cpu),
		RIG_TEST(cpu_that_the_daemon_cannot_run_on),
		RIG_TEST(reload_keeps_leases_even_if_the_file_is_bad),
		RIG_TEST(each_end_of_a_lease_spoils_the_region),
		RIG_TEST(session_is_no_use_to_another_thread_or_a_child),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
