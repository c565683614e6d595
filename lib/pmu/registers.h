/* The PMU's model-specific registers and their fields. */
#pragma once

#include "base/base.h"

#define MSR_PMC(n) (0xc1u + (n))
#define MSR_PERFEVTSEL(n) (0x186u + (n))
#define MSR_FIXED_CTR(n) (0x309u + (n))
#define MSR_V6_PMC(n) (0x1900u + 4 * (n))
#define MSR_V6_PERFEVTSEL(n) (0x1901u + 4 * (n))
#define MSR_V6_FIXED_CTR(n) (0x1980u + 4 * (n))
#define MSR_PERF_METRICS 0x329u
#define MSR_FIXED_CTR_CTRL 0x38du
#define MSR_GLOBAL_CTRL 0x38fu
#define MSR_GLOBAL_OVF_CTRL 0x390u
#define MSR_OFFCORE_RSP_0 0x1a6u
#define MSR_OFFCORE_RSP_1 0x1a7u
#define MSR_LOAD_LATENCY 0x3f6u
#define MSR_FRONTEND 0x3f7u

#define MSR_AMD_LEGACY_SELECT(n) (0xc0010000u + (n))
#define MSR_AMD_LEGACY_COUNTER(n) (0xc0010004u + (n))
#define MSR_AMD_SELECT(n) (0xc0010200u + 2 * (n))
#define MSR_AMD_COUNTER(n) (0xc0010201u + 2 * (n))
#define MSR_AMD_GLOBAL_STATUS 0xc0000300u
#define MSR_AMD_GLOBAL_CTRL 0xc0000301u
#define MSR_AMD_GLOBAL_STATUS_CLEAR 0xc0000302u

/* IA32_PERFEVTSELx and AMD's PERF_CTLx: one per general-purpose counter. */
#define EVTSEL_EVENT BITS(7, 0)
#define EVTSEL_UMASK BITS(15, 8)
#define EVTSEL_USR BIT(16)
#define EVTSEL_OS BIT(17)
#define EVTSEL_EDGE BIT(18)
#define EVTSEL_INT BIT(20) /* stays clear: pmcd cannot handle the interrupt */
#define EVTSEL_ANY BIT(21)
#define EVTSEL_EN BIT(22)
#define EVTSEL_INV BIT(23)
#define EVTSEL_CMASK BITS(31, 24)
#define EVTSEL_AMD_EVENT_HIGH BITS(35, 32)
#define EVTSEL_EQ BIT(36)
#define EVTSEL_UMASK2 BITS(47, 40)

/* The select bits of an event code, of 8 bits or AMD's 12, and a umask. */
#define EVTSEL(code, umask) \
	((0xff & (uint64_t)(code)) | (uint64_t)(umask) << 8 | (uint64_t)(code) >> 8 << 32)
#define EVTSEL_WITH_CMASK(cmask) ((uint64_t)(cmask) << 24)

/* Joins an odd counter to the even one below it. */
#define AMD_MERGE_SELECT (EVTSEL(0xfff, 0) | EVTSEL_EN)

/* IA32_FIXED_CTR_CTRL: one nibble per fixed counter. */
#define FIXED_OS BIT(0)
#define FIXED_USR BIT(1)
#define FIXED_ANY BIT(2)
#define FIXED_INT BIT(3)
#define FIXED_NIBBLE(n) (UINT64_C(0xf) << 4 * (n))
#define FIXED_NO_USER_RDPMC(n) BIT(33 + 4 * (n)) /* rdpmc gives 0 in user mode */

#define RDPMC_FIXED(n) ((1u << 30) + (n))
#define RDPMC_METRICS (1u << 29)

/* Counters are numbered as their bits in IA32_PERF_GLOBAL_CTRL. */
#define COUNTER_FIXED(n) (32u + (n))
#define COUNTER_INSTRUCTIONS COUNTER_FIXED(0)
#define COUNTER_CYCLES COUNTER_FIXED(1)
#define COUNTER_REF_CYCLES COUNTER_FIXED(2)
#define COUNTER_SLOTS COUNTER_FIXED(3)
#define COUNTER_METRICS 48u
#define COUNTERS_GP BITS(31, 0)
#define COUNTERS_FIXED BITS(47, 32)

static inline bool counter_is_gp(unsigned counter)
{
	return counter < COUNTER_FIXED(0);
}

static inline bool counter_is_fixed(unsigned counter)
{
	return counter >= COUNTER_FIXED(0) && counter < COUNTER_METRICS;
}

static inline uint32_t counter_rdpmc_index(unsigned counter)
{
	if (counter_is_gp(counter))
		return counter;
	return counter_is_fixed(counter) ? RDPMC_FIXED(counter - COUNTER_FIXED(0)) : RDPMC_METRICS;
}
