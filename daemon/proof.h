/*
 * Proving that a CPU's counters count; pmu/proof.h says why. The counters are set to count kernel
 * mode too, so the interrupt that reads one is enough to move it, and no task has to run there.
 * A proof is a brief claim of its own, with a guard and an undo record.
 */
#pragma once

#include "claim.h"
#include "pmu/proof.h"

/* In a guest, and on a CPU where a counter has been found dead. */
bool proof_is_needed(const struct claim *claim);

/* Both need a claim with the watchdog paused and no guard, and leave it so. */

/* Tries every counter. */
int proof_make(struct claim *claim, struct pmu_proof *out, struct error *error);

/* Tries the live counters of the claim's plan again. @died gets those that now stand still. */
int proof_repeat(struct claim *claim, uint64_t *died, struct error *error);

/* The CPU's last proof, while it is recent. A host's counters come and go. */
struct pmu_proof proof_recall(unsigned cpu);
