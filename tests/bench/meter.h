/*
 * Measures a statement with a spare counter that sees user and kernel mode. The meter's own cost
 * is that of an empty statement, and is taken off.
 */
#pragma once

#include <pmcclient.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RUNS 200
#define NO_COUNT UINT64_MAX

/* Both emulated machines have two events, but riscv64 counts each once, and one is the meter. */
#if defined(__x86_64__)
#define N_EVENTS 4
#define EVENTS "instructions,cycles,branches,branch-misses"
#elif defined(__aarch64__)
#define N_EVENTS 2
#define EVENTS "instructions,cycles"
#else
#define N_EVENTS 1
#define EVENTS "cycles"
#endif

struct cost {
	uint64_t in_all;
	uint64_t inside; /* the instructions that the empty region itself reports */
};

struct row {
	const char *name;
	struct cost (*measure)(void);
	const char *title;
};

/* Runs each row that the arguments name, or all of them, in a process of its own. */
int run_rows(int argc, char **argv, const struct row *rows, size_t n_rows);

/* Ends a row that this machine cannot run. */
__attribute__((noreturn)) void unavailable(const char *reason);

void meter_open(void);
void meter_close(void);
struct pmc_session *session_open(const char *events, enum pmc_route route);

/* Opens the meter too: a lease is the whole PMU, so there it must be one of the lease's events. */
struct pmc_session *metered_session_open(const char *events, enum pmc_route route);

/* No arguments, so that the compiler can treat no two statements differently. */
bool meter_start(void); /* false after RUNS runs */
bool meter_stop(void);  /* false if the run was spoiled */
uint64_t meter_take_least(void);
uint64_t meter_difference(uint64_t with, uint64_t without);

static inline void keep_least(uint64_t *least, uint64_t count)
{
	*least = count < *least ? count : *least;
}

/* @afterwards runs outside the meter. */
#define LEAST(statement, afterwards)        \
	({                                  \
		while (meter_start()) {     \
			statement;          \
			if (meter_stop()) { \
				afterwards; \
			}                   \
		}                           \
		meter_take_least();         \
	})

#define COST(statement, afterwards) meter_difference(LEAST(statement, afterwards), LEAST(, ))

#ifdef __cplusplus
}
#endif
