/*
 * Calls that can block, kept out of the event loop. Each runs in a thread of its own, which touches
 * nothing but its task. The loop hears through a socket that it has ended, and never joins it.
 */
#pragma once

#include <sys/queue.h>
#include <systemd/sd-event.h>

#include "base/error.h"

struct background {
	void (*work)(struct background *task); /* in the thread */
	void (*done)(struct background *task); /* in the loop; it may free the task */
	LIST_ENTRY(background) link;
	pid_t thread;
};

int background_open(sd_event *loop, struct error *error);

/* Returns 0, or a negative errno if no thread could be started. */
int background_start(struct background *task);

/* Cuts short a sleep that a signal can end. */
void background_interrupt(const struct background *task);

/* For when the loop is not running: finishes the tasks that end within @seconds. */
void background_wait(unsigned seconds);

/* Before an exit. Brings back the threads that wait for a CPU, so that they can die. */
void background_close(void);

/* For a thread: the daemon is exiting, so nothing that can block should begin. */
bool background_is_closing(void);
