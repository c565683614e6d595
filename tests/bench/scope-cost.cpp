/* What a pmc::scope adds to the code that it holds. Needs root. */
#include <pmcclient.hpp>

#include "meter.h"

static void nothing()
{
}

/* The compiler must assume that it throws, and that it changes the switch. */
static void (*volatile work)() = nothing;

/* Too long for the compiler to make a copy for each state of the switch. */
static inline __attribute__((always_inline)) void work_a_lot()
{
#pragma GCC unroll 64
	for (int i = 0; i < 64; i++)
		work();
}

static cost scope_around_work()
{
	pmc::options by_perf;
	by_perf.route = PMC_ROUTE_PERF;
	static pmc::profile profile(EVENTS, by_perf);

	meter_open();
	const uint64_t with = LEAST({
		const pmc::scope scope(profile, "work");
		work_a_lot();
	}, );
	if (pmc::enabled() && profile.merged("work").clean() == 0)
		unavailable("no scope was clean");
	return { meter_difference(with, LEAST(work_a_lot(), )), NO_COUNT };
}

static cost switched_off()
{
	pmc::enable(false);
	return scope_around_work();
}

static const row rows[] = {
	{ "scope-off", switched_off, "a pmc::scope, switched off" },
	{ "scope-on", scope_around_work, "a pmc::scope in a pinned thread, perf route" },
};

int main(int argc, char **argv)
{
	return run_rows(argc, argv, rows, sizeof(rows) / sizeof(*rows));
}
