/*
 * Shares out one CPU's time among a command, kernel threads and other tasks, from the kernel's
 * records of that CPU. It does no I/O of its own.
 *
 * The command is a set of processes. It starts with one, and grows by each fork record whose
 * parent is in it. The ids are the daemon's, so the command's pid namespace makes no difference.
 */
#pragma once

#include <sys/queue.h>

#include "records.h"
#include "sys/wire.h"

#define ATTRIBUTION_MAX_PROCESSES 32768

enum cpu_owner {
	OWNER_UNKNOWN, /* until the first switch shows who was there */
	OWNER_IDLE,
	OWNER_COMMAND,
	OWNER_KERNEL,
	OWNER_OTHER,
};

struct attribution {
	struct wire_watch times;
	enum cpu_owner owner; /* of the CPU, since since_ns */
	uint64_t since_ns;
	bool (*is_kernel_thread)(pid_t process);
	void *processes; /* the command's, as a tree of tsearch() */
	unsigned n_processes;
	TAILQ_HEAD(, member) exited; /* the one that ran longest ago is first */
};

/* Returns 0 or -ENOMEM. Free it either way, and do not move it meanwhile. */
int attribution_start(struct attribution *attribution, pid_t command, uint64_t now_ns,
		      bool (*is_kernel_thread)(pid_t process));

/* After a loss the times stop growing, and what they hold is still true. */
void attribution_add(struct attribution *attribution, const struct cpu_record *record);

/* Leaves out the time before @now_ns. It still knows the command, and who has the CPU. */
void attribution_clear(struct attribution *attribution, uint64_t now_ns);

/* The times up to @now_ns. */
struct wire_watch attribution_sum(struct attribution *attribution, uint64_t now_ns);
void attribution_free(struct attribution *attribution);
