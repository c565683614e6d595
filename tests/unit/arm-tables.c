/* Arm's tables, which no CPUID dump can lead pmcctl to. */
#include "pmu/lookup.h"
#include "unit.h"
#include "vendor/table.h"

static int compile(struct draft *draft, struct pmu_core *core, uint32_t midr, struct error *error)
{
	const struct tree tree = tree_of_folder(TABLES, draft);

	pmu_core_for_kernel(core);
	core->midr = midr;
	*draft = (struct draft){ .core = core, .takes_metrics = true };
	return tables_walk(&tree, core, table_add_entry, draft, error);
}

TEST(a_row_holds_from_its_revision_on)
{
	static const uint32_t rows[][2] = {
		{ 0x410fd012, 1 },
		{ 0x411fd010, 1 },
		{ 0x410fd011, 0 },
		{ 0x410fd022, 0 },
	};

	FOR_EACH_ROW(row, rows) {
		struct pmu_core core;
		struct draft draft;
		struct error error;

		assert_int_equal(compile(&draft, &core, (*row)[0], &error), (*row)[1]);
		draft_free(&draft);
	}
}

TEST(a_core_takes_what_it_names_of_the_architectures)
{
	struct pmu_catalog catalog;
	struct pmu_core core;
	const struct pmu_lookup lookup = { &catalog, &core, "ask" };
	CLEANUP(freep) void *bytes = NULL;
	struct pmu_catalog_metric metric;
	struct pmu_catalog_event found;
	struct pmu_item item = { 0 };
	struct pmu_event event;
	struct draft draft;
	struct error error;
	size_t size;

	assert_int_equal(compile(&draft, &core, 0x410fd012, &error), 1);
	assert_int_equal(pmu_catalog_write(&draft.contents, &core, &bytes, &size, &error), 0);
	draft_free(&draft);
	assert_int_equal(pmu_catalog_open(&catalog, bytes, size, &core, &error), 0);

	assert_int_equal(pmu_lookup_name(&lookup, "common_wide", &found, &item.event, &error), 0);
	assert_string_equal(found.description, "The architecture's");
	assert_int_equal(pmu_item_resolve(&item, &core, &event, &error), 0);
	assert_int_equal(event.config, 0x8162);
	assert_int_equal(pmu_lookup_name(&lookup, "own_event", &found, &event, &error), 0);
	assert_int_equal(event.config, 0x10b);
	assert_int_equal(pmu_lookup_name(&lookup, "common_unused", &found, &event, &error),
			 -ENOENT);

	assert_int_equal(pmu_catalog_find_metric(&catalog, "common_share", &metric, NULL, &error),
			 1);
	assert_string_equal(metric.expression, "OWN_EVENT / COMMON_WIDE");
	assert_string_equal(metric.groups, "Common");
	assert_true(metric.scale == 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_row_holds_from_its_revision_on),
		cmocka_unit_test(a_core_takes_what_it_names_of_the_architectures),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
