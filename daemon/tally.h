/* A lease's counts as 64-bit totals, which outlast the counters' wrapping and the slots' resets. */
#pragma once

#include "claim.h"
#include "status.h"

struct tally {
	struct tally_counter {
		unsigned width; /* 0: the kernel reloads it too often to go by the register */
		uint64_t raw, total, total_at_epoch;
	} counters[PMU_MAX_COUNTERS];
	uint64_t guard_count;
	double metric_slots[PMU_METRIC_BYTES]; /* up to the last reset */
	uint64_t due_ns;                       /* when tally_update() is next needed */
	uint32_t n_jumps;
	bool epoch_due;
};

/* For a claim that has just been programmed. */
int tally_start(struct tally *tally, const struct claim *claim);

/* Reads the counters. Fails with -ESTALE if the control registers are not the lease's. */
int tally_update(struct tally *tally, const struct claim *claim, struct status_page *status);

/* Does nothing on a core without PERF_METRICS. */
int tally_reset_slots(struct tally *tally, const struct claim *claim, struct status_page *status);

void tally_export(const struct tally *tally, const struct claim *claim, struct wire_lease *out);
