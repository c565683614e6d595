/* How the readers in assembly reach into a session and a region. session.c checks the offsets. */
#pragma once

#define X86_PAGE 4096

/* The three pages below a session. */
#define AT_OWNER (-3 * X86_PAGE)
#define AT_SWITCH_LOCK (-2 * X86_PAGE + PAGE_LOCK)
#define AT_STATUS (-1 * X86_PAGE)

#define HOT_BEGIN 0
#define HOT_END 8
#define HOT_RSEQ 16
#define HOT_CPU 24
#define HOT_VALID 28
#define HOT_KEEP 40
#define HOT_HELPER_BYTES 48
#define HOT_SLOTS_OFFSET 56
#define HOT_SLOTS_WIDTH 64
#define HOT_STAMP 72
#define HOT_SIGN 80
#define HOT_CLOCK 88
#define HOT_INDEX 96
#define HOT_MASK 208
#define HOT_PAGE 432

#define REGION_COUNT 96
#define REGION_VALID 224
#define REGION_START 232
#define REGION_MARK 456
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
