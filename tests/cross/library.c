/* libpmcclient on the emulated machines, where a cycle is one instruction. */
#include <errno.h>
#include <inttypes.h>
#include <pmcclient.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "checks.h"

/* On riscv64 interrupts add to a count, so only the least of several runs is exact. */
#ifdef __aarch64__
#define TRIES 1
#define LOOP "1: .rept 8; nop; .endr; subs %0, %0, 1; b.ne 1b"
#else
#define TRIES 9
#define LOOP "1: .rept 8; nop; .endr; addi %0, %0, -1; bnez %0, 1b"
#endif

/* A pass is 10 instructions. */
static __attribute__((noinline)) void loop(long passes)
{
	__asm__ volatile(LOOP : "+r"(passes) : : "cc");
}

static struct pmc_session *open_or_end(const char *events)
{
	struct pmc_session *session;

	if (pmc_open(&session, events, NULL) < 0)
		exit(!check(false, "'%s' opens: %s", events, pmc_error()));
	return session;
}

/* Each gives what @passes count, or a negative number. */
typedef int64_t counter(struct pmc_session *session, long passes);

static int64_t by_region(struct pmc_session *session, long passes)
{
	struct pmc_region region;

	pmc_begin(session, &region);
	loop(passes);
	return pmc_end(session, &region) || !(region.valid & 1) ? -1 : (int64_t)region.count[0];
}

static int64_t by_running_counts(struct pmc_session *session, long passes)
{
	struct pmc_region before, after;
	unsigned verdict = pmc_read(session, &before);

	loop(passes);
	verdict |= pmc_read(session, &after);
	return verdict ? -1 : (int64_t)(after.count[0] - before.count[0]);
}

static int64_t by_cycles(struct pmc_session *session, long passes)
{
	int64_t start = pmc_cycles();

	(void)session;
	loop(passes);
	return start < 0 ? start : pmc_cycles() - start;
}

static __attribute__((noinline)) int64_t least(counter *count, struct pmc_session *session,
					       long passes)
{
	int64_t best = INT64_MAX;

	for (int i = 0; i < TRIES; i++) {
		int64_t counted = count(session, passes);

		best = counted < best ? counted : best;
	}
	return best;
}

static bool check_exact(const char *title, counter *count, struct pmc_session *session)
{
	int64_t warm_up = least(count, session, 1), shorter = least(count, session, 1000);
	int64_t more = least(count, session, 2000) - shorter;

	return check(warm_up > 0 && more == 10000, "%s: 1,000 more passes count %" PRId64, title,
		     more);
}

static void check_counting(bool by_syscall, bool includes_kernel)
{
	struct pmc_session *session = open_or_end("instructions,cycles");
	struct pmc_session_info info = { .size = sizeof(info) };
	uint32_t expected = (by_syscall ? PMC_SESSION_SYSCALLS : 0) |
			    (includes_kernel ? PMC_SESSION_INCLUDES_KERNEL : 0);
	struct pmc_region outer;

	pmc_describe(session, &info);
	check(info.route == PMC_ROUTE_PERF && (info.flags & ~PMC_SESSION_NO_RSEQ) == expected,
	      "the session says what is weaker: '%s'", info.caveats);
	pmc_begin(session, &outer);
	check_exact("a region", by_region, session);
	check_exact("pmc_read", by_running_counts, session);
	usleep(1000);
	check(pmc_end(session, &outer) == 0 && outer.valid == 3 && outer.count[0] > 60000 &&
		      outer.count[1] > 60000,
	      "an outer region holds its inner ones, and survives a sleep");
	check(pmc_close(session) == 0, "it closes");
}

static void check_absent_events(void)
{
	struct pmc_session *session =
		open_or_end("branches?,instructions,branch-misses?,l1d-misses?,topdown?");
	struct pmc_event_info info = { .size = sizeof(info), .available = 1 };
	struct pmc_region region;

	pmc_begin(session, &region);
	loop(1000);
	pmc_end(session, &region);
	pmc_describe_event(session, 0, &info);
	check(!region.spoiled && region.valid == 2 && region.count[1] >= 10000 && !info.available,
	      "optional events that it lacks are absent, not 0");
	pmc_close(session);

	check(pmc_open(&session, "instructions,branches", NULL) == -ENOENT &&
		      strstr(pmc_error(), "'branches'"),
	      "a required one fails the open, and is named");
	check(pmc_open(&session, "topdown", NULL) == -ENOENT, "so does topdown");
}

/* Events that are the same share a counter, so these differ. */
static void check_full_group(bool includes_kernel)
{
	struct pmc_session *session;
#ifdef __aarch64__
	static const char required[] = "instructions,r1,r2,r3,r4,r5,r6,r7,r9",
			  optional[] = "instructions,r1?,r2?,r3?,r4?,r5?,r6?,r7?,r9?";
	struct pmc_session_info info = { .size = sizeof(info) };
	struct pmc_region region;

	check(pmc_open(&session, required, NULL) == -ENOSPC, "too many events fail the open");
	printf("# %s\n", pmc_error());
	session = open_or_end(optional);
	pmc_describe(session, &info);
	check(pmc_read(session, &region) == 0 && region.valid == 0x3f &&
		      !(info.flags & PMC_SESSION_INCLUDES_KERNEL) == !includes_kernel,
	      "optional events fill the six counters, and the rest are absent");
	check_exact("a full group", by_region, session);
	pmc_close(session);
#else
	struct pmc_region region;

	/* Only without Sscofpmf does the firmware run out: it has one counter for each event. */
	if (!includes_kernel)
		return;
	check(pmc_open(&session, "instructions,instructions:uk", NULL) == -ENOSPC,
	      "too many events fail the open");
	printf("# %s\n", pmc_error());
	session = open_or_end("instructions,instructions:uk?,cycles?");
	check(pmc_read(session, &region) == 0 && region.valid == 5,
	      "an optional event that does not fit is absent");
	pmc_close(session);
#endif
}

static void *cycles_in_thread(void *unused)
{
	check_exact("pmc_cycles in a new thread", by_cycles, NULL);
	return unused;
}

static void check_cycles(void)
{
	pthread_t thread;
	int status = -1;

	check_exact("pmc_cycles", by_cycles, NULL);
	if (pthread_create(&thread, NULL, cycles_in_thread, NULL) || pthread_join(thread, NULL))
		check(false, "a thread runs");
	if (fork() == 0)
		exit(!check_exact("pmc_cycles after fork", by_cycles, NULL));
	wait(&status);
	check(status == 0, "the forked child ends well");
}

void check_library(bool by_syscall, bool includes_kernel)
{
	check_counting(by_syscall, includes_kernel);
	check_absent_events();
	check_full_group(includes_kernel);
	check_cycles();
}

void check_refusal(const char *reason)
{
	struct pmc_session *session;

	check(pmc_open(&session, "instructions", NULL) == -EACCES && strstr(pmc_error(), reason),
	      "the open fails and says why");
	printf("# %s\n", pmc_error());
	check(pmc_cycles() == -EACCES, "pmc_cycles fails too");
}
