#include "models.h"

#include <stdio.h>
#include <string.h>

/* clang-format off */
#define INTEL "GenuineIntel"
#define AMD "AuthenticAMD"
#define VERSION_3 .perfmon = { 0x07300403, 0, 0, 0x603 }
#define VERSION_4 .perfmon = { 0x07300404, 0, 0, 0x603 }
#define WITH_SLOTS .perfmon = { 0x08300805, 0, 0xf, 0x8604 }

#define MODELS(X) \
	X("sandybridge", INTEL, 0x206a7, VERSION_3) \
	X("haswell", INTEL, 0x306f2, VERSION_3) \
	X("skylake", INTEL, 0x506e3, VERSION_4) \
	X("skylake-tsx", INTEL, 0x506e3, VERSION_4, .features = MODEL_TSX_FORCE_ABORT) \
	X("icelake", INTEL, 0x606a6, WITH_SLOTS) \
	X("sapphirerapids", INTEL, 0x806f8, WITH_SLOTS) \
	X("alderlake", INTEL, 0x90672, .features = MODEL_HYBRID, \
	  .perfmon = { 0x07300605, 0, 0x7, 0x8603 }, .core = { { 0x40000001 }, { 0x20000001 } }) \
	X("meteorlake", INTEL, 0xa06a4, .features = MODEL_HYBRID, \
	  .perfmon = { 0x07300805, 0, 0x7, 0x8603 }, \
	  .core = { { 0x40000002, 0xff, 0xf, 0xdff }, { 0x20000002, 0xff, 0x7, 0x7f } }) \
	X("arrowlake", INTEL, 0xc0662, .features = MODEL_HYBRID, \
	  .perfmon = { 0x0d300806, 0x280, 0x7, 0x8603 }, \
	  .core = { { 0x40000003, 0x3ff, 0xf, 0x1dff, 3 }, { 0x20000003, 0xff, 0x77, 0x1f7f, 3 } }) \
	X("tremont", INTEL, 0x90661, .perfmon = { 0x07300405, 0, 0x7, 0x8603 }, \
	  .core = { { 0x20000000 } }) \
	X("novalake", INTEL, 0x300f10, .features = MODEL_HYBRID, \
	  .perfmon = { 0x0d300806, 0x280, 0x7, 0x8603 }, \
	  .core = { { 0x40000005, 0xff, 0xf, 0x1dff, 3 }, { 0x20000005, 0xff, 0x77, 0x1f7f, 3 } }) \
	X("zhaoxin", "CentaurHauls", 0x307b0, .perfmon = { 0x07300402, 0, 0, 0x603 }) \
	X("bulldozer", AMD, 0x600f20, .amd_six_counters = true) \
	X("zen2", AMD, 0x830f10, .amd_six_counters = true) \
	X("zen4", AMD, 0xa10f11, .amd_six_counters = true, .amd_v2_counters = 6) \
	X("zen5", AMD, 0xb00f21, .amd_six_counters = true, .amd_v2_counters = 6) \
	X("guest-v2", INTEL, 0x806f8, .guest = true, .perfmon = { 0x08300802, 0x80, 0, 0x8603 }) \
	X("future", INTEL, 0x500f10, .perfmon = { 0x0d300806, 0, 0xf, 0x8604 }, \
	  .core = { { 0x4000007f, 0xfff, 0xf, 0x1fff, 3 } }) \
	X("nopmu", INTEL, 0x806f8, .guest = true)

#define ROW(...) { __VA_ARGS__ },
#define NAME(name, ...) name,

static const struct model models[] = { MODELS(ROW) };
const char *const model_names[] = { MODELS(NAME) NULL };
/* clang-format on */

static void fill_identity(const struct model *model, struct cpuid_registers *slot)
{
	char brand[3 * sizeof(*slot)] = "";

	memcpy(&slot[CPUID_VENDOR].ebx, model->vendor, 4);
	memcpy(&slot[CPUID_VENDOR].edx, model->vendor + 4, 4);
	memcpy(&slot[CPUID_VENDOR].ecx, model->vendor + 8, 4);
	slot[CPUID_SIGNATURE].eax = model->signature;
	slot[CPUID_SIGNATURE].ecx = model->guest ? BIT(31) : 0;
	snprintf(brand, sizeof(brand), "Simulated %s", model->name);
	memcpy(&slot[CPUID_BRAND_0], brand, sizeof(brand));
}

void model_fill(const struct model *model, unsigned cpu, struct cpuid_leaves *out)
{
	const struct model_core *core = &model->core[model->features & MODEL_HYBRID ? cpu % 2 : 0];
	struct cpuid_registers *slot = out->slot;

	*out = (struct cpuid_leaves){ 0 };
	fill_identity(model, slot);
	slot[CPUID_VENDOR].eax = core->gp ? 0x23 : core->id ? 0x20 : 0xd;
	slot[CPUID_FEATURES].edx = model->features;
	slot[CPUID_PERFMON] = model->perfmon;
	slot[CPUID_HYBRID].eax = core->id;
	if (core->gp) {
		slot[CPUID_FEATURES].eax = 1;
		slot[CPUID_FEATURES_1].eax = BIT(8);
		slot[CPUID_PERFMON_EXT] = (struct cpuid_registers){ 0xb, core->extensions };
		slot[CPUID_PERFMON_EXT_COUNTERS] =
			(struct cpuid_registers){ core->gp, core->fixed };
		slot[CPUID_PERFMON_EXT_EVENTS].eax = core->events;
	}

	slot[CPUID_EXTENDED].eax = model->amd_v2_counters ? 0x80000028 : 0x80000008;
	slot[CPUID_EXTENDED_FEATURES].ecx = model->amd_six_counters ? BIT(23) : 0;
	slot[CPUID_AMD_PERFMON].eax = model->amd_v2_counters > 0;
	slot[CPUID_AMD_PERFMON].ebx = model->amd_v2_counters;
}

bool model_leaves(const char *name, unsigned cpu, struct cpuid_leaves *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
		if (strcmp(models[i].name, name) == 0) {
			model_fill(&models[i], cpu, out);
			return true;
		}
	}
	return false;
}

bool model_may_write(const struct pmu_core *core, uint32_t msr)
{
	static const struct {
		enum pmu_style style;
		unsigned first_version, last_version;
		uint32_t first, last;
	} ranges[] = {
		{ PMU_STYLE_INTEL, 1, 5, 0xc1, 0xca },
		{ PMU_STYLE_INTEL, 1, 5, 0x186, 0x18f },
		{ PMU_STYLE_INTEL, 1, 5, 0x309, 0x30f },
		{ PMU_STYLE_INTEL, 6, 255, 0x1900, 0x1998 },
		{ PMU_STYLE_INTEL, 1, 255, 0x1a6, 0x1a7 },
		{ PMU_STYLE_INTEL, 1, 255, 0x329, 0x329 },
		{ PMU_STYLE_INTEL, 1, 255, 0x38d, 0x38d },
		{ PMU_STYLE_INTEL, 2, 255, 0x38f, 0x390 },
		{ PMU_STYLE_INTEL, 1, 255, 0x3f6, 0x3f7 },
		{ PMU_STYLE_AMD, 0, 0, 0xc0010000, 0xc0010007 },
		{ PMU_STYLE_AMD, 1, 2, 0xc0010200, 0xc001020b },
		{ PMU_STYLE_AMD, 2, 2, 0xc0000301, 0xc0000302 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		if (ranges[i].style == core->style && core->version >= ranges[i].first_version &&
		    core->version <= ranges[i].last_version && msr >= ranges[i].first &&
		    msr <= ranges[i].last)
			return true;
	return false;
}
