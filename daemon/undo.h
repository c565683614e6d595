/*
 * Putting the machine back. A release and the recovery from a crash run the same code. Both leave
 * alone whatever no longer holds pmcd's value, and both can be run again after failing halfway.
 */
#pragma once

#include "undo-store.h"

int undo_registers(const struct undo_record *record, int msr_handle);

/*
 * Restarts the watchdog in the background, and then removes the record. If that fails, or if
 * @registers is undo_registers()'s failure, the record is kept for undo_retry(). Call it only once
 * the guard is closed: a watchdog started under it stays dead.
 */
void undo_finish(unsigned cpu, const struct undo_record *record, int registers);

/*
 * Replays every record, for a daemon whose loop is not running. Returns 0 unless one remains that
 * neither an offline CPU nor a real-time task excuses.
 */
int undo_recover(struct error *error);

/* Each starts to replay the records that are outstanding: the CPU's, or all. */
void undo_retry_cpu(unsigned cpu);
void undo_retry(void);

/* Fails with -EBUSY if the CPU's record is outstanding. */
int undo_check_restored(unsigned cpu, struct error *error);

/* @callback then comes each time that a CPU's undo has ended in the background. */
void undo_on_finish(void (*callback)(void));

/* Whether anything is left to undo, or is being undone. */
bool undo_outstanding(void);

/* Turns rdpmc on for every process, or back to what it was. */
int undo_set_rdpmc_for_all(struct error *error);
void undo_rdpmc_for_all(void);
bool undo_turns_rdpmc_off(void);
