/*
 * A watch finds out who runs on a leased CPU while a client's command is counted there. The client
 * learns how long the command, kernel threads and other tasks ran, and never who they were.
 *
 * A connection has at most one watch. The watches of a CPU share one buffer of the kernel's
 * records, which the event loop drains as it fills. It is open only while there is a watch.
 */
#pragma once

#include "requests.h"

/* The caller has checked that the client may see @lease. */
int watch_begin(struct exchange *exchange, const struct lease *lease);
int watch_end(struct exchange *exchange, const struct lease *lease);

/*
 * Call these around each read of the lease's counters for the client. A watch tells of the time
 * from the first read to the last, since a task that runs outside it adds nothing to the counts.
 */
void watch_before_read(struct client *client, const struct lease *lease);
void watch_after_read(struct client *client, const struct lease *lease);

/* Ends the client's watch, if it has one. */
void watch_drop(struct client *client);
