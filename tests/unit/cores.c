/* What particular cores make of events: their own codes, their limits, and their errata. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "pmu/perf-attr.h"
#include "pmu/plan.h"
#include "sys/pmu-events.h"
#include "unit.h"

#define F(n) BIT(32 + (n))
#define NONE 0

static int resolve(const char *text, const struct pmu_core *core, struct pmu_event *event)
{
	struct pmu_item item;
	struct error error;

	require(pmu_item_parse(&item, text, NULL, &error) == 0, "%s", error.text);
	return pmu_item_resolve(&item, core, event, NULL);
}

static struct pmu_core core_with(const char *vendor, uint32_t signature, uint32_t hybrid_id)
{
	const struct model model = {
		"",
		vendor,
		signature,
		.perfmon = { 0x07300402, 0, 0, 0x603 },
		.core = { { hybrid_id } },
		.amd_six_counters = true,
	};
	struct cpuid_leaves leaves;
	struct pmu_core core;

	model_fill(&model, 0, &leaves);
	pmu_core_decode(&core, &leaves);
	return core;
}

TEST(portable_names_have_each_cores_codes)
{
	static const struct {
		const char *vendor;
		uint32_t signature, hybrid_id;
		const char *core, *name;
		uint64_t config;
	} rows[] = {
		{ "AuthenticAMD", 0x830f10, 0, "Zen 2", "l1d-misses", 0xc860 },
		{ "AuthenticAMD", 0xa00f11, 0, "Zen 3", "l1d-misses", 0xe860 },
		{ "AuthenticAMD", 0xa10f11, 0, "Zen 4", "l1d-misses", 0xe860 },
		{ "AuthenticAMD", 0xbd0f70, 0, "Zen 5", "l1d-misses", 0xe060 },
		{ "AuthenticAMD", 0xbd0f80, 0, "Zen 6", "l1d-misses", 0xe060 },
		{ "AuthenticAMD", 0xb50f00, 0, "Zen 6", "l2-misses", 0x0864 },
		{ "AuthenticAMD", 0xbb0f00, 0, "unknown", "l2-misses", NONE },
		{ "GenuineIntel", 0xd0670, 0, "Golden Cove", "l2-misses", 0x10d1 },
		{ "GenuineIntel", 0x400f10, 0, "Panther Cove", "l2-misses", NONE },
		{ "GenuineIntel", 0x300f10, 0x40000005, "Coyote Cove", "l1d-misses", 0x10d1 },
		{ "GenuineIntel", 0x300f10, 0x40000005, "Coyote Cove", "l2-misses", NONE },
		{ "GenuineIntel", 0x300f10, 0x20000005, "Arctic Wolf", "l2-misses", NONE },
		{ "CentaurHauls", 0x6fe, 0, "ZX-C", "instructions", NONE },
		{ "CentaurHauls", 0x107b5, 0, "ZX-D", "branches", 0x0700 },
		{ "CentaurHauls", 0x107b5, 0, "ZX-D", "cache-misses", 0x051a },
		{ "  Shanghai  ", 0x307b0, 0, "ZX-E", "branch-misses", 0x0029 },
		{ "  Shanghai  ", 0x307b0, 0, "ZX-E", "l3-misses", NONE },
		{ "CentaurHauls", 0x607b1, 0, "unknown", "cycles", 0x0082 },
		{ "CentaurHauls", 0x607b1, 0, "unknown", "branches", NONE },
		{ "CentaurHauls", 0x607b1, 0, "unknown", "ref-cycles", NONE },
	};
	const struct pmu_core nova = core_of("novalake");
	struct pmu_event event;

	FOR_EACH_ROW(row, rows) {
		const struct pmu_core core = core_with(row->vendor, row->signature, row->hybrid_id);
		int r = resolve(row->name, &core, &event);

		assert_string_equal(pmu_core_name(&core), row->core);
		require(row->config ? r == 0 && event.config == row->config : r == -ENOENT,
			"%s on %s", row->name, row->core);
	}
	assert_int_equal(resolve("l2-misses", &nova, &event), 0);
	assert_int_equal(event.config, 0x8000000000d1);
}

TEST(perf_is_asked_for_zhaoxins_fixed_counters_by_its_codes)
{
	const struct pmu_core core = core_of("zhaoxin");
	const struct event_list events = events_of(&core, "cycles,instructions,0x3c");
	struct pmu_plan plan;

	assert_int_equal(pmu_plan_build(&plan, &core, events.event, events.n, NULL), 0);
	assert_int_equal(plan.counters[0].number, COUNTER_CYCLES);
	assert_int_equal(pmu_perf_attr(&plan.counters[0], &core, 0).config, 0x82);
	assert_int_equal(pmu_event_counters(&events.event[2], &core), 0xf);
	assert_int_equal(pmu_perf_attr(&plan.counters[plan.guard], &core, 0).config, 0x83);
}

TEST(counter_limits)
{
	static const struct {
		const char *model, *event;
		uint64_t counters;
	} rows[] = {
		{ "bulldozer", "cycles", 0x07 },     { "bulldozer", "instructions", 0x3f },
		{ "bulldozer", "0x00:0x0f", 0x38 },  { "bulldozer", "0x00:0x11", 0x08 },
		{ "bulldozer", "0x03:0xff", 0x08 },  { "bulldozer", "0x04:0x01", 0x38 },
		{ "bulldozer", "0x04:0x03", 0x08 },  { "bulldozer", "0x2e:0x00", 0x09 },
		{ "bulldozer", "0x31:0x01", 0x07 },  { "bulldozer", "0x31:0x03", NONE },
		{ "bulldozer", "0x41:0x01", 0x3f },  { "bulldozer", "0x1c0:0x01", 0x38 },
		{ "bulldozer", "0x187:0x00", 0x01 }, { "bulldozer", "0xdb:0x01", 0x3f },
		{ "bulldozer", "0x1db:0x01", 0x07 }, { "bulldozer", "0xe0:0x01", NONE },
		{ "novalake", "0xd1:0x10", 0x0f },   { "novalake", "0xcd:0x01", 0xfc },
		{ "novalake", "0xd2:0x01", 0xff },   { "novalake/e", "0x75:0x02", 0x02 },
	};

	FOR_EACH_ROW(row, rows) {
		const struct pmu_core core = core_of(row->model);
		const struct event_list events = events_of(&core, row->event);

		require(pmu_event_counters(&events.event[0], &core) == row->counters, "%s on %s",
			row->event, row->model);
	}
}

TEST(an_offcore_value_must_be_able_to_match)
{
	static const char *const rows[][3] = {
		{ "sandybridge", "0xbb:0x01:config1=0x1", "a response bit" },
		{ "sandybridge", "0xb7:0x01:config1=0x10000", "a request bit" },
		{ "sandybridge", "0xb7:0x01:config1=0x3c0001", "a snoop bit" },
		{ "haswell", "0xb7:0x01:config1=0x3f80000001", "a supplier bit" },
		{ "haswell", "0xb7:0x01:config1=0x3f803c0001", NULL },
		{ "skylake", "0xb7:0x01:config1=0x401c0004", NULL },
		{ "sapphirerapids", "0x2a:0x01:config1=0x3", "a response bit" },
		{ "tremont", "0xb7:0x01:config1=0x3000000000000", "a response bit" },
		{ "tremont", "0xb7:0x01:config1=0x8003000000000000", NULL },
		{ "alderlake/e", "0xb7:0x01:config1=0x800000010000", NULL },
	};

	FOR_EACH_ROW(row, rows) {
		const struct pmu_core core = core_of((*row)[0]);
		const struct event_list events = events_of(&core, (*row)[1]);
		struct pmu_counter counter;
		struct error error;

		assert_int_equal(pmu_place(&core, events.event, 1, &counter, &error),
				 (*row)[2] ? -EINVAL : 0);
		if ((*row)[2])
			assert_contains(error.text, (*row)[2]);
	}
}

TEST(only_libpfms_raw_form_carries_rings)
{
	const struct pmu_core core = core_of("skylake");
	const struct event_list events = events_of(&core, "r5300c4,cpu/config=0x5200c4/,0x5300c4");

	for (unsigned i = 0; i < events.n; i++) {
		assert_int_equal(events.event[i].config, 0xc4);
		assert_int_equal(events.event[i].flags, i < 2 ? PMU_EVENT_USER : PMU_EVENT_RINGS);
	}
}

TEST(a_hybrids_raw_form_holds_for_one_type_of_core)
{
	const struct pmu_core cores[] = {
		core_of("arrowlake"),
		core_of("arrowlake/e"),
		core_with("GenuineIntel", 0xc0652, 0x20000002),
	};
	const struct pmu_event event = { EVTSEL(0xd1, 0x10) | EVTSEL_WITH_CMASK(2), .counters = 0x3,
					 .flags = PMU_EVENT_RINGS | PMU_EVENT_ALONE };
	char text[PMU_EVENT_TEXT_SIZE];
	struct pmu_event again;

	FOR_EACH_ROW(own, cores) {
		struct pmu_core hybrid = *own;

		hybrid.hybrid = true;
		pmu_event_format_for(&event, &hybrid, text);
		FOR_EACH_ROW(other, cores)
			assert_int_equal(resolve(text, other, &again), other == own ? 0 : -ENOENT);
		assert_memory_equal(&again, &event, sizeof(event));
	}
	assert_string_equal(text, "cpu_lowpower/event=0xd1,umask=0x10,cmask=2,alone/uk@0-1");
	assert_int_equal(resolve("cpu_atom/cycles/", &cores[2], &again), 0);
}

TEST(linux_halves_the_counters_beside_a_leaking_event)
{
	static const struct {
		const char *model, *list;
		uint64_t taken;
		int result;
	} rows[] = {
		{ "haswell", "l1d-misses,l2-hits,l2-misses", 0, -ENOSPC },
		{ "haswell", "l2-misses,branches,0xc0,cycles,ref-cycles", 0, 0 },
		{ "haswell", "l2-misses,branches,cycles", F(1), -ENOSPC },
		{ "haswell", "branches,branch-misses,cache-misses", 0, 0 },
		{ "skylake", "l1d-misses,l2-hits,l2-misses", 0, 0 },
	};

	FOR_EACH_ROW(row, rows) {
		const struct pmu_core core = core_of(row->model);
		const struct event_list events = events_of(&core, row->list);

		assert_int_equal(
			pmu_check_half_rule(&core, events.event, events.n, row->taken, NULL),
			row->result);
	}
}

TEST(narrow_counters_are_folded_sooner)
{
	const struct pmu_core wide = core_of("skylake");
	struct pmu_core narrow = wide;
	struct pmu_plan plan;

	narrow.gp_width = narrow.fixed_width = 40;
	assert_int_equal(pmu_plan_build(&plan, &narrow, NULL, 0, NULL), 0);
	assert_int_equal(pmu_plan_fold_seconds(&plan, &narrow), 3);
	assert_int_equal(pmu_plan_fold_seconds(&plan, &wide), 900);
}

TEST(a_generic_event_goes_by_the_code_in_sysfs)
{
	char top[] = "/tmp/pmcd-sysfs-XXXXXX", events[64], file[96];
	const struct host_pmu pmu = { ".", 9 };
	struct perf_event_attr attr;
	struct pmu_counter counter;
	struct pmu_core core;
	FILE *stream;

	assert_non_null(mkdtemp(top));
	snprintf(events, sizeof(events), "%s/events", top);
	snprintf(file, sizeof(file), "%s/pc_write_retired", events);
	assert_int_equal(mkdir(events, 0700), 0);
	stream = fopen(file, "w");
	require(stream, "cannot write %s", file);
	fputs("event=0x000c\n", stream);
	fclose(stream);

	pmu_core_for_kernel(&core);
	counter.event = events_of(&core, "cycles").event[0];
	attr = pmu_perf_attr(&counter, &core, pmu.type);
	assert_false(pmu_events_make_raw(&attr, top, &pmu));
	counter.event = events_of(&core, "branches").event[0];
	attr = pmu_perf_attr(&counter, &core, pmu.type);
	assert_true(pmu_events_make_raw(&attr, top, &pmu));
	assert_int_equal(attr.type, pmu.type);
	assert_int_equal(attr.config, 0xc);
	assert_int_equal(unlink(file) | rmdir(events) | rmdir(top), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(portable_names_have_each_cores_codes),
		cmocka_unit_test(perf_is_asked_for_zhaoxins_fixed_counters_by_its_codes),
		cmocka_unit_test(counter_limits),
		cmocka_unit_test(an_offcore_value_must_be_able_to_match),
		cmocka_unit_test(only_libpfms_raw_form_carries_rings),
		cmocka_unit_test(a_hybrids_raw_form_holds_for_one_type_of_core),
		cmocka_unit_test(linux_halves_the_counters_beside_a_leaking_event),
		cmocka_unit_test(narrow_counters_are_folded_sooner),
		cmocka_unit_test(a_generic_event_goes_by_the_code_in_sysfs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
