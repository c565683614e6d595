/*
 * The kernel's records of which task runs on a CPU. Like machine.h, this is implemented in linux/
 * and in the simulator.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* In place of a process id. */
#define RECORD_IDLE 0
#define RECORD_REAPED (-1)

struct cpu_record {
	enum {
		RECORD_SWITCH, /* the process gives the CPU to the next */
		RECORD_FORK,   /* it makes the next; that is itself for a new thread */
		RECORD_MAP,    /* it maps code, as every exec does */
		RECORD_EXIT,   /* of one thread */
		RECORD_LOST,   /* the buffer was full, and records are missing here */
	} kind;
	pid_t process, next;
	uint64_t time_ns; /* as host_now_ns() */
};

struct records;

/* Returns a descriptor that becomes readable well before the buffer is full. */
int records_open(struct records **out, unsigned cpu, struct error *error);

/* Hands over the records that are there now, oldest first. It never waits for more. */
void records_drain(struct records *records,
		   void (*take)(void *context, const struct cpu_record *record), void *context);
void records_close(struct records *records);

/* False for a process that has gone. */
bool records_is_kernel_thread(pid_t process);

/*
 * Returns a perf event that counts nothing. From the process's next exec, its running time is the
 * time that the process and its descendants spend on @cpu, or on any if that is -1.
 */
int records_clock_open(pid_t process, int cpu);
