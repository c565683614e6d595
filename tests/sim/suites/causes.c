/*
 * Provokes the causes that the simulator can, and checks each one's name and remedy. For a state of
 * the machine, `pmcctl doctor` must name the cause too. tests/cli/causes sees that none is left
 * out.
 */
#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "library.h"
#include "pmu/metric.h"

/* doctor asks only about CPUs that the real machine has too. */
#define DOCTORS_CPU 0

static struct pmc_options options;

static void start(const char *config)
{
	rig_setup("sapphirerapids", config);
	options = defaults;
	options.cpu = DOCTORS_CPU;
}

static int try_open(const char *events)
{
	struct pmc_session *session;
	int r = pmc_open(&session, events, &options);

	if (r == 0)
		pmc_close(session);
	return r;
}

static void provokes(const char *name, int64_t result, int code)
{
	enum pmc_cause cause = pmc_error_cause();

	require(result == code && strcmp(pmc_cause_name(cause), name) == 0,
		"expected %s (%d), got %s (%d): %s", name, code, pmc_cause_name(cause), (int)result,
		pmc_error());
	assert_true(strlen(pmc_cause_remedy(cause)) > 0);
}

/* What jq's @filter makes of doctor's findings that block the msr route. */
static const char *ask_doctor(const char *filter)
{
	static char answer[4096];
	char command[PATH_MAX + 256];
	FILE *output;

	snprintf(command, sizeof(command),
		 "'" PMCCTL "' doctor --json --cpu %d | "
		 "jq -r '.findings[] | select(.blocks | index(\"msr\")) | %s'",
		 DOCTORS_CPU, filter);
	output = popen(command, "re");
	require(output, "cannot run %s", command);
	answer[fread(answer, 1, sizeof(answer) - 1, output)] = '\0';
	assert_int_equal(pclose(output), 0);
	return answer;
}

/* An open fails with the cause, and doctor's finding @id has it and a @remedy. */
static void provokes_finding(const char *name, int code, const char *id, const char *remedy)
{
	char filter[128];

	provokes(name, try_open("branches"), code);
	snprintf(filter, sizeof(filter), "select(.id == \"%s\" and .cause == \"%s\").remedy", id,
		 name);
	assert_contains(ask_doctor(filter), remedy);
}

TEST(bad_input)
{
	start("");
	provokes("bad-argument", try_open(NULL), -EINVAL);
	provokes("bad-event", try_open("0xd1:0x100"), -EINVAL);
	provokes("bad-event", try_open("0xd1:loudly"), -EINVAL);
	provokes("unknown-name", try_open("cylces"), -ENOENT);
	provokes("no-such-event", try_open("cpu_atom/event=0xc4/"), -ENOENT);
	provokes("too-many-events", try_open("0xd1:1,0xd1:2,0xd1:4,0xd1:8,0xd1:0x10"), -ENOSPC);
	options.cpu = SIM_DEFAULT_CPUS;
	provokes("no-such-cpu", try_open("branches"), -ENXIO);
}

/* For a cause that pmcctl gives as a note or a metric's reason, or mends by itself. */
static void provokes_inside(const char *name, int result, const struct error *error)
{
	assert_true(result < 0);
	assert_string_equal(pmc_cause_name(error->cause), name);
	assert_true(strlen(error_remedy(error)) > 0);
}

TEST(catalogs_and_metrics)
{
	CLEANUP(pmu_metric_free) struct pmu_metric metric = { 0 };
	const struct pmu_core core = core_of("skylake");
	const struct pmu_metric_scope scope = { 0 };
	static const uint64_t junk[64];
	struct pmu_catalog catalog;
	struct error error;
	double value;

	provokes_inside("bad-catalog",
			pmu_catalog_open(&catalog, junk, sizeof(junk), &core, &error), &error);
	provokes_inside("bad-metric", pmu_metric_compile(&metric, "m", "1 +", &scope, &error),
			&error);
	assert_int_equal(pmu_metric_compile(&metric, "m", "1 / cycles", &scope, &error), 0);
	provokes_inside("no-value",
			pmu_metric_evaluate(&metric, &(double){ 0 }, NULL, &value, &error), &error);
}

TEST(policy)
{
	start("routes = broker");
	provokes_finding("route-not-offered", -ENODEV, "policy", "'routes'");
	start("cpus = 3");
	provokes_finding("policy", -EACCES, "policy", "choose one of 3");
	start("");
	sim->cpus[DOCTORS_CPU].outside_cpuset = true;
	provokes("cpuset", try_open("branches"), -EACCES);
	start("pause_watchdog = no");
	provokes("watchdog", try_open("branches"), -EACCES);
	assert_contains(ask_doctor("select(.cause == \"watchdog\") | .remedy"), "watchdog");
}

TEST(limits)
{
	struct pmc_session *session;
	struct rlimit limit;
	int r;

	start("max_leases_per_user = 1");
	session = open_on(1, "branches");
	provokes_finding("user-limit", -EDQUOT, "policy", "max_leases_per_user");
	pmc_close(session);

	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max });
	r = try_open("branches");
	setrlimit(RLIMIT_NOFILE, &limit);
	provokes("no-descriptors", r, -EDQUOT);
}

TEST(machine_states)
{
	start("");
	sim->locked_down = true;
	provokes_finding("lockdown", -ENODEV, "lockdown", "broker route");
	start("");
	sim_set_online(DOCTORS_CPU, false);
	provokes_finding("cpu-offline", -ENXIO, "policy", "choose");
	start("");
	sim->cpus[DOCTORS_CPU].drops_writes = true;
	provokes("dead-counters", try_open("branches"), -ENODEV);
	start("");
	sim->cpus[DOCTORS_CPU].scrub_stalls = true;
	provokes("cpu-hogged", try_open("branches"), -EBUSY);
}

TEST(other_users)
{
	struct pmc_session *session;

	start("");
	sim->cpus[DOCTORS_CPU].registers.select[2] = EVTSEL(0xc4, 0) | EVTSEL_USR | EVTSEL_EN;
	provokes_finding("msr-tool", -EBUSY, "other-users", "wrmsr -p 0 0x");
	sim->cpus[DOCTORS_CPU].registers.select[2] |= EVTSEL_INT;
	provokes_finding("counters-busy", -EBUSY, "other-users", "stop it");
	sim->cpus[DOCTORS_CPU].registers.select[2] = 0;

	sim->watchdog_on = false;
	sim_restart_watchdog(DOCTORS_CPU);
	sim->cpus[DOCTORS_CPU].registers.fixed_control = 0x330;
	provokes_finding("firmware", -ENODEV, "other-users", "broker route");
	sim->cpus[DOCTORS_CPU].registers.fixed_control = 0;

	session = open_on(DOCTORS_CPU, "branch-misses");
	sim->unnamed_uid = BOB;
	provokes_finding("leased", -EBUSY, "leases", "choose another CPU");
	pmc_close(session);
}

TEST(cpu_that_is_not_yet_restored)
{
	static const char later_record[] = "pmcd-undo 2 #9f51958c\n";

	start("");
	rig_stop();
	rig_write_file("undo-simulated/cpu0", later_record, strlen(later_record));
	rig_start();
	provokes_finding("not-ready", -EBUSY, "other-users", "journalctl");
}

/* Fails each of the daemon's operations in turn, up to the first of this name. */
static int open_with_fault_in(const char *operation)
{
	for (uint64_t at = 0; at < 100; at++) {
		int r;

		start("");
		sim->fault_at = sim->n_operations + at;
		sim->fault = SIM_FAULT_ONCE;
		r = try_open("branches");
		/* A connection that cannot be allocated is dropped with no answer. */
		if (r < 0 && r != -ENODEV && strcmp(sim->faulted, operation) == 0)
			return r;
	}
	return 0;
}

TEST(faults_in_the_daemon)
{
	provokes("no-memory", open_with_fault_in("allocate"), -ENOMEM);
	provokes("unexpected", open_with_fault_in("read msr"), -EIO);
}

TEST(sessions_that_go_wrong)
{
	struct pmc_breakdown slots = { sizeof(slots) };
	CLEANUP(closep) int root = -1;
	struct pmc_session *session;
	struct pmc_region region;

	start("");
	session = open_on(CPU, "branches");
	run_rounds(CPU, 1000);
	pmc_read(session, &region);
	provokes("no-breakdown", pmc_topdown(session, &region, &slots), -ENODATA);
	sim->cpus[CPU].registers.counter[0] = 0;
	provokes("counter-written", pmc_verify(session), -ESTALE);
	root = connect_as(ROOT);
	assert_int_equal(ask(root, WIRE_RELEASE, 0, CPU), 0);
	provokes("lease-ended", pmc_verify(session), -ESTALE);
	provokes("no-clean-region", pmc_overhead(session, &region), -EAGAIN);
	pmc_close(session);

	session = open_on(CPU, "topdown2");
	run_rounds(CPU, 1000000);
	pmc_begin(session, &region);
	run_rounds(CPU, 10);
	pmc_end(session, &region);
	provokes("invalid-breakdown", pmc_topdown(session, &region, &slots), -ERANGE);
	pmc_close(session);
}

static void *open_elsewhere(void *unused)
{
	(void)unused;
	return open_on(CPU, "branches");
}

TEST(session_of_another_thread)
{
	pthread_t thread;
	void *session;

	start("");
	assert_int_equal(pthread_create(&thread, NULL, open_elsewhere, NULL), 0);
	pthread_join(thread, &session);
	provokes("wrong-thread", pmc_verify(session), -EPERM);
	pmc_close(session);
}

TEST(daemon_that_is_not_there)
{
	start("");
	options.timeout_ms = 20;
	rig_freeze();
	provokes("daemon-silent", try_open("branches"), -ENODEV);
	rig_stop();
	provokes_finding("no-daemon", -ENODEV, "daemon", "PMC_SOCKET");
}

/* A thread that stands between the clients and the simulator, and changes its replies. */
static struct {
	int listener;
	pthread_t thread;
	size_t (*change)(struct wire_reply *reply, size_t size);
} relay;

static ssize_t receive(int socket, void *buffer, size_t size, struct wire_fds *fds)
{
	poll(&(struct pollfd){ socket, POLLIN, 0 }, 1, PATIENCE_MS);
	return wire_receive(socket, buffer, size, fds);
}

static void *run_relay(void *unused)
{
	for (int client; (client = accept4(relay.listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
		CLEANUP(closep) int upstream = connect_as(ALICE);
		struct wire_request request;
		struct wire_reply answer;
		struct wire_fds fds;
		ssize_t size;

		while ((size = receive(client, &request, sizeof(request), NULL)) > 0) {
			wire_send(upstream, &request, size, NULL);
			size = receive(upstream, &answer, sizeof(answer), &fds);
			size = (ssize_t)relay.change(&answer, size);
			if (size > 0)
				wire_send(client, &answer, size, &fds);
			wire_fds_close(&fds);
			if (size == 0)
				break;
		}
		close(client);
	}
	return unused;
}

static void start_relay(void)
{
	struct sockaddr_un address = { AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", rig_path("relay"));
	setenv("PMC_SOCKET", address.sun_path, true);
	relay.listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	assert_int_equal(bind(relay.listener, (struct sockaddr *)&address, sizeof(address)), 0);
	assert_int_equal(listen(relay.listener, 1), 0);
	assert_int_equal(pthread_create(&relay.thread, NULL, run_relay, NULL), 0);
}

static void stop_relay(void)
{
	shutdown(relay.listener, SHUT_RDWR);
	pthread_join(relay.thread, NULL);
	close(relay.listener);
}

static size_t hang_up(struct wire_reply *answer, size_t size)
{
	(void)answer, (void)size;
	return 0;
}

static size_t garble(struct wire_reply *answer, size_t size)
{
	answer->header.magic++;
	return size;
}

static size_t know_nothing(struct wire_reply *answer, size_t size)
{
	(void)size;
	*answer = (struct wire_reply){ answer->header, .error = "never heard of it" };
	answer->header.status = -EPROTONOSUPPORT;
	return wire_reply_size(&answer->header);
}

TEST(daemon_that_is_no_use)
{
	start("");
	start_relay();
	relay.change = hang_up;
	provokes_finding("daemon-gone", -ENODEV, "daemon", "new session");
	relay.change = garble;
	provokes_finding("bad-reply", -ENODEV, "daemon", "restart pmcd");
	relay.change = know_nothing;
	provokes_finding("old-daemon", -ENODEV, "daemon", "upgrade");
	stop_relay();
}

static size_t drop_cause(struct wire_reply *answer, size_t size)
{
	size_t length = answer->header.status ? strlen(answer->error) : WIRE_ERROR_SIZE;

	memset(answer->error + length, 0, WIRE_ERROR_SIZE - length);
	return size;
}

TEST(daemon_of_the_first_release_is_quoted)
{
	start("");
	start_relay();
	relay.change = drop_cause;
	sim->cpus[DOCTORS_CPU].registers.select[2] = EVTSEL(0xc4, 0) | EVTSEL_USR | EVTSEL_EN;
	provokes_finding("unknown", -EBUSY, "other-users", "too old");
	assert_contains(ask_doctor(".detail"), pmc_error());
	stop_relay();
}

static size_t reword(struct wire_reply *answer, size_t size)
{
	if (answer->header.status) {
		snprintf(answer->refusal.text, sizeof(answer->refusal.text), "no");
		answer->refusal.remedy_at = 0;
	}
	return size;
}

TEST(doctor_does_not_go_by_the_words)
{
	start("");
	start_relay();
	relay.change = reword;
	sim->cpus[DOCTORS_CPU].registers.select[2] = EVTSEL(0xc4, 0) | EVTSEL_USR | EVTSEL_EN;
	provokes_finding("msr-tool", -EBUSY, "other-users", "wrmsr -p 0 0x");
	sim->locked_down = true;
	provokes_finding("lockdown", -ENODEV, "lockdown", "broker route");
	stop_relay();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(bad_input),
		cmocka_unit_test(catalogs_and_metrics),
		RIG_TEST(policy),
		RIG_TEST(limits),
		RIG_TEST(machine_states),
		RIG_TEST(other_users),
		RIG_TEST(cpu_that_is_not_yet_restored),
		RIG_TEST(faults_in_the_daemon),
		RIG_TEST(sessions_that_go_wrong),
		RIG_TEST(session_of_another_thread),
		RIG_TEST(daemon_that_is_not_there),
		RIG_TEST(daemon_that_is_no_use),
		RIG_TEST(daemon_of_the_first_release_is_quoted),
		RIG_TEST(doctor_does_not_go_by_the_words),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
