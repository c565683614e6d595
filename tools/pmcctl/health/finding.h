/* What doctor has to say about one thing that can keep a machine from counting. */
#pragma once

#include "survey.h"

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
	uint32_t blocks; /* the routes, on some CPUs or all */
	struct error detail, remedy;
	struct error command; /* for root's shell, where one applies the remedy */
};

#define finding_set(finding, new_status, ...) \
	((finding)->status = (new_status),    \
	 error_describe(&(finding)->detail, PMC_CAUSE_UNKNOWN, __VA_ARGS__))
#define finding_block(finding, routes, ...) \
	((finding)->blocks = (routes), finding_set(finding, FINDING_PROBLEM, __VA_ARGS__))
#define finding_remedy(finding, ...) \
	error_describe(&(finding)->remedy, PMC_CAUSE_UNKNOWN, __VA_ARGS__)
#define finding_command(finding, ...) \
	error_describe(&(finding)->command, PMC_CAUSE_UNKNOWN, __VA_ARGS__)

/* Takes both from an error, which reads "cause; remedy". */
void finding_from_error(struct finding *finding, uint32_t routes, const struct error *error);

/* The daemon, which is root, can see what the caller cannot. */
bool daemon_refused_for(const struct survey *survey, const char *word);

/* "CPU 3" or "CPUs 0-3", for as long as the enclosing block lasts. */
#define CPU_LIST(cpus) \
	CELL("CPU%s %s", plural(cpus_count(cpus)), cpus_format(cpus, (char[128]){ "" }, 128))

typedef void examination(struct finding *finding, const struct survey *survey);

/* machine.c */
examination examine_virtual_machine, examine_pmu, examine_msr_module, examine_cpuid_module,
	examine_lockdown, examine_msr_writes, examine_paranoid, examine_rdpmc, examine_watchdog,
	examine_smt, examine_rseq;

/* access.c */
examination examine_unit_name, examine_daemon, examine_group, examine_cpuset;

/* occupants.c */
examination examine_leases, examine_other_users;
