/*
 * What doctor has to say about one thing that can keep a machine from counting. Each examination
 * turns the survey into one finding. It goes by what it can see itself and by the causes of the
 * survey's errors. A pmcd of the first release names no cause, and is then only quoted.
 */
#pragma once

#include "census.h"

enum finding_status {
	FINDING_OK,
	FINDING_NOTE, /* counting works, with a cost */
	FINDING_PROBLEM,
	FINDING_SKIPPED, /* it does not apply, or cannot be seen from here */
};

#define BLOCKS_MSR BIT(PMC_ROUTE_MSR)
#define BLOCKS_PERF BIT(PMC_ROUTE_PERF)
#define BLOCKS_BROKER BIT(PMC_ROUTE_BROKER)
#define BLOCKS_DAEMON (BLOCKS_MSR | BLOCKS_BROKER)
#define BLOCKS_ALL (BLOCKS_DAEMON | BLOCKS_PERF)

/* The texts are errors' texts, which are safe to print whatever went into them. */
struct finding {
	enum finding_status status;
	enum pmc_cause cause; /* of the errors that this leads to, if any */
	uint32_t blocks;      /* the routes, on some CPUs or all */
	bool repeats;         /* it follows from the finding before, and has the same remedy */
	struct error detail, remedy;
	struct error command; /* for root's shell, where one applies the remedy */
};

#define finding_set(finding, new_status, ...) \
	((finding)->status = (new_status),    \
	 error_describe(&(finding)->detail, PMC_CAUSE_UNKNOWN, __VA_ARGS__))
#define finding_block(finding, routes, why, ...)                 \
	((finding)->blocks = (routes), (finding)->cause = (why), \
	 finding_set(finding, FINDING_PROBLEM, __VA_ARGS__))
#define finding_remedy(finding, ...) \
	error_describe(&(finding)->remedy, PMC_CAUSE_UNKNOWN, __VA_ARGS__)
#define finding_command(finding, ...) \
	error_describe(&(finding)->command, PMC_CAUSE_UNKNOWN, __VA_ARGS__)

/* Takes the cause, the detail and the remedy from an error. */
void finding_from_error(struct finding *finding, uint32_t routes, const struct error *error);

/* The daemon, which is root, can see what the caller cannot. */
bool daemon_refused_for(const struct survey *survey, enum pmc_cause cause);

/* The core that the thread is on. */
struct pmu_core own_core(void);

/* "CPU 3" or "CPUs 0-3", for as long as the enclosing block lasts. */
#define CPU_LIST(cpus) \
	CELL("CPU%s %s", plural(cpus_count(cpus)), cpus_format(cpus, (char[128]){ "" }, 128))

typedef void examination(struct finding *finding, const struct survey *survey);

/* machine.c */
examination examine_virtual_machine, examine_pmu, examine_msr_module, examine_cpuid_module,
	examine_lockdown, examine_msr_writes, examine_run_space, examine_paranoid, examine_rdpmc,
	examine_watchdog, examine_smt, examine_rseq;

/* access.c */
examination examine_unit_name, examine_daemon, examine_group, examine_cpuset;

/* counting.c */
examination examine_counters, examine_hybrid, examine_spec_lock_map;

/* occupants.c */
examination examine_leases, examine_other_users;
