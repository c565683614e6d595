/* CPUs that are hard to reach: cpusets, isolated partitions and real-time tasks. */
#include <signal.h>

#include "sys/host.h"
#include "trial.h"

#define CGROUP "/sys/fs/cgroup/pmcd-trial"

static void enter_cpuset(const char *partition)
{
	root_shell_afterwards("cd " CGROUP
			      " && echo member >cpuset.cpus.partition && rmdir " CGROUP);
	CHECK_EQUAL(root_shell("cd /sys/fs/cgroup && echo +cpuset >cgroup.subtree_control && "
			       "mkdir " CGROUP " && cd " CGROUP " && echo %u >cpuset.cpus && "
			       "echo %s >cpuset.cpus.partition && echo %d >cgroup.procs && "
			       "grep -qx %s cpuset.cpus.partition",
			       here.cpu, partition, getpid(), partition),
		    0);
}

/* The kernel zeroes the watchdog's old counter when it next switches to a user of rdpmc. */
static void check_cycles_are_not_zeroed(struct pmc_session *session)
{
	struct pmc_region before, after;

	work_plain(1000000);
	CHECK_EQUAL(pmc_read(session, &before) & ~PMC_SPOILED_SWITCHED, 0);
	CHECK_EQUAL(pmc_verify(session), 0);
	CHECK_EQUAL(system("exit"), 0);
	CHECK_EQUAL(pmc_read(session, &after), PMC_SPOILED_SWITCHED);
	CHECK_WITHIN(after.count[1], before.count[1], 1000000000);
	CHECK_EQUAL(pmc_verify(session), 0);
}

static void counts_in_an_isolated_partition(void)
{
	enter_cpuset("isolated");
	/* The second lease finds a process that has had rdpmc already, alone on its CPU. */
	for (int i = 0; i < 2; i++) {
		struct pmc_session *session =
			open_with("instructions,cycles", (struct pmc_options){ 0 });

		CHECK_EQUAL(describe(session).route, PMC_ROUTE_MSR);
		CHECK_EXACT(session);
		check_cycles_are_not_zeroed(session);
		CHECK_EQUAL(pmc_close(session), 0);
	}
}

static void is_not_zeroed_after_the_grant(void)
{
	check_cycles_are_not_zeroed(open_here("instructions,cycles"));
}

static int64_t make_real_time(int64_t thread)
{
	return sched_setscheduler((pid_t)thread, SCHED_FIFO, &(struct sched_param){ 1 });
}

static void a_real_time_client_counts(void)
{
	struct pmc_session *session;

	move_to(here.cpu);
	CHECK_EQUAL(root_call(make_real_time, getpid()), 0);
	session = open_here("instructions");
	CHECK_EXACT(session);
	CHECK_EQUAL(pmc_close(session), 0);
}

static pid_t start_hog(void)
{
	pid_t hog = fork();

	if (hog == 0)
		for (;;)
			work_plain(1000);
	CHECK_EQUAL(affinity_pin(hog, here.cpu), 0);
	CHECK_EQUAL(root_call(make_real_time, hog), 0);
	return hog;
}

static void a_real_time_task_only_delays(void)
{
	pid_t hog = start_hog();
	struct pmc_session *session;
	int r = try_open(&session, "instructions");

	kill(hog, SIGKILL);
	/* A loaded host can stretch the delay past the daemon's patience. */
	if (r < 0) {
		CHECK_FAILS(r, r == -ENODEV ? -ENODEV : -EBUSY, "real-time task");
		session = open_here("instructions");
	}
	CHECK_EXACT(session);
	CHECK_EQUAL(pmc_close(session), 0);
}

/* Such a CPU is not watched, as with nohz_full, and nothing throttles the task. */
static void an_unthrottled_task_is_named(void)
{
	struct pmc_session *session;
	char fair_server[96];
	pid_t hog;

	snprintf(fair_server, sizeof(fair_server),
		 "/sys/kernel/debug/sched/fair_server/cpu%u/runtime", here.cpu);
	root_shell_afterwards("umount /sys/kernel/debug");
	CHECK_EQUAL(root_shell("mount -t debugfs none /sys/kernel/debug"), 0);
	root_set(SYSCTL_WATCHDOG_CPUMASK, "0");
	root_set("/proc/sys/kernel/sched_rt_runtime_us", "-1");
	/* From Linux 6.12, this server gives ordinary tasks their share instead. */
	if (root_shell("test -e %s", fair_server) == 0)
		root_set(fair_server, "0");
	move_to(0);
	hog = start_hog();
	/* Naming the CPU would put this thread behind the task too, so pmcctl asks. */
	CHECK_EQUAL(root_shell("pmcctl program --cpu %u branches 2>&1 | grep -q 'real-time task'",
			       here.cpu),
		    0);
	kill(hog, SIGKILL);
	session = open_here("instructions");
	CHECK_EXACT(session);
	CHECK_EQUAL(pmc_close(session), 0);
}

static void add_other_type_to_cpuset(void)
{
	char both[32];

	snprintf(both, sizeof(both), "%u,%d", here.cpu, here.other_type);
	move_to(here.cpu);
	root_set(CGROUP "/cpuset.cpus", both);
}

static void visit_other_type(void)
{
	move_to(here.other_type);
	work_plain(1000);
	move_to(here.cpu);
}

static void a_type_of_core_comes_within_reach(void)
{
	struct pmc_session *session;

	enter_cpuset("member");
	session = open_with("instructions", (struct pmc_options){ .route = here.route });
	CHECK_EXACT(session);
	add_other_type_to_cpuset();
	CHECK_EQUAL(verdict_around(session, visit_other_type), PMC_SPOILED_MOVED);
	CHECK_EXACT(session);
}

static void cycles_out_of_reach_are_missed_aloud(void)
{
	enter_cpuset("member");
	CHECK(pmc_cycles() >= 0);
	add_other_type_to_cpuset();
	visit_other_type();
	CHECK_EQUAL(pmc_cycles(), -EBUSY);
	CHECK(pmc_cycles() >= 0);
	visit_other_type();
	CHECK(pmc_cycles() > 10000);
}

static void a_cpu_outside_the_cpuset_is_refused(void)
{
	struct pmc_session *session;

	enter_cpuset("member");
	here.cpu = here.same_type;
	CHECK_FAILS(try_open(&session, "instructions"), -EACCES, "cpuset");
}

static const struct trial trials[] = {
	{ "no counter is zeroed after the grant", is_not_zeroed_after_the_grant,
	  ON_MSR | EACH_CORE },
	{ "a client in an isolated cpuset partition counts", counts_in_an_isolated_partition,
	  ON_MSR | NEEDS_LAB },
	{ "a CPU outside the client's cpuset is refused", a_cpu_outside_the_cpuset_is_refused,
	  NEEDS_LAB },
	{ "a type of core that was out of reach at first spoils a region",
	  a_type_of_core_comes_within_reach, ON_PERF | NEEDS_LAB | NEEDS_HYBRID },
	{ "pmc_cycles() tells of time on a type that was out of reach",
	  cycles_out_of_reach_are_missed_aloud, NEEDS_LAB | NEEDS_HYBRID },
	{ "a real-time client counts", a_real_time_client_counts, ON_MSR },
	{ "a real-time task on the CPU only delays a lease", a_real_time_task_only_delays,
	  ON_MSR | NEEDS_LAB },
	{ "a real-time task that nothing throttles is named", an_unthrottled_task_is_named,
	  ON_MSR | NEEDS_LAB },
};

TRIALS_MAIN(trials)
