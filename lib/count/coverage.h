/*
 * The claim that the counters covered a command's work, for perf events that follow it.
 *
 * The events' own times are not enough. From Linux 6.18 they leave out a task that exits while it
 * has no counters, and a set-id program takes the events and their times away together. So the time
 * on the counters is also compared with two clocks that need none: a software event on the same
 * tasks, which is exact, and the command's CPU time, which is coarse but survives a set-id program.
 */
#pragma once

#include "base/base.h"

struct coverage {
	uint64_t running_ns; /* on the counters, summed over the types of core */
	uint64_t enabled_ns; /* as the events tell it */
	uint64_t clock_ns;   /* by the software event; 0 if there is none */
	uint64_t user_ns;    /* the command's user-mode CPU time, from wait4() */
};

enum coverage_gap {
	COVERAGE_WHOLE,
	COVERAGE_NO_COUNTERS, /* for a time, something else had them */
	COVERAGE_DETACHED,    /* some process ran without the events */
};

/* Whether this kernel's software events keep the same time as its hardware events. */
bool coverage_wants_clock(void);

enum coverage_gap coverage_check(const struct coverage *coverage);

/* The best estimate of how long the command ran. */
uint64_t coverage_whole_ns(const struct coverage *coverage);
