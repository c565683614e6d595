/* The CPUID leaves that describe one CPU's PMU, whoever read them. */
#pragma once

#include "base/error.h"

/* The order is part of the wire format: add at the end. */
enum cpuid_slot {
	CPUID_VENDOR,
	CPUID_SIGNATURE,
	CPUID_FEATURES,
	CPUID_FEATURES_1,
	CPUID_PERFMON,
	CPUID_HYBRID,
	CPUID_PERFMON_EXT,
	CPUID_PERFMON_EXT_COUNTERS,
	CPUID_PERFMON_EXT_EVENTS,
	CPUID_EXTENDED,
	CPUID_EXTENDED_FEATURES,
	CPUID_BRAND_0,
	CPUID_BRAND_1,
	CPUID_BRAND_2,
	CPUID_AMD_PERFMON,
	CPUID_SLOTS
};

struct cpuid_address {
	uint32_t leaf, subleaf;
};

struct cpuid_registers {
	uint32_t eax, ebx, ecx, edx;
};

/* Slots past the CPU's highest leaf may hold anything; cpuid_get() hides them. */
struct cpuid_leaves {
	struct cpuid_registers slot[CPUID_SLOTS];
};

extern const struct cpuid_address cpuid_addresses[CPUID_SLOTS];

/* Whether the CPU has this leaf. It consults only slots that come before @slot. */
bool cpuid_has(const struct cpuid_leaves *leaves, enum cpuid_slot slot);

/* The leaf's registers, or zeros if the CPU lacks it. */
struct cpuid_registers cpuid_get(const struct cpuid_leaves *leaves, enum cpuid_slot slot);

#define CPUID_DUMP_MAX_BYTES (64u << 20)
#define CPUID_DUMP_MAX_CPUS 8192u

struct cpuid_dump {
	unsigned n_cpus;
	struct cpuid_dump_cpu {
		unsigned cpu;
		struct cpuid_leaves leaves;
	} * cpus;
};

/* Reads the output of `cpuid -r`. @name is for messages. Returns 0 or -EINVAL or -ENOMEM. */
int cpuid_dump_parse(struct cpuid_dump *out, const char *name, const char *text, size_t size,
		     struct error *error);
void cpuid_dump_free(struct cpuid_dump *dump);
