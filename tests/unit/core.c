#include "unit.h"

#define INTEL "GenuineIntel"
#define AMD "AuthenticAMD"

struct expected {
	const char *name;
	unsigned version;
	uint32_t gp, fixed;
	unsigned metrics_levels;
};

static struct pmu_core decode(const struct model *model, unsigned cpu)
{
	struct cpuid_leaves leaves;
	struct pmu_core core;

	model_fill(model, cpu, &leaves);
	pmu_core_decode(&core, &leaves);
	return core;
}

static void check(const char *model, const struct pmu_core *core, const struct expected *expected)
{
	uint64_t counters = expected->gp | (uint64_t)expected->fixed << 32 |
			    (expected->metrics_levels ? BIT(48) : 0);

	require(strcmp(pmu_core_name(core), expected->name) == 0 &&
			core->version == expected->version && pmu_core_usable(core) == counters &&
			core->metrics_levels == expected->metrics_levels,
		"%s: got %s, version %u, counters %#llx, %u levels", model, pmu_core_name(core),
		core->version, (unsigned long long)pmu_core_usable(core), core->metrics_levels);
}

TEST(every_generation)
{
	static const struct {
		const char *model;
		struct expected expected;
	} rows[] = {
		{ "sandybridge", { "Sandy Bridge", 3, 0xf, 0x7 } },
		{ "haswell", { "Haswell", 3, 0xf, 0x7 } },
		{ "skylake", { "Skylake", 4, 0xf, 0x7 } },
		{ "skylake-tsx", { "Skylake", 4, 0x7, 0x7 } },
		{ "icelake", { "Sunny Cove", 5, 0xff, 0xf, 1 } },
		{ "sapphirerapids", { "Golden Cove", 5, 0xff, 0xf, 2 } },
		{ "alderlake", { "Golden Cove", 5, 0xff, 0xf, 2 } },
		{ "alderlake/e", { "Gracemont", 5, 0x3f, 0x7 } },
		{ "meteorlake", { "Redwood Cove", 5, 0xff, 0xf, 2 } },
		{ "meteorlake/e", { "Crestmont", 5, 0xff, 0x7 } },
		{ "arrowlake", { "Lion Cove", 6, 0x3ff, 0xf, 2 } },
		{ "arrowlake/e", { "Skymont", 6, 0xff, 0x77 } },
		{ "tremont", { "Tremont", 5, 0xf, 0x7 } },
		{ "zen2", { "Zen 2", 1, 0x3f } },
		{ "zen4", { "Zen 4", 2, 0x3f } },
		{ "zen5", { "Zen 5", 2, 0x3f } },
		{ "guest-v2", { "Golden Cove", 2, 0xff, 0x7 } },
		{ "future", { "unknown", 6, 0xfff, 0xf } },
	};

	FOR_EACH_ROW(row, rows) {
		struct pmu_core core = core_of(row->model);

		check(row->model, &core, &row->expected);
		FOR_EACH_BIT(counter, core.counters & ~BIT(48))
			assert_int_equal(pmu_counter_width(&core, counter), 48);
	}
}

TEST(unusual_parts)
{
	/* clang-format off */
	static const struct {
		struct model model;
		struct expected expected;
	} rows[] = {
		{ { "Yonah", INTEL, 0x6e8, .perfmon = { 0x07280201 } }, { "unknown", 1, 0x3 } },
		{ { "Core 2, which under-reports", INTEL, 0x6f6, .perfmon = { 0x07280202 } },
		  { "unknown", 2, 0x3, 0x7 } },
		{ { "guest with no fixed counter", INTEL, 0x506e3, true, .perfmon = { 0x07300402 } },
		  { "Skylake", 2, 0xf } },
		{ { "Ivy Bridge, SMT off", INTEL, 0x306a9, .perfmon = { 0x07300803, 0, 0, 0x603 } },
		  { "Ivy Bridge", 3, 0xff, 0x7 } },
		{ { "Broadwell", INTEL, 0x406f1, .perfmon = { 0x07300403, 0, 0, 0x603 } },
		  { "Broadwell", 3, 0xf, 0x7 } },
		{ { "Skylake, RTM off", INTEL, 0x506e3, .perfmon = { 0x07300404, 0, 0, 0x603 },
		    .features = MODEL_TSX_FORCE_ABORT | MODEL_RTM_ALWAYS_ABORT },
		  { "Skylake", 4, 0xf, 0x7 } },
		{ { "Alder Lake, E-cores off", INTEL, 0x90672, .features = MODEL_HYBRID,
		    .perfmon = { 0x08300805, 0, 0xf, 0x8604 }, .core = { { 0x40000001 } } },
		  { "Golden Cove", 5, 0xff, 0xf, 2 } },
		{ { "Alder Lake N", INTEL, 0xb06e0, .perfmon = { 0x07300605, 0, 0x7, 0x8603 },
		    .core = { { 0x20000001 } } }, { "Gracemont", 5, 0x3f, 0x7 } },
		{ { "Arrow Lake H, low-power core", INTEL, 0xc0652, .features = MODEL_HYBRID,
		    .perfmon = { 0x07300805, 0, 0x7, 0x8603 }, .core = { { 0x20000002, 0xff, 0x7 } } },
		  { "Crestmont", 5, 0xff, 0x7 } },
		{ { "hybrid with a new core type", INTEL, 0x90672, .features = MODEL_HYBRID,
		    .perfmon = { 0x07300605, 0, 0x7, 0x8603 }, .core = { { 0x40000009 } } },
		  { "unknown", 5, 0x3f, 0x7 } },
		{ { "holes in leaf 0xA", INTEL, 0xa06f3, .perfmon = { 0x07300805, 0, 0x70, 0x8603 } },
		  { "Crestmont", 5, 0xff, 0x77 } },
		{ { "more than version 5 can address", INTEL, 0x606a6,
		    .perfmon = { 0x08302005, 0, 0xffff, 0x8604 } },
		  { "Sunny Cove", 5, 0x3ff, 0x7f, 1 } },
		{ { "Zhaoxin with Haswell's number", "CentaurHauls", 0x306c3,
		    .perfmon = { 0x07300402, 0, 0, 0x603 } }, { "unknown", 2, 0xf, 0x7 } },
		{ { "Hygon", "HygonGenuine", 0x900f11, .amd_six_counters = true }, { "Zen", 1, 0x3f } },
		{ { "K8", AMD, 0x20f32 }, { "unknown", 0, 0xf } },
		{ { "Naples", AMD, 0x800f12, .amd_six_counters = true }, { "Zen", 1, 0x3f } },
		{ { "Milan", AMD, 0xa00f11, .amd_six_counters = true }, { "Zen 3", 1, 0x3f } },
		{ { "Cezanne", AMD, 0xa50f00, .amd_six_counters = true }, { "Zen 3", 1, 0x3f } },
		{ { "Raphael", AMD, 0xa60f12, .amd_v2_counters = 6 }, { "Zen 4", 2, 0x3f } },
		{ { "family 1Ah, model D0", AMD, 0xbd0f00, .amd_v2_counters = 6 }, { "Zen 5", 2, 0x3f } },
		{ { "family 1Ah, model B0", AMD, 0xbb0f00, .amd_v2_counters = 8 }, { "unknown", 2, 0x3f } },
	};
	/* clang-format on */

	FOR_EACH_ROW(row, rows) {
		struct pmu_core core = decode(&row->model, 0);

		check(row->model.name, &core, &row->expected);
	}
}

TEST(parts_without_a_pmu)
{
	static const struct model models[] = {
		{ "Pentium 4", INTEL, 0xf29 },
		{ "K6", AMD, 0x58c },
		{ "a version and no counter", INTEL, 0x506e3, true, .perfmon = { 0x07300002 } },
	};

	FOR_EACH_ROW(model, models) {
		assert_int_equal(decode(model, 0).style, PMU_STYLE_NONE);
		assert_int_equal(decode(model, 0).counters, 0);
	}
	assert_int_equal(core_of("nopmu").style, PMU_STYLE_NONE);
	assert_true(core_of("nopmu").guest);
}

TEST(identity)
{
	struct pmu_core zen4 = core_of("zen4"), big = core_of("arrowlake");
	struct pmu_core small = core_of("arrowlake/e");

	assert_string_equal(zen4.vendor, AMD);
	assert_string_equal(zen4.brand, "Simulated zen4");
	assert_true(zen4.family == 0x19 && zen4.model == 0x11 && zen4.stepping == 1);
	assert_true(big.family == 6 && big.model == 0xc6 && big.stepping == 2);
	assert_null(pmu_core_kind_name(&zen4));
	assert_string_equal(pmu_core_kind_name(&big), "performance");
	assert_string_equal(pmu_core_kind_name(&small), "efficiency");
}

TEST(select_bits_follow_cpuid)
{
	assert_int_equal(core_of("skylake").config_bits, 0xffa4ffff);
	assert_int_equal(core_of("guest-v2").config_bits, 0xff84ffff);
	assert_int_equal(core_of("icelake").config_bits, 0xff84ffff);
	assert_int_equal(core_of("arrowlake").config_bits, 0xff10ff84ffff);
	assert_int_equal(core_of("zen4").config_bits, 0xfff84ffff);
}

TEST(addresses)
{
	static const struct {
		const char *model;
		unsigned counter;
		uint32_t value, control, global, clear, rdpmc;
	} rows[] = {
		{ "skylake", 3, 0xc4, 0x189, 0x38f, 0x390, 3 },
		{ "icelake", 35, 0x30c, 0x38d, 0x38f, 0x390, 0x40000003 },
		{ "icelake", 48, 0x329, 0x38d, 0x38f, 0x390, 0x20000000 },
		{ "arrowlake", 9, 0x1924, 0x1925, 0x38f, 0x390, 9 },
		{ "arrowlake/e", 38, 0x1998, 0x38d, 0x38f, 0x390, 0x40000006 },
		{ "zen2", 5, 0xc001020b, 0xc001020a, 0, 0, 5 },
		{ "zen4", 0, 0xc0010201, 0xc0010200, 0xc0000301, 0xc0000302, 0 },
	};
	struct pmu_core k8 = decode(&(struct model){ "K8", AMD, 0x20f32 }, 0);

	FOR_EACH_ROW(row, rows) {
		struct pmu_core core = core_of(row->model);

		assert_int_equal(pmu_counter_msr(&core, row->counter), row->value);
		assert_int_equal(pmu_control_msr(&core, row->counter), row->control);
		assert_int_equal(pmu_global_control_msr(&core), row->global);
		assert_int_equal(pmu_status_clear_msr(&core), row->clear);
		assert_int_equal(counter_rdpmc_index(row->counter), row->rdpmc);
	}
	assert_int_equal(pmu_counter_msr(&k8, 3), 0xc0010007);
	assert_int_equal(pmu_control_msr(&k8, 3), 0xc0010003);
}

TEST(leaves_past_the_highest_are_ignored)
{
	struct cpuid_leaves leaves;
	struct pmu_core core;

	assert_true(model_leaves("arrowlake", 0, &leaves));
	leaves.slot[CPUID_VENDOR].eax = 0x20;
	pmu_core_decode(&core, &leaves);
	assert_int_equal(core.counters, 0x7000000ff);
	leaves.slot[CPUID_VENDOR].eax = 9;
	pmu_core_decode(&core, &leaves);
	assert_int_equal(core.style, PMU_STYLE_NONE);
}

TEST(metrics_need_the_slots_counter)
{
	struct pmu_core with = core_of("future"), without = core_of("skylake");

	pmu_core_set_metrics(&with, 9);
	pmu_core_set_metrics(&without, 2);
	assert_true(with.metrics_levels == 2 && with.counters & BIT(48));
	assert_true(without.metrics_levels == 0 && !(without.counters & BIT(48)));
	pmu_core_set_metrics(&with, 0);
	assert_false(with.counters & BIT(48));
}

TEST(garbage_never_gives_a_foreign_address)
{
	static const char *const bases[] = { "skylake", "alderlake", "arrowlake", "zen2", "zen5" };
	struct random random = { 1 };
	unsigned n_checked = 0;

	for (int round = 0; round < 20000; round++) {
		struct cpuid_leaves leaves;
		struct pmu_core core;

		assert_true(model_leaves(RANDOM_PICK(&random, bases), round, &leaves));
		for (unsigned slot = round % 16 != 0; slot < CPUID_SLOTS; slot++) {
			uint64_t noise[2] = { random_next(&random), random_next(&random) };

			if (random_one_in(&random, 3))
				memcpy(&leaves.slot[slot], noise, sizeof(noise));
		}
		/* Most random bytes would mean version 6 or later. */
		if (random_one_in(&random, 2))
			leaves.slot[CPUID_PERFMON].eax &= ~0xf8u;
		pmu_core_decode(&core, &leaves);

		FOR_EACH_BIT(counter, pmu_core_usable(&core)) {
			assert_true(model_may_write(&core, pmu_counter_msr(&core, counter)));
			assert_true(model_may_write(&core, pmu_control_msr(&core, counter)));
			n_checked++;
		}
		for (const char *letter = core.brand; *letter; letter++)
			assert_in_range(*letter, ' ', '~');
	}
	assert_true(n_checked > 50000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_generation),
		cmocka_unit_test(unusual_parts),
		cmocka_unit_test(parts_without_a_pmu),
		cmocka_unit_test(identity),
		cmocka_unit_test(select_bits_follow_cpuid),
		cmocka_unit_test(addresses),
		cmocka_unit_test(leaves_past_the_highest_are_ignored),
		cmocka_unit_test(metrics_need_the_slots_counter),
		cmocka_unit_test(garbage_never_gives_a_foreign_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
