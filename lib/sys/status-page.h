/*
 * The first word of a lease's status page, which clients map read-only. The readers in assembly
 * include this too. It is part of the wire protocol.
 *
 *   31:0   a robust futex that the daemon holds; the kernel sets bit 30 when it dies
 *   35:32  why the lease ended, as an enum wire_end; 0 while it lasts
 *   45:36  goes up before any counter can have wrapped twice
 *   63:46  goes up twice for each reset of slots and PERF_METRICS: odd during one
 */
#pragma once

#define STATUS_DAEMON_DIED 0x0000000040000000
#define STATUS_ENDED 0x0000000f00000000
#define STATUS_EPOCH 0x00003ff000000000
#define STATUS_RESETS 0xffffc00000000000
#define STATUS_RESETTING 0x0000400000000000

/* A region keeps the word less these bits, so that one comparison at its end finds everything. */
#define STATUS_NEVER_GOOD (STATUS_DAEMON_DIED | STATUS_ENDED | STATUS_RESETTING)
