/* The hardware side of a lease: taking one CPU's PMU, and giving it back. */
#pragma once

#include "machine.h"
#include "pmu/topdown.h"
#include "undo.h"

struct claim {
	unsigned cpu;
	struct machine_cpu hardware;
	struct pmu_plan plan;
	int msr; /* a handle, or -1 */
	struct machine_watchdog watchdog;
	struct machine_guard *guard;
	bool recorded; /* whether there is anything to undo */
	struct undo_record undo;
};

/* The steps, in order. After any failure, claim_release() undoes what was done. */

/* Finds what would stop it, and changes nothing. Needs cpu, hardware, plan, and msr at -1. */
int claim_check(struct claim *claim, bool may_pause_watchdog, struct error *error);

/* Pauses the watchdog, and opens the guard. */
int claim_reserve(struct claim *claim, struct error *error);

/* Starts the counters from zero. The scrub comes before it. */
int claim_program(struct claim *claim, struct error *error);

void claim_release(struct claim *claim);

/* Reads the control registers back. Fails with -ESTALE if they are not the lease's any more. */
int claim_verify(const struct claim *claim);

int claim_read_counter(const struct claim *claim, unsigned number, uint64_t *value);

/* Slots and PERF_METRICS must be stopped while they are zeroed, and zeroed in that order. */
int claim_stop_slots(const struct claim *claim);
int claim_restart_slots(const struct claim *claim);
