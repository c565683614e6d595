/* What the checks of pmcclient.hpp share. They print TAP, and need CPUs 0 to 3. */
#pragma once

#include <pmcclient.hpp>

void check(bool passed, const char *title);

#define THROWS(errno_value, statement) (error_of([&] { (void)(statement); }) == -(errno_value))

template <class Function>
int error_of(Function function)
{
	try {
		function();
	} catch (const pmc::error &failure) {
		return failure.code;
	}
	return 0;
}

template <class Function>
pmc_cause cause_of(Function function)
{
	try {
		function();
	} catch (const pmc::error &failure) {
		return failure.cause;
	}
	return PMC_CAUSE_UNKNOWN;
}

/* A pass is 10 instructions. */
void loop(long passes);

void be_switched_out();

/* The calling thread's affinity, as a mask of the first 64 CPUs. */
uint64_t affinity();

std::string printed(const pmc::totals &sums);

void check_sessions();
void check_scopes();
void check_profiles();
