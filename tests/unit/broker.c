/* The list of the broker's clients. An eventfd stands in for a group of perf events. */
#include "broker.h"

#include <sched.h>
#include <sys/eventfd.h>

#include "sys/cpus.h"
#include "sys/files.h"
#include "unit.h"

#define UID 4000000000u

static int start(void **state)
{
	(void)state;
	return broker_start(NULL);
}

static int stop(void **state)
{
	(void)state;
	broker_stop();
	return 0;
}

/* Returns the client's descriptor. The daemon's is closed, as it is after a reply. */
static int grant(pid_t thread)
{
	CLEANUP(closep) int event = eventfd(0, EFD_CLOEXEC);

	broker_note(event, UID, thread);
	return dup(event);
}

static unsigned n_clients(int cpu)
{
	struct wire_clients list;

	broker_list(&list, cpu);
	assert_false(list.incomplete);
	for (unsigned i = 0; i < list.n; i++)
		assert_true(list.client[i].uid == UID && list.client[i].pid == (uint32_t)getpid());
	return list.n;
}

TEST(process_is_listed_once_until_its_last_group_closes)
{
	int first = grant(gettid()), second = grant(gettid());

	assert_int_equal(n_clients(BROKER_ANY_CPU), 1);
	close(first);
	assert_int_equal(n_clients(BROKER_ANY_CPU), 1);
	close(second);
	assert_int_equal(n_clients(BROKER_ANY_CPU), 0);
}

TEST(thread_that_has_gone_is_not_listed)
{
	int event = grant(INT32_MAX);

	assert_int_equal(n_clients(BROKER_ANY_CPU), 0);
	close(event);
}

TEST(refusal_names_those_who_may_run_on_the_cpu)
{
	int event = grant(gettid());
	unsigned cpu = sched_getcpu();
	struct error error;
	char name[64];

	snprintf(name, sizeof(name), "serves pid %d (uid %u)", getpid(), UID);
	assert_int_equal(affinity_pin(0, cpu), 0);
	error_describe(&error, PMC_CAUSE_COUNTERS_BUSY, "busy; stop it");
	error.counters = 5;
	broker_name_clients(&error, cpu + 1);
	assert_string_equal(error.text, "busy; stop it");
	broker_name_clients(&error, cpu);
	assert_contains(error.text, name);
	assert_true(error.cause == PMC_CAUSE_COUNTERS_BUSY && error.counters == 5);

	error_describe(&error, PMC_CAUSE_MSR_TOOL, "busy; stop it");
	broker_name_clients(&error, cpu);
	assert_string_equal(error.text, "busy; stop it");
	close(event);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(process_is_listed_once_until_its_last_group_closes),
		cmocka_unit_test(thread_that_has_gone_is_not_listed),
		cmocka_unit_test(refusal_names_those_who_may_run_on_the_cpu),
	};

	return cmocka_run_group_tests(tests, start, stop);
}
