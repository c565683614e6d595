/* Sets of CPUs, and what the kernel says about each CPU. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define MAX_CPUS 8192u

/* Room for the longest list: two CPUs of every three. */
#define CPUS_TEXT_SIZE 28672

struct cpus {
	uint64_t word[MAX_CPUS / 64];
};

#define FOR_EACH_CPU(cpu, cpus)                                    \
	for (unsigned(cpu) = cpus_next(cpus, 0); (cpu) < MAX_CPUS; \
	     (cpu) = cpus_next(cpus, (cpu) + 1))

static inline bool cpus_has(const struct cpus *cpus, unsigned cpu)
{
	return cpu < MAX_CPUS && cpus->word[cpu / 64] & BIT(cpu % 64);
}

static inline void cpus_add(struct cpus *cpus, unsigned cpu)
{
	cpus->word[cpu / 64] |= BIT(cpu % 64);
}

static inline void cpus_remove(struct cpus *cpus, unsigned cpu)
{
	cpus->word[cpu / 64] &= ~BIT(cpu % 64);
}

/* The first CPU from @from on, or MAX_CPUS. */
unsigned cpus_next(const struct cpus *cpus, unsigned from);
unsigned cpus_count(const struct cpus *cpus);
struct cpus cpus_and(const struct cpus *a, const struct cpus *b);
struct cpus cpus_without(const struct cpus *a, const struct cpus *b);

/* "0-3,8", with any spaces. An empty list is an empty set. Returns 0, -EINVAL or -ENXIO. */
int cpus_parse(struct cpus *out, const char *text, struct error *error);

/* A list that does not fit ends in "..." after a whole entry. */
const char *cpus_format(const struct cpus *cpus, char *buffer, size_t size);
int cpus_read(struct cpus *out, const char *path);

int cpus_online(struct cpus *out);

/* Returns 0, or -ENXIO with "absent" told from "offline". */
int cpu_check_online(unsigned cpu, struct error *error);
int cpu_explain_missing(unsigned cpu, bool present, const struct cpus *online, struct error *error);

/* The other online thread of this CPU's core, or -1. */
int cpu_sibling(unsigned cpu);

/* @thread 0 is the caller. */
int affinity_get(pid_t thread, struct cpus *out);
int affinity_set(pid_t thread, const struct cpus *cpus);
int affinity_pin(pid_t thread, unsigned cpu);

/* Pins the calling thread, or fails with -ENXIO or -EACCES and says why. */
int cpu_move_to(unsigned cpu, struct error *error);
