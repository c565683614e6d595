/*
 * On Sandy Bridge to Haswell, the memory events D0 to D3 on one SMT thread's counter also add to
 * the other thread's counter of that number. Linux keeps its own events apart, but knows nothing of
 * a lease's. So the daemon reads the sibling's selects. An event that has stopped leaves its select
 * and its count behind, which shows that it ran unless another has since taken its place.
 */
#pragma once

#include "machine.h"

#define SIBLING_MAX_COUNTERS 8

struct sibling {
	bool watched;
	int msr;
	struct {
		uint64_t select, count;
	} seen[SIBLING_MAX_COUNTERS];
};

/* Does nothing for a core without the erratum, or a CPU without a sibling. */
int sibling_open(struct sibling *sibling, const struct machine_cpu *hardware, struct error *error);
void sibling_close(struct sibling *sibling);

/* The counters on which such an event runs now, in @running, or has run since the last call. */
uint64_t sibling_leaks(struct sibling *sibling, const struct pmu_core *core, uint64_t *running);
