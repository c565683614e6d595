#include "pmu/cpuid.h"

#define EXTENDED_LEAVES 0x80000000u
#define FEATURES_1_EAX_PERFMON_EXT BIT(8)

const struct cpuid_address cpuid_addresses[CPUID_SLOTS] = {
	[CPUID_VENDOR] = { 0, 0 },
	[CPUID_SIGNATURE] = { 1, 0 },
	[CPUID_FEATURES] = { 7, 0 },
	[CPUID_FEATURES_1] = { 7, 1 },
	[CPUID_PERFMON] = { 0xa, 0 },
	[CPUID_HYBRID] = { 0x1a, 0 },
	[CPUID_PERFMON_EXT] = { 0x23, 0 },
	[CPUID_PERFMON_EXT_COUNTERS] = { 0x23, 1 },
	[CPUID_PERFMON_EXT_EVENTS] = { 0x23, 3 },
	[CPUID_EXTENDED] = { 0x80000000, 0 },
	[CPUID_EXTENDED_FEATURES] = { 0x80000001, 0 },
	[CPUID_BRAND_0] = { 0x80000002, 0 },
	[CPUID_BRAND_1] = { 0x80000003, 0 },
	[CPUID_BRAND_2] = { 0x80000004, 0 },
	[CPUID_AMD_PERFMON] = { 0x80000022, 0 },
};

bool cpuid_has(const struct cpuid_leaves *leaves, enum cpuid_slot slot)
{
	struct cpuid_address address = cpuid_addresses[slot];
	enum cpuid_slot range = address.leaf < EXTENDED_LEAVES ? CPUID_VENDOR : CPUID_EXTENDED;

	if (slot == range)
		return true;
	if (address.leaf > leaves->slot[range].eax)
		return false;

	switch (slot) {
	case CPUID_FEATURES_1:
		return leaves->slot[CPUID_FEATURES].eax >= 1;
	case CPUID_PERFMON_EXT:
		return cpuid_get(leaves, CPUID_FEATURES_1).eax & FEATURES_1_EAX_PERFMON_EXT;
	case CPUID_PERFMON_EXT_COUNTERS:
	case CPUID_PERFMON_EXT_EVENTS:
		return cpuid_get(leaves, CPUID_PERFMON_EXT).eax & BIT(address.subleaf);
	default:
		return true;
	}
}

struct cpuid_registers cpuid_get(const struct cpuid_leaves *leaves, enum cpuid_slot slot)
{
	return cpuid_has(leaves, slot) ? leaves->slot[slot] : (struct cpuid_registers){ 0 };
}
