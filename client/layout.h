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
#define HOT_CLEAN 32
#define HOT_HELPER_BYTES 48
#define HOT_SLOTS_OFFSET 56
#define HOT_SLOTS_WIDTH 64
#define HOT_MASK 80
#define ROUTE_STATE 304

/* Each route's state, from the start of the session. */
#define MSR_FIRST_COUNTS 304
#define MSR_JUMP_BITS 320
#define MSR_BEGIN_MOVED 336
#define MSR_END_MOVED 344
#define MSR_END_DISTURBED 352
#define MSR_SNAPSHOT_BITS 360
#define MSR_CPU 368
#define MSR_INDEX 372

#define PERF_FOLLOW_THREAD 304
#define PERF_END_DISTURBED 312
#define PERF_SNAPSHOT 320
#define PERF_SIGN 328
#define PERF_CLOCK 336
#define PERF_PAGE 344

#define REGION_COUNT 96
#define REGION_VALID 224
#define REGION_START 240
#define REGION_SNAPSHOT 464
#define REGION_IDLE 472
#define REGION_SWITCHES 480

/* struct perf_event_mmap_page and struct rseq */
#define PAGE_LOCK 8
#define PAGE_INDEX 12
#define PAGE_OFFSET 16
#define PAGE_ENABLED 24
#define PAGE_RUNNING 32
#define RSEQ_CPU_ID 4
#define RSEQ_CS 8

/* The unit tests put an instruction here that they can carry out themselves. */
#ifndef RDPMC
#define RDPMC rdpmc
#endif

#define MAX_ITEM_LANES 16
#define MAX_MSR_LANES 22 /* no formula has more than six helpers on the msr route */
#define MAX_UNROLLED_PERF_LANES 8

/* Each sits just before an abort handler, and is what libc registered. */
#define X86_RSEQ_SIGNATURE 0x53053053
#define ARM64_RSEQ_SIGNATURE 0xd428bc00
#define RISCV_RSEQ_SIGNATURE 0xf1401073
