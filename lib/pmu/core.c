#include "pmu/core.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "pmu/uarch.h"

#define SIGNATURE_ECX_HYPERVISOR BIT(31)
#define FEATURES_EDX_RTM_ALWAYS_ABORT BIT(11)
#define FEATURES_EDX_TSX_FORCE_ABORT BIT(13)
#define FEATURES_EDX_HYBRID BIT(15)
#define PERFMON_EAX_VERSION BITS(7, 0)
#define PERFMON_EAX_GP_COUNT BITS(15, 8)
#define PERFMON_EAX_GP_WIDTH BITS(23, 16)
#define PERFMON_EAX_EVENT_BITS BITS(31, 24)
#define PERFMON_EDX_FIXED_COUNT BITS(4, 0)
#define PERFMON_EDX_FIXED_WIDTH BITS(12, 5)
#define PERFMON_EDX_NO_ANY_THREAD BIT(15)
#define PERFMON_EXT_EBX_UMASK2 BIT(0)
#define PERFMON_EXT_EBX_EQ BIT(1)
#define HYBRID_CORE_TYPE BITS(31, 24)
#define AMD_FEATURES_ECX_SIX_COUNTERS BIT(23)
#define AMD_PERFMON_EAX_V2 BIT(0)
#define AMD_PERFMON_EBX_COUNT BITS(3, 0)

#define COMMON_CONFIG_BITS (EVTSEL_EVENT | EVTSEL_UMASK | EVTSEL_EDGE | EVTSEL_INV | EVTSEL_CMASK)

/* Past these, base + n runs into registers that are not the PMU's. */
#define ADDRESSABLE (BITS(9, 0) | BITS(38, 32))
#define ADDRESSABLE_V6 (BITS(15, 0) | BITS(38, 32))
#define ADDRESSABLE_AMD BITS(5, 0)

/* Arrow Lake H has Crestmont cores beside its Skymont ones. */
#define ARROW_LAKE_H 0xc5
#define CRESTMONT 0x20000002

const char *const pmu_kind_prefixes[PMU_CORE_KINDS] = { "cpu", "cpu_core", "cpu_atom",
							"cpu_lowpower" };

static void decode_identity(struct pmu_core *core, const struct cpuid_leaves *leaves)
{
	struct cpuid_registers id = cpuid_get(leaves, CPUID_VENDOR);
	struct cpuid_registers signature = cpuid_get(leaves, CPUID_SIGNATURE);
	uint32_t words[13] = { id.ebx, id.edx, id.ecx };

	text_escape(core->vendor, sizeof(core->vendor), (char *)words);
	for (int i = 0; i < 3; i++) {
		struct cpuid_registers part = cpuid_get(leaves, CPUID_BRAND_0 + i);

		memcpy(words + 4 * i, &part, sizeof(part));
	}
	text_escape(core->brand, sizeof(core->brand), text_trim((char *)words));

	core->stepping = FIELD_GET(BITS(3, 0), signature.eax);
	core->model = FIELD_GET(BITS(7, 4), signature.eax);
	core->family = FIELD_GET(BITS(11, 8), signature.eax);
	if (core->family == 0xf)
		core->family += FIELD_GET(BITS(27, 20), signature.eax);
	if (core->family >= 6)
		core->model |= FIELD_GET(BITS(19, 16), signature.eax) << 4;
	core->guest = signature.ecx & SIGNATURE_ECX_HYPERVISOR;
}

static void decode_intel_counters(struct pmu_core *core, const struct cpuid_leaves *leaves)
{
	struct cpuid_registers perfmon = cpuid_get(leaves, CPUID_PERFMON);
	struct cpuid_registers own = cpuid_get(leaves, CPUID_PERFMON_EXT_COUNTERS);
	unsigned n_gp = FIELD_GET(PERFMON_EAX_GP_COUNT, perfmon.eax);
	unsigned n_fixed = FIELD_GET(PERFMON_EDX_FIXED_COUNT, perfmon.edx);
	uint64_t gp, fixed;

	/* Early parts under-report their three fixed counters. */
	if (core->version <= 4 && !core->guest)
		n_fixed = MAX(n_fixed, 3);
	/* Leaf 0xA gives what both core types share, unless firmware turned the E-cores off. */
	if (core->hybrid && core->uarch->hides_counters_when_hybrid && n_gp <= 6 && n_fixed <= 3) {
		n_gp += 2;
		n_fixed += 1;
	}
	gp = low_bits(n_gp);
	fixed = core->version < 2 ? 0 : low_bits(n_fixed) | (core->version >= 5 ? perfmon.ecx : 0);
	if (own.eax) {
		gp = own.eax;
		fixed = own.ebx;
	}
	core->counters = (gp & COUNTERS_GP) | FIELD_PUT(COUNTERS_FIXED, fixed);
	core->unusable = core->counters & ~(core->version >= 6 ? ADDRESSABLE_V6 : ADDRESSABLE);

	core->gp_width = FIELD_GET(PERFMON_EAX_GP_WIDTH, perfmon.eax);
	core->fixed_width = FIELD_GET(PERFMON_EDX_FIXED_WIDTH, perfmon.edx);
	if (core->fixed_width == 0)
		core->fixed_width = core->gp_width;
}

static void decode_intel(struct pmu_core *core, const struct cpuid_leaves *leaves)
{
	struct cpuid_registers perfmon = cpuid_get(leaves, CPUID_PERFMON);
	uint32_t features = cpuid_get(leaves, CPUID_FEATURES).edx;
	uint32_t extensions = cpuid_get(leaves, CPUID_PERFMON_EXT).ebx;
	uint32_t own_events = cpuid_get(leaves, CPUID_PERFMON_EXT_EVENTS).eax;
	unsigned type;

	core->hybrid = features & FEATURES_EDX_HYBRID;
	core->hybrid_id = cpuid_get(leaves, CPUID_HYBRID).eax;
	type = FIELD_GET(HYBRID_CORE_TYPE, core->hybrid_id);
	core->kind = type == 0x20 ? PMU_CORE_EFFICIENCY : PMU_CORE_PERFORMANCE;
	if (core->family == 6 && core->model == ARROW_LAKE_H && core->hybrid_id == CRESTMONT)
		core->kind = PMU_CORE_LOW_POWER;
	core->uarch = pmu_uarch_find(core);

	core->version = FIELD_GET(PERFMON_EAX_VERSION, perfmon.eax);
	if (core->version == 0 || !FIELD_GET(PERFMON_EAX_GP_COUNT, perfmon.eax))
		return;
	core->style = PMU_STYLE_INTEL;
	decode_intel_counters(core, leaves);
	core->architectural =
		own_events
			? own_events
			: ~perfmon.ebx & low_bits(FIELD_GET(PERFMON_EAX_EVENT_BITS, perfmon.eax));

	/* Such a part's counter 3 is sound only while every RTM transaction is made to abort. */
	if (features & FEATURES_EDX_TSX_FORCE_ABORT && !(features & FEATURES_EDX_RTM_ALWAYS_ABORT))
		core->kernel_only = core->counters & BIT(3);
	core->unusable |= core->kernel_only;
	/* Intel's codes mean other things there, and Linux knows only some of the fixed counters.
	 */
	for (unsigned n = 0; core->uarch->fixed_events && n < OWN_FIXED_EVENTS; n++) {
		core->architectural = 0;
		if (!core->uarch->fixed_events[n])
			core->counters &= ~BIT(COUNTER_FIXED(n));
	}

	core->config_bits = COMMON_CONFIG_BITS;
	if (core->version >= 3 && !(perfmon.edx & PERFMON_EDX_NO_ANY_THREAD))
		core->config_bits |= EVTSEL_ANY;
	if (extensions & PERFMON_EXT_EBX_UMASK2)
		core->config_bits |= EVTSEL_UMASK2;
	if (extensions & PERFMON_EXT_EBX_EQ)
		core->config_bits |= EVTSEL_EQ;
	pmu_core_set_metrics(core, core->uarch->metrics_levels);
}

static void decode_amd(struct pmu_core *core, const struct cpuid_leaves *leaves)
{
	struct cpuid_registers perfmon = cpuid_get(leaves, CPUID_AMD_PERFMON);
	unsigned n_counters = 4;

	if (core->family < 6)
		return;
	if (cpuid_get(leaves, CPUID_EXTENDED_FEATURES).ecx & AMD_FEATURES_ECX_SIX_COUNTERS) {
		core->version = 1;
		n_counters = 6;
	}
	if (perfmon.eax & AMD_PERFMON_EAX_V2 && FIELD_GET(AMD_PERFMON_EBX_COUNT, perfmon.ebx)) {
		core->version = 2;
		n_counters = FIELD_GET(AMD_PERFMON_EBX_COUNT, perfmon.ebx);
	}
	core->style = PMU_STYLE_AMD;
	core->uarch = pmu_uarch_find(core);
	core->counters = low_bits(n_counters);
	core->unusable = core->counters & ~ADDRESSABLE_AMD;
	core->gp_width = 48;
	core->config_bits = COMMON_CONFIG_BITS | (core->family >= 0x10 ? EVTSEL_AMD_EVENT_HIGH : 0);
}

void pmu_core_decode(struct pmu_core *core, const struct cpuid_leaves *leaves)
{
	*core = (struct pmu_core){ .uarch = &pmu_uarch_architectural };
	decode_identity(core, leaves);
	if (strcmp(core->vendor, "AuthenticAMD") == 0 || strcmp(core->vendor, "HygonGenuine") == 0)
		decode_amd(core, leaves);
	else
		decode_intel(core, leaves);
}

void pmu_core_for_kernel(struct pmu_core *core)
{
	*core = (struct pmu_core){
		.style = PMU_STYLE_KERNEL,
		.uarch = &pmu_uarch_kernel,
		.config_bits = UINT64_MAX,
	};
}

void pmu_core_set_metrics(struct pmu_core *core, unsigned levels)
{
	core->metrics_levels = core->counters & BIT(COUNTER_SLOTS) ? MIN(levels, 2) : 0;
	core->counters &= ~BIT(COUNTER_METRICS);
	if (core->metrics_levels)
		core->counters |= BIT(COUNTER_METRICS);
}

const char *pmu_core_name(const struct pmu_core *core)
{
	return core->uarch->name;
}

const char *pmu_core_kind_name(const struct pmu_core *core)
{
	if (!core->hybrid)
		return NULL;
	return core->kind == PMU_CORE_PERFORMANCE ? "performance" : "efficiency";
}

unsigned pmu_counter_width(const struct pmu_core *core, unsigned counter)
{
	if (counter_is_gp(counter))
		return core->gp_width;
	return counter_is_fixed(counter) ? core->fixed_width : 64;
}

uint32_t pmu_counter_msr(const struct pmu_core *core, unsigned counter)
{
	unsigned fixed = counter - COUNTER_FIXED(0);

	if (core->style == PMU_STYLE_AMD)
		return core->version ? MSR_AMD_COUNTER(counter) : MSR_AMD_LEGACY_COUNTER(counter);
	if (counter_is_gp(counter))
		return core->version >= 6 ? MSR_V6_PMC(counter) : MSR_PMC(counter);
	if (counter_is_fixed(counter))
		return core->version >= 6 ? MSR_V6_FIXED_CTR(fixed) : MSR_FIXED_CTR(fixed);
	return MSR_PERF_METRICS;
}

uint32_t pmu_control_msr(const struct pmu_core *core, unsigned counter)
{
	if (core->style == PMU_STYLE_AMD)
		return core->version ? MSR_AMD_SELECT(counter) : MSR_AMD_LEGACY_SELECT(counter);
	if (counter_is_gp(counter))
		return core->version >= 6 ? MSR_V6_PERFEVTSEL(counter) : MSR_PERFEVTSEL(counter);
	return MSR_FIXED_CTR_CTRL;
}

uint32_t pmu_global_control_msr(const struct pmu_core *core)
{
	if (core->version < 2)
		return 0;
	return core->style == PMU_STYLE_AMD ? MSR_AMD_GLOBAL_CTRL : MSR_GLOBAL_CTRL;
}

uint32_t pmu_status_clear_msr(const struct pmu_core *core)
{
	if (core->version < 2)
		return 0;
	return core->style == PMU_STYLE_AMD ? MSR_AMD_GLOBAL_STATUS_CLEAR : MSR_GLOBAL_OVF_CTRL;
}

const char *pmu_counter_name(unsigned counter, char buffer[COUNTER_NAME_SIZE])
{
	if (counter_is_gp(counter))
		snprintf(buffer, COUNTER_NAME_SIZE, "gp%u", counter);
	else if (counter_is_fixed(counter))
		snprintf(buffer, COUNTER_NAME_SIZE, "fixed%u", counter - COUNTER_FIXED(0));
	else
		snprintf(buffer, COUNTER_NAME_SIZE, "metrics");
	return buffer;
}
