/* A client that keeps measuring one loop, and sorts its regions into right, flagged and wrong. */
#pragma once

#include "trial.h"

struct watch {
	struct pmc_session *session;
	uint64_t instructions, branches; /* of an undisturbed region */
	uint64_t n_right, n_flagged, n_wrong;
	unsigned causes;
};

/* @events starts with "instructions,branches". */
struct watch watch_start(const char *events);

/* Measures one region, and returns its verdict. */
unsigned watch_once(struct watch *watch);

/* Measures while root runs a command. Returns the command's status. */
int watch_during(struct watch *watch, const char *format, ...) PRINTF_LIKE(2);

/* No region so far was wrong, right ones are still to be had, and the session closes well. */
void check_unharmed(struct watch *watch);

/* Every region from now on has one of these causes, and the session knows that it is lost. */
void check_lost(struct watch *watch, unsigned causes);

/* Opens, counts exactly, and closes, once the CPU is free. */
void check_a_new_session_works(void);
