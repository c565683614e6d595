/*
 * A thread that moves to a CPU where a real-time task never sleeps is stuck there, and not even
 * SIGKILL ends it. So a child goes first, which its parent can fetch back.
 */
#pragma once

#include "base/error.h"

/* Fails with -EBUSY if an ordinary task gets no turn on the CPU within a few seconds. */
int cpu_check_not_hogged(unsigned cpu, struct error *error);
