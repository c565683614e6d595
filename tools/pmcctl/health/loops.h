/* Loops in assembly language, so that no compiler can change what a pass does. */
#pragma once

#include <stdint.h>

/* An architecture without one of them has NULL for its `run`. */
struct loop {
	const char *name;
	void (*run)(uint64_t passes);
};

/* 10 instructions, 8 of them additions that wait for one another, and 1 predictable branch. */
extern const struct loop loop_add;

/* 4 instructions, 1 of them a division that waits for the one before. */
extern const struct loop loop_divide;

/* 5 instructions, 1 of them a load from a line that has just been flushed. */
extern const struct loop loop_miss;

/* 3 instructions, 1 of them a locked increment. */
extern const struct loop loop_lock;

/* 2 branches, 1 of them a jump to either of two places at random. */
extern const struct loop loop_mispredict;
