/* How busy a CPU has been, by the kernel's own accounts. */
#pragma once

#include "base/base.h"

struct cpu_ticks {
	uint64_t busy, all;
};

/* From /proc/stat, in clock ticks. Returns false if the CPU is not listed. */
bool cpu_ticks_read(unsigned cpu, struct cpu_ticks *out);

/* From /proc/schedstat: the times that any task but the idle one has been switched in there. */
bool cpu_turns_read(unsigned cpu, uint64_t *turns);

struct sibling_watch {
	bool active;
	int sibling; /* -1 when the thread could be beside any */
	bool known, busy;
	struct cpu_ticks ticks;
	uint64_t sampled_ns;
};

/* @cpu may be -1, for a thread that is not pinned. */
void sibling_watch_start(struct sibling_watch *watch, int cpu);

/*
 * Whether the SMT sibling was, or may have been, busy of late. The accounts move in steps of 10 ms,
 * so they are read at most every 50 ms, and until the first such reading the answer is yes.
 */
bool sibling_watch_doubts(struct sibling_watch *watch);
