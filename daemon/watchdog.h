/*
 * The NMI watchdog's settings, reached without waiting. To change them the kernel runs a task on
 * every watched CPU, and holds a lock meanwhile that readers need too. One real-time task that
 * never sleeps can therefore hold up either for good.
 *
 * So each access is a job in a background thread. One CPU's jobs run in order, and other CPUs' run
 * beside them. A job with a deadline reports -ETIMEDOUT when that passes, and its thread goes on.
 */
#pragma once

#include "machine.h"

/* Real-time throttling lets an ordinary task run about once a second. */
#define HOG_PATIENCE_SECONDS 3

#define WATCHDOG_ANY_CPU MAX_CPUS

struct watchdog_job;

/* Called once, from the event loop. Only a look fills in @seen. */
typedef void watchdog_done(void *context, unsigned cpu, int result, struct machine_watchdog seen);

struct watchdog_request {
	unsigned cpu;
	watchdog_done *done;
	void *context;
	struct watchdog_job **handle; /* holds the job until done is called; may be NULL */
};

void watchdog_start(sd_event *loop);

/* These return 0, or a negative errno if done will not be called. */

int watchdog_look(struct watchdog_request request);
int watchdog_pause(struct watchdog_request request);

/*
 * Has no deadline. Puts the CPU back in the mask if it was @removed. Otherwise it restarts a
 * watchdog that was switched on during the lease, and found no counter.
 */
int watchdog_resume(struct watchdog_request request, bool removed);

/* Waits, a second at most, for the CPU's watchdog to resume. -ENOENT: there is no need. */
int watchdog_await(struct watchdog_request request);

/* Gives up a job's result. A change that has begun still happens. @handle may hold NULL. */
void watchdog_forget(struct watchdog_job **handle);

/* For a job that has failed. Returns -ENODEV for a deadline, so that clients take another route. */
int watchdog_explain(unsigned cpu, int result, struct error *error);
