/*
 * Which routes count on which CPUs, found by trying them. The survey takes no lease, writes no MSR
 * and keeps off the CPUs that others hold. census.h goes on to try the counters.
 */
#pragma once

#include "../command.h"
#include "../output.h"
#include "pmcclient.h"
#include "sys/host.h"
#include "sys/wire.h"

#ifdef __x86_64__
#define IS_X86 true
#else
#define IS_X86 false
#endif

#define FOR_EACH_ROUTE(route) \
	for (enum pmc_route route = PMC_ROUTE_MSR; (route) <= PMC_ROUTE_BROKER; (route)++)

/* 0, or a negative errno with its reason. */
struct outcome {
	int code;
	struct error reason;
};

struct route_survey {
	struct cpus cpus;       /* where it counts */
	struct outcome failure; /* why not on the others */
};

enum direct_reads {
	DIRECT_READS_UNKNOWN,
	DIRECT_READS_OFF,
	DIRECT_READS_ON,
};

struct survey {
	struct cpus online, cpuset;
	struct cpus scope; /* those of --cpu, else the cpuset */
	bool named;        /* there was a --cpu */

	struct host_pmus pmus;
	struct outcome pmu, daemon;
	bool simulated;
	bool heard_of_dead; /* the daemon has lately found a dead counter */

	struct cpus leased;
	struct cpus foreign; /* where something other than pmcd is counting */
	struct error foreign_reason;
	struct wire_clients broker_clients; /* with one CPU in scope, those that may run there */
	struct outcome msr_refusal;         /* the daemon's first, other than a busy CPU */
	enum wire_type refused_request;     /* the request that met it */
	enum direct_reads direct_reads;

	struct route_survey routes[PMC_ROUTE_BROKER + 1];
	const struct census *census; /* once that has been taken */
};

/* Leaves the thread confined to the CPUs without a lease, if there are any. Fails with -ENXIO. */
int survey_take(struct survey *survey, const struct arguments *arguments, struct error *error);

/* A route works if it counts on every CPU of --cpu, or without that option on any CPU. */
bool survey_route_works(const struct survey *survey, enum pmc_route route);

/* Returns 0 if @route works, or for PMC_ROUTE_AUTO if any does; else why not. */
int survey_require(const struct survey *survey, enum pmc_route route, struct error *error);

/* Adds "cause": its name, or null for PMC_CAUSE_UNKNOWN where nothing @failed. */
void json_add_cause(json_object *parent, enum pmc_cause cause, bool failed);

/* Adds "routes" to a report. */
void survey_add_routes(json_object *root, const struct survey *survey);

/* The exit status of a command that has printed its report, which no error object may follow. */
int fail_after_report(int code, const struct error *error);
