/* The CPUID leaves of some processors, for the tests and the simulator. */
#pragma once

#include "pmu/core.h"

/* The few register values that say what a PMU is. Those left 0 are absent. */
struct model {
	const char *name, *vendor;
	uint32_t signature; /* leaf 1 EAX */
	bool guest, amd_six_counters;
	uint32_t features;              /* leaf 7 EDX */
	struct cpuid_registers perfmon; /* leaf 0xA */
	struct model_core {
		uint32_t id;                /* leaf 0x1A EAX */
		uint32_t gp, fixed, events; /* leaf 0x23: 1 EAX, 1 EBX and 3 EAX */
		uint32_t extensions;        /* leaf 0x23.0 EBX */
	} core[2];                          /* a hybrid's even and odd CPUs */
	unsigned amd_v2_counters;
};

#define MODEL_RTM_ALWAYS_ABORT (1u << 11)
#define MODEL_TSX_FORCE_ABORT (1u << 13)
#define MODEL_HYBRID (1u << 15)

/* Ends with NULL. */
extern const char *const model_names[];

/* Returns false for an unknown name. On a hybrid, even CPUs are P-cores and odd ones E-cores. */
bool model_leaves(const char *name, unsigned cpu, struct cpuid_leaves *out);

/* The same for a model that the caller describes. */
void model_fill(const struct model *model, unsigned cpu, struct cpuid_leaves *out);

/* Whether Intel or AMD documents @msr as a register of this core's PMU that a lease may write. */
bool model_may_write(const struct pmu_core *core, uint32_t msr);
