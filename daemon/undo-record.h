/*
 * The undo record: what a lease changed, as text. Every later release must read this format.
 *
 * A record changes only at its end. Each line is written before the change that it covers, and ends
 * in its own checksum. So a torn last line stands for a change that was never made, and is dropped.
 *
 *   pmcd-undo 1
 *   watchdog REMOVED                         1: put the CPU back in the mask; 0: only restart it
 *   field MSR MASK BEFORE OURS COUNTER_MSR   a field of a control register
 *   metrics                                  PERF_METRICS was running
 *   status MSR BITS                          overflow bits to clear
 *   rdpmc BEFORE                             the sysfs setting, before it was made 2
 */
#pragma once

#include "pmu/plan.h"

#define UNDO_VERSION 1
#define UNDO_MAX_BYTES 8192

struct undo_field {
	struct pmu_setting ours;
	uint64_t before;
};

struct undo_record {
	bool has_watchdog, watchdog_removed, has_metrics, has_rdpmc;
	unsigned rdpmc_before;
	uint32_t status_msr;
	uint64_t status_bits;
	unsigned n_fields;
	struct undo_field fields[PMU_MAX_SETTINGS];
};

/* FNV-1a, of a line up to its " #". */
uint32_t undo_checksum(const char *text, size_t length);

/* The text for a record that has grown since an earlier call starts with that call's text. */
void undo_record_format(const struct undo_record *record, char text[UNDO_MAX_BYTES]);

/*
 * Takes every sound line, and returns how many others there were. A line that names a register
 * outside the PMU is not sound. Fails only with -EPROTONOSUPPORT, for a later version.
 */
int undo_record_parse(struct undo_record *record, const char *text, size_t size);
