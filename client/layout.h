/* How the readers in assembly reach into a session and a region. The C files check each offset. */
#pragma once

#define X86_PAGE 4096

/* The three pages below a session. */
#define AT_OWNER (-3 * X86_PAGE)
#define AT_SWITCH_LOCK (-2 * X86_PAGE + PAGE_LOCK)
#define AT_STATUS (-1 * X86_PAGE)

#define HOT_BEGIN 0
#define HOT_END 8
#define HOT_RSEQ 16
#define HOT_VALID 32
#define HOT_HELPER_BYTES 40
#define HOT_SLOTS_OFFSET 48
#define HOT_SLOTS_WIDTH 56
#define HOT_MASK 64
#define ROUTE_STATE 288

/* Each route's state, from the start of the session. */
#define MSR_BEGIN_MOVED 288
#define MSR_END_MOVED 296
#define MSR_END_DISTURBED 304
#define MSR_SNAPSHOT_BITS 312
#define MSR_CPU 320
#define MSR_INDEX 324

#define PERF_FOLLOW_THREAD 288
#define PERF_END_DISTURBED 296
#define PERF_SNAPSHOT 304
#define PERF_SIGN 312
#define PERF_CLOCK 320
#define PERF_PAGE 328

#define REGION_COUNT 96
#define REGION_VALID 224
#define REGION_START 232
#define REGION_SNAPSHOT 456
#define REGION_IDLE 464
#define REGION_SWITCHES 472

/* struct perf_event_mmap_page and struct rseq */
#define PAGE_LOCK 8
#define PAGE_INDEX 12
#define PAGE_OFFSET 16
#define PAGE_ENABLED 24
#define PAGE_RUNNING 32
#define RSEQ_CPU_ID 4
#define RSEQ_CS 8

/*
 * A count with this bit set is negative: someone has written the counter. A true one that large
 * spans an epoch of the status page, and is flagged for that.
 */
#define BACKWARDS_BIT 46

#define MAX_ITEM_LANES 16
#define MAX_MSR_LANES 22 /* no formula has more than six helpers on the msr route */
#define MAX_UNROLLED_PERF_LANES 8

/* Each sits just before an abort handler, and is what libc registered. */
#define X86_RSEQ_SIGNATURE 0x53053053
#define ARM64_RSEQ_SIGNATURE 0xd428bc00
#define RISCV_RSEQ_SIGNATURE 0xf1401073
