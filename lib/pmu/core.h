/* What one CPU's core PMU is: CPUID says what exists, and a table row what it means. */
#pragma once

#include "pmu/cpuid.h"
#include "pmu/registers.h"

enum pmu_style {
	PMU_STYLE_NONE,
	PMU_STYLE_INTEL, /* architectural performance monitoring, Zhaoxin included */
	PMU_STYLE_AMD,
	PMU_STYLE_KERNEL, /* not x86: only the kernel knows the counters */
};

enum pmu_core_kind {
	PMU_CORE_ANY,
	PMU_CORE_PERFORMANCE,
	PMU_CORE_EFFICIENCY,
	PMU_CORE_LOW_POWER, /* a second, older type of efficiency core */
	PMU_CORE_KINDS
};

struct pmu_core {
	enum pmu_style style;
	enum pmu_core_kind kind;
	const struct pmu_uarch *uarch; /* never NULL */
	char vendor[13], brand[49];
	bool hybrid, guest;
	unsigned family, model, stepping;
	uint32_t hybrid_id; /* CPUID 0x1A: core type in bits 31:24, native model below */
	uint32_t midr;      /* Arm's MIDR_EL1, or 0 */
	unsigned version; /* Intel: architectural version. AMD: 0 legacy, 1 extended, 2 PerfMonV2 */
	uint64_t counters;    /* as enumerated, by COUNTER_ number */
	uint64_t unusable;    /* those of them that miscount, or whose registers are not known */
	uint64_t kernel_only; /* those of the unusable that the kernel makes sound while it uses
				 them */
	unsigned gp_width, fixed_width;
	unsigned metrics_levels; /* top-down levels in PERF_METRICS */
	uint32_t architectural;  /* architectural events present, as in CPUID 0x23.3 */
	uint64_t config_bits;    /* the select bits that an event may set */
};

void pmu_core_decode(struct pmu_core *core, const struct cpuid_leaves *leaves);
void pmu_core_for_kernel(struct pmu_core *core);

/* For those who can see better than CPUID whether PERF_METRICS is there. */
void pmu_core_set_metrics(struct pmu_core *core, unsigned levels);

const char *pmu_core_name(const struct pmu_core *core);

/* "performance", "efficiency", or NULL on a machine with one kind of core. */
const char *pmu_core_kind_name(const struct pmu_core *core);

/* Linux's name for each kind's PMU: "cpu", "cpu_core" and so on. */
extern const char *const pmu_kind_prefixes[PMU_CORE_KINDS];

static inline uint64_t pmu_core_usable(const struct pmu_core *core)
{
	return core->counters & ~core->unusable;
}

unsigned pmu_counter_width(const struct pmu_core *core, unsigned counter);
uint32_t pmu_counter_msr(const struct pmu_core *core, unsigned counter);

/* The register that switches a counter on: its select, or FIXED_CTR_CTRL. */
uint32_t pmu_control_msr(const struct pmu_core *core, unsigned counter);

/* Both are 0 on a core without global registers. */
uint32_t pmu_global_control_msr(const struct pmu_core *core);
uint32_t pmu_status_clear_msr(const struct pmu_core *core);

#define COUNTER_NAME_SIZE 12

/* "gp3", "fixed1" or "metrics". Returns @buffer. */
const char *pmu_counter_name(unsigned counter, char buffer[COUNTER_NAME_SIZE]);
