#include "count/coverage.h"

#include <time.h>

#include "sys/host.h"

/* The kernel's clock runs on for a moment while it puts a group on the counters. */
#define TOLERATED_GAP_NS 20000

/*
 * The kernel splits CPU time into user and system by sampling it at each tick. So some of the
 * system time at a process's start and end, which no event covers, can pass for user time.
 */
#define TOLERATED_TICKS 2
#define TOLERATED_SHARE 200

bool coverage_wants_clock(void)
{
	/* Before 6.2 they start and stop apart. The events' own times are complete there. */
	return host_kernel_at_least(6, 2);
}

static uint64_t attached_ns(const struct coverage *coverage)
{
	return MAX(coverage->enabled_ns, coverage->clock_ns);
}

static bool ran_detached(const struct coverage *coverage)
{
	uint64_t attached = attached_ns(coverage);
	struct timespec tick = { 0 };

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return coverage->user_ns >
	       attached + attached / TOLERATED_SHARE + TOLERATED_TICKS * (uint64_t)tick.tv_nsec;
}

enum coverage_gap coverage_check(const struct coverage *coverage)
{
	if (coverage->running_ns + TOLERATED_GAP_NS < attached_ns(coverage))
		return COVERAGE_NO_COUNTERS;
	return ran_detached(coverage) ? COVERAGE_DETACHED : COVERAGE_WHOLE;
}

uint64_t coverage_whole_ns(const struct coverage *coverage)
{
	return ran_detached(coverage) ? coverage->user_ns : attached_ns(coverage);
}
