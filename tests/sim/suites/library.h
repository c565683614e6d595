/* What the tests of libpmcclient share. */
#pragma once

#include <pmcclient.h>

#include "rig/rig.h"
#include "sys/files.h"

#define CPU 1

/* The host may preempt the test at any time, and such a region still has its counts. */
#define assert_verdict(verdict, expected) \
	assert_int_equal((verdict) & ~PMC_SPOILED_SWITCHED, expected)

static const struct pmc_options defaults = { sizeof(defaults),
					     PMC_OPEN_CPU | PMC_OPEN_KEEP_AFFINITY, CPU,
					     PMC_ROUTE_MSR };

static inline struct pmc_session *open_on(unsigned cpu, const char *events)
{
	struct pmc_options options = defaults;
	struct pmc_session *session = NULL;

	options.cpu = cpu;
	require(pmc_open(&session, events, &options) == 0, "%s", pmc_error());
	return session;
}
