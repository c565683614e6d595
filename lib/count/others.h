/*
 * A lease counts a CPU, not a command. Its counts are the command's only if nothing else ran
 * there, and they are whole only if the command ran nowhere else. This is the evidence for both.
 *
 * pmcd reads the kernel's switch records of the CPU, and says how long the command, kernel threads
 * and other tasks ran there. It also hands over two clocks that the command's descendants inherit:
 * one runs on every CPU and one on the leased CPU alone, so they differ only if any of them left.
 */
#pragma once

#include "count/tenancy.h"

struct others_watch {
	struct tenancy *tenancy;
	bool begun, daemon_is_old;
	struct wire_fds clocks;
};

struct others_evidence {
	bool has_records, has_clocks;
	struct wire_watch records;
	uint64_t any_cpu_ns, this_cpu_ns; /* the clocks */
	uint64_t cpu_ns, n_switches;      /* the command's, as wait4() gives them */
	bool kernel_mode;                 /* whether any of the events counts it */
};

struct others_judgement {
	unsigned verdict;   /* PMC_SPOILED_SWITCHED and PMC_SPOILED_MOVED */
	unsigned unchecked; /* CLAIM_ bits */
	double seconds;     /* of others' work in the counts; NaN if it is not known */
};

/* Whether the caller's cpuset leaves it no CPU but @cpu, where its own work would be counted. */
bool others_include_caller(unsigned cpu);

/* Lets whatever waits for the CPU finish, and then moves the calling thread off it for good. */
void others_make_way(unsigned cpu);

/*
 * Call these before the first read of the counters and after the last. @command is a child of the
 * caller that has yet to exec. Neither fails: what could not be had is missing from the evidence.
 * The caller fills in the command's CPU time and switches.
 */
void others_watch_begin(struct others_watch *watch, struct tenancy *tenancy, pid_t command);
struct others_evidence others_watch_end(struct others_watch *watch);

/* For a watch that may not have been ended. */
void others_watch_close(struct others_watch *watch);

struct others_judgement others_judge(const struct others_evidence *evidence);
