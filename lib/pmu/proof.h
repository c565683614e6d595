/*
 * Counters that do not count. A hypervisor can leave a counter at a standstill while its registers
 * read back as written: always the same one, or whichever starts last once the host has run out.
 * A proof runs all the counters at once and notes which move. Any subset of those can then be used,
 * in both cases. The daemon makes proofs; this is what it and its clients conclude from one.
 */
#pragma once

#include "pmu/plan.h"

/* By COUNTER_ number. With nothing tried, no proof has been made. */
struct pmu_proof {
	uint64_t tried, dead;
};

/* A plan that makes each of @counters tick whenever the CPU runs, in any mode. It has a guard. */
void pmu_proof_plan(struct pmu_plan *plan, const struct pmu_core *core, uint64_t counters);

/* Concludes from the counters that stood still under that plan. */
struct pmu_proof pmu_proof_conclude(uint64_t counters, uint64_t still);

/* Makes every counter unusable that was not seen to move. */
void pmu_proof_apply(const struct pmu_proof *proof, struct pmu_core *core);

/* For events that would fit but for the proof. Returns -ENOSPC, or -ENODEV if no counter works. */
int pmu_proof_explain(const struct pmu_proof *proof, unsigned cpu, struct error *error);

#define COUNTER_NAMES_SIZE 256

/* "gp5, fixed1". Returns @buffer. */
const char *pmu_counter_names(uint64_t counters, char buffer[COUNTER_NAMES_SIZE]);
