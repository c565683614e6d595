/* The hardware side of a lease: taking one CPU's PMU, and giving it back. */
#pragma once

#include "machine.h"
#include "pmu/topdown.h"
#include "sibling.h"
#include "undo.h"

struct claim {
	unsigned cpu;
	struct machine_cpu hardware;
	struct pmu_plan plan;
	int msr;            /* a handle, or -1 */
	bool watchdog_runs; /* on this CPU, before the claim */
	struct sibling sibling;
	struct machine_guard *guard;
	bool recorded; /* whether there is anything to undo */
	struct undo_record undo;
};

/* The steps, in order. After any failure, claim_release() undoes what was done. */

/* Needs cpu, hardware, and msr at -1. */
int claim_open(struct claim *claim, struct error *error);

/* Finds what would stop it, and changes nothing. Needs watchdog_runs. */
int claim_check(const struct claim *claim, bool may_pause_watchdog, struct error *error);

/* These two come before and after the caller pauses a watchdog that runs. */
int claim_record_watchdog(struct claim *claim, struct error *error);
int claim_check_paused(const struct claim *claim, struct error *error);

/*
 * Opens the plan's guard. The kernel then writes its mask of the counters that it knows, @known,
 * and will again at any time. A counter outside that mask would stop without a sign.
 */
int claim_open_guard(struct claim *claim, uint64_t *known, struct error *error);

/* Opens the guard, and drops the plan's spare counters that the kernel does not know. */
int claim_reserve(struct claim *claim, struct error *error);

/* Starts the counters from zero. The scrub comes before it. */
int claim_program(struct claim *claim, struct error *error);

/* Restores the registers and closes the guard, but leaves the watchdog paused. */
int claim_stop(struct claim *claim, struct error *error);

/* Restores the registers now. The watchdog follows, as soon as the kernel can restart it. */
void claim_release(struct claim *claim);

/* Turns the errno of a failed @action into an error. */
int claim_explain(const struct claim *claim, const char *action, int code, struct error *error);

/* Reads the control registers back. Fails with -ESTALE if they are not the lease's any more. */
int claim_verify(const struct claim *claim);

int claim_read_counter(const struct claim *claim, unsigned number, uint64_t *value);

/*
 * From Zen 4 on, a counter that wraps sets a status bit, and Linux warns at its next interrupt if
 * it finds one that is not its own. This clears them.
 */
bool claim_minds_overflows(const struct claim *claim);
int claim_clear_overflows(const struct claim *claim);

/* Slots and PERF_METRICS must be stopped while they are zeroed, and zeroed in that order. */
int claim_stop_slots(const struct claim *claim);
int claim_restart_slots(const struct claim *claim);
