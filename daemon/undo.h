/*
 * Putting the machine back. A release and the recovery from a crash run the same code. Both leave
 * alone whatever no longer holds pmcd's value, and both can be run again after failing halfway.
 */
#pragma once

#include "undo-store.h"

int undo_registers(const struct undo_record *record, int msr_handle);

/* Only once the guard is closed: a watchdog started under it stays dead. */
int undo_watchdog(const struct undo_record *record, unsigned cpu);

/* Removes the record if @result is 0; otherwise keeps it, and leaves the CPU to undo_retry(). */
void undo_finish(unsigned cpu, int result);

/* Replays every record. Returns 0 unless one remains that an offline CPU does not excuse. */
int undo_recover(struct error *error);

/* Replays the CPU's record, if one is outstanding. */
int undo_retry_cpu(unsigned cpu, struct error *error);
void undo_retry(void);
bool undo_outstanding(void);

/* Turns rdpmc on for every process, or back to what it was. */
int undo_set_rdpmc_for_all(struct error *error);
void undo_rdpmc_for_all(void);
bool undo_turns_rdpmc_off(void);
