/*
 * Who counts through the broker now.
 *
 * A client hangs up once it has its events, and the daemon must not hold them open, so nothing
 * tells it when they are closed. An epoll set does that bookkeeping: it holds no reference to its
 * members, and the kernel drops each as its last descriptor closes, in whichever process. The set
 * is only ever listed, and each entry carries the user and the thread.
 */
#pragma once

#include "sys/wire.h"

#define BROKER_ANY_CPU (-1)

int broker_start(struct error *error);
void broker_stop(void);

/* @event is one of a group that is about to be sent. A failure only leaves the client unlisted. */
void broker_note(int event, uid_t uid, pid_t thread);

/* The processes with such events on a live thread that may run on @cpu. */
void broker_list(struct wire_clients *out, int cpu);

/* Names them in a refusal for counters of @cpu that perf events have. Others stay as they are. */
void broker_name_clients(struct error *error, unsigned cpu);
