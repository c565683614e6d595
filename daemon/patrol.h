/*
 * Looks after the leases between requests: ends those whose guard is gone, folds counts before they
 * wrap, and retries what could not be undone. With nothing to look after, it does not wake.
 */
#pragma once

#include <systemd/sd-event.h>

/* Starts or stops the patrol to suit. Call it when a lease comes or goes. */
int patrol_adjust(sd_event *loop);
void patrol_stop(void);
