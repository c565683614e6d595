/* One CPU's counts of the known loops, through one route, beside what they should be. */
#pragma once

#include "census.h"

#define TRIAL_MAX_CHECKS 64

enum check_result {
	CHECK_PASSED,
	CHECK_SKIPPED, /* the core has no such event, or no room for it */
	CHECK_SPOILED, /* too few regions were clean */
	CHECK_FAILED,
};

/* The figures are counts for each pass of the loop, or for top-down a share of the slots. */
struct check {
	char event[32];
	const char *loop;
	double measured, lowest, highest;
	enum check_result result;
	unsigned spoiled; /* every cause that was seen */
};

struct trial {
	const struct census_entry *site; /* the CPU and the route */
	struct outcome failure;          /* a session that would not open, or did not verify */
	bool includes_kernel;
	unsigned n_checks;
	struct check checks[TRIAL_MAX_CHECKS];
};

void trial_run(struct trial *trial, const struct census_entry *site);
