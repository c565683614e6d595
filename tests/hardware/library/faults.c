/* The daemon, the client and the CPU fail under a running client. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "sys/cpus.h"
#include "watch.h"

#define EVENTS "instructions,branches"
#define DAEMON "$(systemctl show --property MainPID --value " PMCD_UNIT ")"
#define DEFAULT_MOVES 1000

/* A lease goes with its daemon. The broker's events need none once they are open. */
static void check_after_daemon(const char *command, unsigned causes)
{
	struct watch watch = watch_start(EVENTS);
	struct pmc_region whole;

	pmc_begin(watch.session, &whole);
	CHECK_EQUAL(watch_during(&watch, "%s", command), 0);
	if (here.route == PMC_ROUTE_MSR) {
		AWAIT(watch_once(&watch) & causes);
		CHECK(pmc_end(watch.session, &whole) & causes);
		/* Not even when a new lease has the same counters running again. */
		AWAIT(try_open(&(struct pmc_session *){ NULL }, EVENTS) == 0);
		check_lost(&watch, causes);
		CHECK_EQUAL(watch.n_wrong, 0);
		return;
	}
	CHECK_EQUAL(pmc_end(watch.session, &whole), 0);
	check_unharmed(&watch);
	check_a_new_session_works();
}

static void daemon_is_killed(void)
{
	check_after_daemon("kill -KILL " DAEMON, PMC_SPOILED_DAEMON);
}

static void daemon_is_stopped(void)
{
	root_shell_afterwards("systemctl start " PMCD_UNIT);
	check_after_daemon("systemctl stop " PMCD_UNIT " 2>/dev/null", PMC_SPOILED_LEASE);
}

static void daemon_is_restarted(void)
{
	check_after_daemon("systemctl restart " PMCD_UNIT, PMC_SPOILED_LEASE);
}

static void daemon_is_upgraded(void)
{
	check_after_daemon("program=$(readlink /proc/" DAEMON
			   "/exe) && cp -p $program $program.new && "
			   "mv $program.new $program && systemctl daemon-reload && "
			   "systemctl try-restart " PMCD_UNIT,
			   PMC_SPOILED_LEASE);
}

static void daemon_is_reloaded(void)
{
	struct watch watch = watch_start(EVENTS);

	CHECK_EQUAL(watch_during(&watch, "systemctl reload " PMCD_UNIT), 0);
	check_unharmed(&watch);
}

static void daemon_is_frozen(void)
{
	struct pmc_options impatient = options_here();
	struct watch watch = watch_start(EVENTS);
	struct pmc_session *refused;

	root_shell_afterwards("kill -CONT " DAEMON);
	CHECK_EQUAL(watch_during(&watch, "kill -STOP " DAEMON), 0);
	AWAIT(watch_once(&watch) == 0);
	impatient.timeout_ms = 100;
	CHECK_FAILS(pmc_open(&refused, EVENTS, &impatient), -ENODEV,
		    "did not answer within 100 ms");
	CHECK_EQUAL(watch_during(&watch, "kill -CONT " DAEMON), 0);
	check_unharmed(&watch);
}

/* The child takes the CPU's lease and stops. */
static pid_t start_holder(void (*then)(void))
{
	pid_t holder = fork();
	struct pmc_session *refused;
	int status;

	if (holder == 0) {
		open_here(EVENTS);
		raise(SIGSTOP);
		then();
		_exit(1);
	}
	CHECK(waitpid(holder, &status, WUNTRACED) == holder && WIFSTOPPED(status));
	CHECK_FAILS(try_open(&refused, "branch-misses"), -EBUSY, "you hold its lease");
	kill(holder, SIGCONT);
	return holder;
}

static void be_killed(void)
{
	raise(SIGKILL);
}

static void client_is_killed(void)
{
	start_holder(be_killed);
	check_a_new_session_works();
}

static void exec_sleep(void)
{
	execlp("sleep", "sleep", "1000", NULL);
}

static void client_execs(void)
{
	pid_t holder = start_holder(exec_sleep);

	check_a_new_session_works();
	CHECK_EQUAL(waitpid(holder, NULL, WNOHANG), 0);
}

static void client_forks_and_runs_programs(void)
{
	struct watch watch = watch_start(EVENTS);

	for (int i = 0; i < 5; i++) {
		pid_t child = fork();

		if (child == 0)
			_exit(watch_once(&watch) == PMC_SPOILED_THREAD
				      ? execlp("true", "true", NULL)
				      : 1);
		/* Copy-on-write faults restart an instruction, which the lab then counts twice. */
		measure(watch.session, work_plain, 1, &(struct pmc_region){ 0 });
		for (int status = -1; status != 0; watch_once(&watch))
			CHECK(waitpid(child, &status, WNOHANG) == 0 || status == 0);
	}
	check_unharmed(&watch);
}

static volatile sig_atomic_t n_signals;

static void count_signal(int number)
{
	(void)number;
	n_signals++;
}

static void signals_rain(void)
{
	const struct itimerval often = { { 0, 2000 }, { 0, 2000 } };
	struct watch watch;

	/* Without SA_RESTART, and from before the open, so that they interrupt its calls too. */
	CHECK_EQUAL(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = count_signal }, NULL), 0);
	CHECK_EQUAL(setitimer(ITIMER_REAL, &often, NULL), 0);
	watch = watch_start(EVENTS);
	for (n_signals = 0; n_signals < 200;) {
		int before = n_signals;
		struct pmc_region region;

		/* A handler's instructions are the thread's, and so is the read that it restarts.
		 */
		if (measure(watch.session, work_plain, 1000, &region) == 0)
			CHECK_WITHIN(region.count[0], watch.instructions,
				     n_signals == before && here.in_lab &&
						     here.route == PMC_ROUTE_MSR
					     ? 0
					     : 300 * (1 + n_signals - before));
		if (n_signals != before)
			CHECK_EQUAL(pmc_verify(watch.session), 0);
	}
	CHECK_EQUAL(pmc_close(watch.session), 0);
}

static void cpu_goes_offline_and_back(void)
{
	struct watch watch = watch_start(EVENTS);
	struct pmc_session *refused;
	char online[64];

	snprintf(online, sizeof(online), "/sys/devices/system/cpu/cpu%u/online", here.cpu);
	root_shell_afterwards("echo 1 >%s", online);
	CHECK_EQUAL(watch_during(&watch, "echo 0 >%s", online), 0);
	CHECK_FAILS(try_open(&refused, EVENTS), -ENXIO, "is offline");
	CHECK_EQUAL(watch_during(&watch, "echo 1 >%s", online), 0);
	move_to(here.cpu);
	if (here.route == PMC_ROUTE_MSR)
		check_lost(&watch, PMC_SPOILED_LEASE);
	else
		check_unharmed(&watch);
	CHECK_EQUAL(watch.n_wrong, 0);
	check_a_new_session_works();
}

/* One sits on each CPU. Woken by a timer, it preempts the client anywhere, and sends it away. */
static struct mover {
	unsigned cpu;
	struct mover *other;
	sem_t has_client;
	_Atomic unsigned long n_moves;
} movers[2];
static _Atomic unsigned long n_empty;

static void *keep_moving(void *argument)
{
	struct mover *mover = argument;
	unsigned pause_us = 50;

	move_to(mover->cpu);
	prctl(PR_SET_TIMERSLACK, 1);
	while (sem_wait(&mover->has_client) == 0) {
		unsigned long before = n_empty;

		/* As short a pause as lets the client get some regions in. */
		pause_us = pause_us * 3 / 4 + 5;
		while (usleep(pause_us) < 0 || n_empty < before + 2)
			pause_us += 50;
		CHECK_EQUAL(affinity_pin(getpid(), mover->other->cpu), 0);
		if (++mover->n_moves % 50000 == 0 && mover == movers)
			note("%lu moves so far", (unsigned long)mover->n_moves);
		sem_post(&mover->other->has_client);
	}
	return NULL;
}

static void thread_is_moved_between_core_types(void)
{
	const char *setting = getenv("PMC_TEST_MOVES");
	unsigned long wanted = setting && *setting ? strtoul(setting, NULL, 10) : DEFAULT_MOVES;
	/* The lease reads slots and PERF_METRICS, either of which faults on an E-core. */
	struct watch watch = watch_start(here.route == PMC_ROUTE_MSR ? EVENTS ",topdown2" : EVENTS);
	pthread_t thread;

	for (int i = 0; i < 2; i++) {
		movers[i] = (struct mover){ i ? (unsigned)here.other_type : here.cpu, &movers[!i] };
		CHECK_EQUAL(sem_init(&movers[i].has_client, 0, 0), 0);
		CHECK_EQUAL(pthread_create(&thread, NULL, keep_moving, &movers[i]), 0);
	}
	CHECK_EQUAL(sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 }), 0);
	sem_post(&movers[0].has_client);
	while (movers[0].n_moves < wanted || !watch.n_right ||
	       !(watch.causes & PMC_SPOILED_MOVED)) {
		watch_once(&watch);
		CHECK_EQUAL(watch.n_wrong, 0);
		/* Empty regions, so that most moves land inside a read. */
		for (int i = 0; i < 50; i++, n_empty++) {
			struct pmc_region region;

			pmc_begin(watch.session, &region);
			if (pmc_end(watch.session, &region) == 0)
				CHECK_WITHIN(region.count[0], 1, 400);
		}
	}
	note("%lu moves each way: %ju regions right, %ju flagged, and %lu empty ones", wanted,
	     (uintmax_t)watch.n_right, (uintmax_t)watch.n_flagged, (unsigned long)n_empty);
}

static const struct trial trials[] = {
	{ "the daemon is killed", daemon_is_killed, ON_MSR | ON_BROKER },
	{ "the daemon is stopped", daemon_is_stopped, ON_MSR },
	{ "the daemon is restarted", daemon_is_restarted, ON_MSR },
	{ "the daemon is upgraded", daemon_is_upgraded, ON_MSR },
	{ "the daemon is reloaded", daemon_is_reloaded, ON_MSR },
	{ "the daemon is frozen", daemon_is_frozen, ON_MSR },
	{ "the client is killed", client_is_killed, ON_MSR | EACH_CORE },
	{ "the client execs", client_execs, ON_MSR },
	{ "the client forks and runs programs", client_forks_and_runs_programs,
	  ON_MSR | ON_BROKER },
	{ "signals rain on the client", signals_rain, ON_MSR | ON_BROKER },
	{ "the CPU goes offline and comes back", cpu_goes_offline_and_back,
	  ON_MSR | ON_BROKER | EACH_CORE | NEEDS_LAB },
	{ "the thread is moved between types of core", thread_is_moved_between_core_types,
	  ON_MSR | ON_BROKER | NEEDS_HYBRID },
};

TRIALS_MAIN(trials)
