/* The library in a process that closes its descriptors, cancels threads or is confined. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "trial.h"

#define PARANOID "/proc/sys/kernel/perf_event_paranoid"
#define FIRST_FD 10
#define N_FILES 20
#define KIB 1024L

static void use_route_for_cycles(void)
{
	setenv("PMC_ROUTE", here.route == PMC_ROUTE_PERF ? "perf" : "broker", true);
}

/* The descriptors below FIRST_FD are the trial's own. */
static void set_descriptors_apart(void)
{
	int fd;

	while ((fd = open("/dev/null", O_RDONLY | O_CLOEXEC)) < FIRST_FD)
		CHECK(fd >= 0);
	close(fd);
}

static void replace_descriptors(void)
{
	int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

	for (int fd = FIRST_FD; fd < FIRST_FD + N_FILES; fd++)
		CHECK_EQUAL(dup2(file, fd), fd);
}

static void check_files_are_untouched(void)
{
	for (int fd = FIRST_FD; fd < FIRST_FD + N_FILES; fd++)
		CHECK_EQUAL(lseek(fd, 0, SEEK_CUR), 0);
}

static void become_a_daemon(void *inherited)
{
	replace_descriptors();
	CHECK_EQUAL(pmc_close(inherited), 0);
	move_to(here.same_type);
	CHECK(pmc_cycles() >= 0);
	check_files_are_untouched();
}

static void a_child_closes_everything(void)
{
	set_descriptors_apart();
	use_route_for_cycles();
	move_to(here.same_type);
	CHECK(pmc_cycles() >= 0);
	CHECK(run_forked(become_a_daemon, open_here("instructions,branches")));
}

static void the_process_closes_everything(void)
{
	struct pmc_session *session;
	struct pmc_region region;

	set_descriptors_apart();
	use_route_for_cycles();
	move_to(here.same_type);
	CHECK(pmc_cycles() >= 0);
	session = open_here("instructions,branches");
	replace_descriptors();

	if (measure(session, work_plain, 1000, &region) == 0)
		CHECK_WITHIN(region.count[0], 10000, 1000);
	CHECK_FAILS(pmc_verify(session), -ESTALE, "the program has closed");
	pmc_close(session);
	move_to(here.same_type);
	AWAIT(pmc_cycles() >= 0);
	check_files_are_untouched();
}

static void standard_output_is_closed(void)
{
	int kept = dup(STDOUT_FILENO);
	struct pmc_session *session;
	ssize_t written;

	close(STDOUT_FILENO);
	session = open_here("instructions");
	written = write(STDOUT_FILENO, "x", 1);
	dup2(kept, STDOUT_FILENO);
	CHECK_EQUAL(written, -1);
	CHECK_EQUAL(pmc_close(session), 0);
}

static void *work_while_cancelled(void *done)
{
	struct pmc_breakdown breakdown = { .size = sizeof(breakdown) };
	struct pmc_session *session;
	struct pmc_region region;

	pthread_cancel(pthread_self());
	session = open_here("instructions,topdown2?");
	pmc_topdown_reset(session);
	measure(session, work_plain, 1000, &region);
	pmc_topdown(session, &region, &breakdown);
	pmc_read(session, &region);
	*(bool *)done = pmc_verify(session) == 0 && pmc_close(session) == 0 && pmc_cycles() >= 0;
	pthread_testcancel();
	*(bool *)done = false;
	return NULL;
}

static void cancellation_waits(void)
{
	bool done = false;

	run_in_thread(work_while_cancelled, &done);
	CHECK(done);
}

static void *try_on_this_stack(void *result)
{
	struct pmc_session *session;
	int r = try_open(&session, "instructions,cycles?,topdown?");

	if (r == 0)
		r = pmc_verify(session) | pmc_close(session);
	*(int *)result = r < 0 ? r : (int)MIN(pmc_cycles(), 0);
	return NULL;
}

static int result_on_stack(size_t size)
{
	char *area = mmap(NULL, 64 * KIB + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_attr_t attributes;
	pthread_t thread;
	int result = 0;

	CHECK_EQUAL(mprotect(area + 64 * KIB, size, PROT_READ | PROT_WRITE), 0);
	CHECK_EQUAL(pthread_attr_init(&attributes), 0);
	CHECK_EQUAL(pthread_attr_setstack(&attributes, area + 64 * KIB, size), 0);
	CHECK_EQUAL(pthread_create(&thread, &attributes, try_on_this_stack, &result), 0);
	CHECK_EQUAL(pthread_join(thread, NULL), 0);
	return result;
}

/* The first stack that is not refused has the least to spare, and must not overflow. */
static void a_small_stack_is_refused(void)
{
	size_t size = 16 * KIB;

	CHECK_EQUAL(result_on_stack(size), -ENOMEM);
	while (size < 64 * KIB && result_on_stack(size) == -ENOMEM)
		size += 2 * KIB;
	CHECK_EQUAL(result_on_stack(size), 0);
}

static void kill_for(unsigned call)
{
	struct sock_filter all_but_one[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { ARRAY_SIZE(all_but_one), all_but_one };

	CHECK_EQUAL(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	CHECK_EQUAL(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
}

static void stop_the_daemon(void)
{
	root_shell_afterwards("systemctl start " PMCD_UNIT);
	CHECK_EQUAL(root_shell("systemctl stop " PMCD_UNIT " " PMCD_UNIT ".socket"), 0);
}

static void a_filter_kills_for_perf(void)
{
	struct pmc_session *session;

	root_set(PARANOID, "2");
	kill_for(SYS_perf_event_open);
	session = open_with("instructions", (struct pmc_options){ 0 });
	CHECK_EQUAL(describe(session).route, PMC_ROUTE_BROKER);
	CHECK_EXACT(session);
	CHECK(pmc_cycles() >= 0);
	CHECK_EQUAL(pmc_open(&session, "instructions:k", NULL), -EACCES);
}

static void another_filter_leaves_perf(void)
{
	stop_the_daemon();
	root_set(PARANOID, "2");
	kill_for(SYS_acct);
	CHECK_EQUAL(describe(open_with("instructions", (struct pmc_options){ 0 })).route,
		    PMC_ROUTE_PERF);
}

static void the_daemon_starts_late(void)
{
	stop_the_daemon();
	root_set(PARANOID, "3");
	kill_for(SYS_perf_event_open);
	CHECK(pmc_cycles() < 0);
	CHECK_EQUAL(root_shell("systemctl start " PMCD_UNIT), 0);
	AWAIT(pmc_cycles() >= 0);
}

/* Each open calls this, and it takes the place of libc's for libpmcclient too. */
static unsigned n_opens;

__attribute__((visibility("default"))) int madvise(void *addr, size_t len, int advice)
{
	n_opens++;
	return (int)syscall(SYS_madvise, addr, len, advice);
}

static void a_leased_cpu_is_not_hammered(void)
{
	root_shell_afterwards("pmcctl release --cpu %u >/dev/null", here.cpu);
	CHECK_EQUAL(root_shell("pmcctl program --cpu %u branches >/dev/null", here.cpu), 0);
	move_to(here.cpu);
	for (int i = 0; i < 1000; i++)
		CHECK_EQUAL(pmc_cycles(), -EBUSY);
	CHECK_WITHIN(n_opens, 1, 100);
	move_to(here.same_type);
	CHECK(pmc_cycles() >= 0);
}

static bool watches_unmapping;
static unsigned n_pages_unmapped;

__attribute__((visibility("default"))) int munmap(void *addr, size_t len)
{
	if (watches_unmapping && len == (size_t)getpagesize()) {
		CHECK_EQUAL(((const struct perf_event_mmap_page *)addr)->index, 0);
		n_pages_unmapped++;
	}
	return (int)syscall(SYS_munmap, addr, len);
}

/* On riscv64, the other order takes the counter's number away from the process's other threads. */
static void events_leave_their_counters_first(void)
{
	struct pmc_session *session = open_here("instructions,branches");

	watches_unmapping = true;
	CHECK_EQUAL(pmc_close(session), 0);
	CHECK(n_pages_unmapped >= 2);
}

static void events_are_disabled_by_prctl(void)
{
	struct pmc_session *session = open_here("branches,branch-misses");
	struct pmc_region region;

	CHECK_EQUAL(prctl(PR_TASK_PERF_EVENTS_DISABLE), 0);
	CHECK_EQUAL(measure(session, work_plain, 1000, &region), PMC_SPOILED_NOT_COUNTED);
	CHECK_EQUAL(prctl(PR_TASK_PERF_EVENTS_ENABLE), 0);
	CHECK_ADDS(session, 0, 1000);
}

static const struct trial trials[] = {
	{ "a child that has closed everything keeps its files", a_child_closes_everything, ON_ALL },
	{ "a process that has closed everything keeps its files", the_process_closes_everything,
	  ON_ALL | EACH_READER },
	{ "a closed standard output does not lead to the daemon", standard_output_is_closed,
	  ON_MSR },
	{ "no call is a cancellation point", cancellation_waits, ON_ALL | EACH_READER },
	{ "a small stack is refused, and none overflows", a_small_stack_is_refused,
	  ON_ALL | EACH_READER },
	{ "a filter that kills for perf_event_open is not met", a_filter_kills_for_perf },
	{ "another filter leaves the perf route open", another_filter_leaves_perf },
	{ "pmc_cycles() starts when the daemon does", the_daemon_starts_late },
	{ "pmc_cycles() pauses between opens on a leased CPU", a_leased_cpu_is_not_hammered },
	{ "events leave their counters before their pages are unmapped",
	  events_leave_their_counters_first, ON_PERF },
	{ "events that prctl() has disabled give no clean region", events_are_disabled_by_prctl,
	  ON_PERF | EACH_READER },
};

TRIALS_MAIN(trials)
