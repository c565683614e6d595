/* Machines that need a boot of their own. Each suite picks its trials by title. */
#include <signal.h>
#include <sys/inotify.h>

#include "sys/cpus.h"
#include "trial.h"

static void check_broker_is_exact(void)
{
	struct pmc_session *session = open_with("instructions", (struct pmc_options){ 0 });

	CHECK_EQUAL(describe(session).route, PMC_ROUTE_BROKER);
	CHECK_EQUAL(describe(session).flags, 0);
	CHECK_EXACT(session);
	move_to(here.cpu);
	CHECK_EXACT(session);
	CHECK_EQUAL(pmc_close(session), 0);
}

static void broker_counts_pinned_or_not(void)
{
	check_broker_is_exact();
	CHECK_EQUAL(pinned_cpu(), here.cpu);
	check_broker_is_exact();
	CHECK(pmc_cycles() >= 0);
}

static void lockdown_is_named(void)
{
	struct pmc_session *session;

	CHECK_FAILS(try_open(&session, "instructions"), -ENODEV, "kernel lockdown");
}

static int opens = -1;

static int64_t watch_msr_devices(int64_t unused)
{
	struct cpus online;
	char path[32];

	(void)unused;
	opens = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (cpus_online(&online) < 0)
		return -1;
	FOR_EACH_CPU(cpu, &online) {
		snprintf(path, sizeof(path), "/dev/cpu/%u/msr", cpu);
		if (inotify_add_watch(opens, path, IN_OPEN) < 0)
			return -1;
	}
	return 0;
}

static int64_t msr_device_was_opened(int64_t unused)
{
	char events[4096];

	(void)unused;
	return read(opens, events, sizeof(events)) > 0;
}

static void no_msr_device_is_opened(void)
{
	struct pmc_session *session;

	CHECK_EQUAL(root_call(watch_msr_devices, 0), 0);
	CHECK_EQUAL(root_shell("systemctl restart " PMCD_UNIT), 0);
	CHECK(try_open(&session, "instructions") < 0 && strstr(pmc_error(), "routes"));
	broker_counts_pinned_or_not();
	CHECK_EQUAL(root_shell("systemctl restart " PMCD_UNIT), 0);
	CHECK(!root_call(msr_device_was_opened, 0));
	root_read_msr(MSR_PERFEVTSEL(0));
	CHECK(root_call(msr_device_was_opened, 0));
}

static void no_pmu_is_named(void)
{
	struct pmc_session *session;

	CHECK_FAILS(try_open(&session, "instructions?"), -ENODEV, "this machine has no PMU");
	if (here.route == PMC_ROUTE_AUTO)
		CHECK(strstr(pmc_error(), "msr, perf, broker: this machine has no PMU"));
	CHECK_EQUAL(pinned_cpu(), -1);
}

static void no_clock_passes_for_cycles(void)
{
	CHECK_FAILS(pmc_cycles(), -ENODEV, "no PMU");
	CHECK_FAILS(pmc_cycles(), -ENODEV, "no PMU");
}

static bool sibling_is_doubted(struct pmc_session *session)
{
	struct pmc_breakdown breakdown = { .size = sizeof(breakdown) };
	struct pmc_region region = least_of(session, work_plain, 2000);

	CHECK_EQUAL(pmc_topdown(session, &region, &breakdown), 0);
	return breakdown.flags & PMC_BREAKDOWN_SMT;
}

static void a_busy_sibling_is_told(void)
{
	struct pmc_session *session = open_here("topdown");
	pid_t neighbour;

	AWAIT(!sibling_is_doubted(session));
	neighbour = fork();
	if (neighbour == 0) {
		move_to(cpu_sibling(here.cpu));
		for (;;)
			work_plain(1000);
	}
	AWAIT(sibling_is_doubted(session));
	kill(neighbour, SIGKILL);
	AWAIT(!sibling_is_doubted(session));
}

static const struct trial trials[] = {
	{ "SMT: a breakdown tells of a busy sibling", a_busy_sibling_is_told, ON_MSR },
	{ "lockdown: the broker counts exactly, pinned or not", broker_counts_pinned_or_not,
	  EACH_CORE },
	{ "lockdown: the msr route names it", lockdown_is_named, ON_MSR },
	{ "broker only: counts are exact, and no MSR device is opened", no_msr_device_is_opened,
	  ON_MSR },
	{ "no PMU: opening says so for each route", no_pmu_is_named },
	{ "no PMU: so does a route that is forced", no_pmu_is_named, ON_ALL },
	{ "no PMU: so does pmc_cycles()", no_clock_passes_for_cycles },
};

TRIALS_MAIN(trials)
