/* A catalog's bytes, the names that it gives, and the folders in which the library looks for it. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmu/catalog-format.h"
#include "pmu/lookup.h"
#include "pmu/selection.h"
#include "sys/catalogs.h"
#include "unit.h"

#define TABLE(name, ...)                                                                        \
	{                                                                                       \
		name, "about " name, "table.json", PMU_SOURCE_PERF, .listed = true, __VA_ARGS__ \
	}

/* clang-format off */
static struct pmu_catalog_event events[] = {
	TABLE("LOADS.MISS", .event = { 0x10d1, .counters = 0x3 }),
	TABLE("PREFETCH", .event = { 0x0f32 }),
	TABLE("PREFETCH.T0", .event = { 0x0232 }),
	TABLE("TWIN_A.B", .event = { 0x0112 }),
	TABLE("TWIN.A_B", .event = { 0x0212 }),
	TABLE("CLOCK.THREAD", .event = { PMU_CONFIG_FIXED(1) }),
	TABLE("MODULE.READS", .event = { 0x01d6, 0x1 }, .msr = 0x3e0),
	{ "SMALL.ONLY", .rank = PMU_SOURCE_PERF, .home = PMU_HOME_OTHER_CORE },
	{ "l3_lookups", .rank = PMU_SOURCE_PERF, .home = PMU_HOME_UNCORE },
	{ "OFFCORE+READS", .home = PMU_HOME_PART, .event = { 0x012a, 0x1 } },
	{ "OFFCORE+ANY_RESPONSE", .home = PMU_HOME_PART, .event = { 0x012a, 0x10000 } },
	{ "LOADS.MISS", "shadowed", "libpfm4", PMU_SOURCE_LIBPFM, .event = { 0x99d1 } },
};
static struct pmu_catalog_metric metrics[] = {
	{ "Miss_Rate", "LOADS.MISS / instructions", "Miss_Rate > 0.1", "Mem;Cache", 100, "%", "brief",
	  "long", "NO_GROUP_EVENTS" },
	{ "bare", "1", .scale = 1 },
};
/* clang-format on */

struct file {
	unsigned char *bytes;
	size_t size;
};

static struct file write_for(const struct pmu_core *core, const char *event_dir)
{
	const struct pmu_catalog_contents contents = {
		{ PMU_SOURCE_PERF, "origin", event_dir, "spr" },
		events,
		metrics,
		ARRAY_SIZE(events),
		ARRAY_SIZE(metrics),
	};
	struct file file;

	assert_int_equal(pmu_catalog_write(&contents, core, (void **)&file.bytes, &file.size, NULL),
			 0);
	return file;
}

TEST(what_is_written_is_read)
{
	const struct pmu_core core = core_of("sapphirerapids");
	struct file file = write_for(&core, NULL);
	struct pmu_catalog_metric metric;
	struct pmu_catalog_event event;
	struct pmu_catalog catalog;
	unsigned index;

	assert_int_equal(pmu_catalog_open(&catalog, file.bytes, file.size, &core, NULL), 0);
	assert_int_equal(pmu_catalog_verify(&catalog, NULL), 0);
	assert_string_equal(catalog.about.origin, "origin");

	assert_int_equal(pmu_catalog_find_metric(&catalog, "MISS_rate", &metric, &index, NULL), 1);
	assert_int_equal(index, 0);
	assert_string_equal(metric.expression, "LOADS.MISS / instructions");
	assert_string_equal(metric.threshold, "Miss_Rate > 0.1");
	assert_string_equal(metric.groups, "Mem;Cache");
	assert_true(metric.scale == 100);
	assert_string_equal(metric.unit, "%");
	assert_string_equal(metric.brief, "brief");
	assert_string_equal(metric.description, "long");
	assert_string_equal(metric.constraint, "NO_GROUP_EVENTS");
	assert_int_equal(pmu_catalog_metric(&catalog, 1, &metric, NULL), 0);
	assert_string_equal(metric.threshold, "");
	assert_int_equal(pmu_catalog_find_metric(&catalog, "absent", &metric, NULL, NULL), 0);

	assert_int_equal(pmu_catalog_find_event(&catalog, "loads_miss", &event, NULL), 1);
	assert_int_equal(event.event.config, 0x10d1);
	assert_int_equal(pmu_catalog_find_event(&catalog, "twin_a_b", &event, NULL), -EINVAL);
	assert_int_equal(pmu_catalog_find_event(&catalog, "loads.hit", &event, NULL), 0);
	assert_int_equal(pmu_catalog_find_event(&catalog, "L3_LOOKUPS", &event, NULL), 1);
	assert_int_equal(event.home, PMU_HOME_UNCORE);
	event.home = PMU_HOME_THIS_CORE;
	assert_int_equal(pmu_catalog_find_event(&catalog, "UNC_M_CAS_COUNT.RD", &event, NULL), 1);
	assert_int_equal(event.home, PMU_HOME_UNCORE);
	free(file.bytes);
}

struct names {
	struct pmu_catalog catalog;
	struct pmu_core core;
};

static int find(void *context, const char *name, struct pmu_event *event, struct error *error)
{
	const struct names *names = context;
	const struct pmu_lookup lookup = { &names->catalog, &names->core, "ask" };
	struct pmu_catalog_event found;

	return pmu_lookup_name(&lookup, name, &found, event, error);
}

/* "PREFETCH:T0" is the trap: were its record passed over, "T0" would do as a modifier of PREFETCH.
 */
TEST(damage_is_refused_or_harmless)
{
	struct names names = { .core = core_of("skylake") };
	const struct pmu_vocabulary vocabulary = { find, &names };
	struct file file = write_for(&names.core, NULL);
	struct pmu_item item;
	struct error error;

	for (size_t bit = 0; bit < 8 * file.size; bit += 3) {
		int r;

		file.bytes[bit / 8] ^= 1 << bit % 8;
		r = pmu_catalog_open(&names.catalog, file.bytes, file.size, &names.core, &error);
		require(r < 0 || pmu_catalog_verify(&names.catalog, NULL) < 0, "bit %zu passes",
			bit);
		if (r == 0)
			r = pmu_item_parse(&item, "prefetch:t0", &vocabulary, &error);
		require(r == 0 ? item.event.config == 0x0232 : error.cause == PMC_CAUSE_BAD_CATALOG,
			"bit %zu: %s", bit, r == 0 ? "another event" : error.text);
		file.bytes[bit / 8] ^= 1 << bit % 8;
	}
	for (size_t size = 0; size < file.size; size++) {
		assert_int_equal(
			pmu_catalog_open(&names.catalog, file.bytes, size, &names.core, &error),
			-ENOENT);
		assert_contains(error.text, "cut short; run `pmcctl catalog`");
	}
	free(file.bytes);
}

TEST(foreign_catalogs_are_refused)
{
	const struct pmu_core big = core_of("arrowlake"), small = core_of("arrowlake/e");
	struct file file = write_for(&big, NULL);
	struct pmu_catalog catalog;
	struct error error;

	assert_int_equal(pmu_catalog_open(&catalog, file.bytes, file.size, &small, &error),
			 -ENOENT);
	assert_contains(error.text, "another type of core");
	file.bytes[offsetof(struct catalog_header, version)]++;
	assert_int_equal(pmu_catalog_open(&catalog, file.bytes, file.size, &big, &error), -ENOENT);
	assert_contains(error.text, "another version");
	free(file.bytes);
}

static char folder[] = "/tmp/pmcd-catalog-XXXXXX", saved[CATALOG_PATH_SIZE];

static void save(const struct pmu_core *core, const char *event_dir)
{
	struct file file = write_for(core, event_dir);
	FILE *stream;

	assert_true(catalog_path(saved, CATALOG_OF_USER, core,
				 event_dir ? EVENT_DIR_CATALOG_SUFFIX : CATALOG_SUFFIX));
	stream = fopen(saved, "w");
	require(stream, "cannot write %s", saved);
	assert_int_equal(fwrite(file.bytes, 1, file.size, stream), file.size);
	fclose(stream);
	free(file.bytes);
}

static int fits(const struct pmu_venue *venue, const struct pmu_event *chosen, unsigned n,
		struct error *error)
{
	struct pmu_counter counters[PMU_MAX_EVENTS];

	return pmu_place(venue->core, chosen, n, counters, error);
}

/* As pmc_open() goes about it. Gives each item as "label=raw form", or the error's text. */
static const char *open_list(const struct pmu_core *core, const char *list, uint32_t rings)
{
	static char text[ERROR_TEXT_SIZE];
	const struct pmu_venue venue = { core, PMU_METHOD_METRICS, fits };
	struct host_catalogs catalogs = { 0 };
	struct pmu_item items[PMU_MAX_ITEMS];
	struct pmu_selection selection;
	char raw[PMU_EVENT_TEXT_SIZE];
	struct error error;
	int n = pmu_list_parse(items, PMU_MAX_ITEMS, list, host_catalogs_vocabulary(&catalogs),
			       &error);
	int r;

	require(n > 0, "%s", error.text);
	pmu_items_default_rings(items, n, rings);
	r = pmu_select(&selection, &venue, items, n, &error);
	host_catalogs_release(&catalogs);
	snprintf(text, sizeof(text), "%s", r < 0 ? error.text : "");
	for (int i = 0; r == 0 && i < n; i++)
		text_append(text, sizeof(text), "%s=%s ", items[i].text,
			    selection.item_event[i] == PMU_ABSENT
				    ? "absent"
				    : pmu_event_format(&selection.events[selection.item_event[i]],
						       raw));
	return text;
}

TEST(names_are_bound_to_each_core)
{
	static const char *const rows[][3] = {
		{ "arrowlake", "Loads.Miss", "Loads.Miss=0xd1:0x10@0-1 " },
		{ "arrowlake", "LOADS_MISS:c2:k@1", "=0xd1:0x10:cmask=2:k@1 " },
		{ "arrowlake", "spr::PREFETCH:T0,prefetch", "=0x32:0x02 prefetch=0x32:0x0f " },
		{ "arrowlake", "cpu_core/name=Mine,prefetch,cmask=3/k",
		  "Mine=0x32:0x0f:cmask=3:k " },
		{ "arrowlake", "cycles,cpu_atom/anything/?,small.only?",
		  "anything/=absent small.only=absent" },
		{ "arrowlake", "OFFCORE:READS:ANY_RESPONSE:k", "=0x2a:0x01:config1=0x10001:k " },
		{ "arrowlake", "offcore+reads", "unknown name" },
		{ "arrowlake", "offcore:reads:other", "unknown name" },
		{ "arrowlake", "small.only", "another kind of core" },
		{ "arrowlake", "cycles,loads.mis?", "did you mean 'LOADS.MISS'" },
		{ "arrowlake", "loads.nothing_near", "`pmcctl catalog update`" },
		{ "arrowlake", "l3_lookups", "uncore" },
		{ "arrowlake", "module.reads", "MSR 0x3e0" },
		{ "arrowlake", "loads.miss:bogus=1", "unknown modifier 'bogus=1'" },
		{ "arrowlake", "cpu/prefetch:u/", "cannot end in the modifier 'u'" },
		{ "arrowlake/e", "loads.miss", "run `pmcctl catalog`" },
		{ "arrowlake/e", "inst_retired.any", "=0x00:0x01 " },
	};
	const struct pmu_core big = core_of("arrowlake");

	save(&big, NULL);
	FOR_EACH_ROW(row, rows) {
		const struct pmu_core core = core_of((*row)[0]);
		const char *got = open_list(&core, (*row)[1], 0);

		assert_contains(got, (*row)[2]);
	}
	assert_string_equal(open_list(&big, "prefetch,prefetch:u", PMU_EVENT_RINGS),
			    "prefetch=0x32:0x0f:uk prefetch:u=0x32:0x0f ");
	unlink(saved);
}

TEST(a_long_list_outgrows_what_is_read_piece_by_piece)
{
	const struct pmu_core core = core_of("icelake");
	struct host_catalogs catalogs = { 0 };
	struct pmu_catalog_event first, again;
	const struct pmu_catalog *catalog;

	save(&core, NULL);
	assert_int_equal(host_catalogs_get(&catalogs, &core, &catalog, NULL), 0);
	assert_int_equal(pmu_catalog_find_event(catalog, "prefetch.t0", &first, NULL), 1);
	for (int i = 0; i < 200; i++) {
		assert_int_equal(pmu_catalog_find_event(catalog, "loads.miss", &again, NULL), 1);
		assert_int_equal(again.event.config, 0x10d1);
	}
	assert_string_equal(first.description, "about PREFETCH.T0");
	host_catalogs_release(&catalogs);
	unlink(saved);
}

TEST(a_fixed_counters_name_outlives_the_counter)
{
	struct pmu_core guest = core_of("guest-v2");

	guest.counters &= ~(BIT(COUNTER_CYCLES) | BIT(COUNTER_REF_CYCLES));
	assert_string_equal(open_list(&guest, "cpu_clk_unhalted.thread,inst_retired.any", 0),
			    "cpu_clk_unhalted.thread=0x3c:0x00 inst_retired.any=0x00:0x01 ");
	save(&guest, NULL);
	assert_string_equal(open_list(&guest, "clock.thread", 0), "clock.thread=0x3c:0x00 ");
	unlink(saved);
}

TEST(only_a_sound_and_trusted_file_is_used)
{
	const struct pmu_core core = core_of("zen5");

	save(&core, NULL);
	if (geteuid() == 0) {
		assert_int_equal(chown(saved, 1234, 1234), 0);
		assert_contains(open_list(&core, "prefetch", 0), "unknown name");
		assert_int_equal(chown(saved, 0, 0), 0);
	}
	assert_contains(open_list(&core, "prefetch", 0), "=0x32:0x0f");
	assert_int_equal(truncate(saved, 100), 0);
	assert_contains(open_list(&core, "prefetch", 0), "is cut short; run `pmcctl catalog`");
	assert_contains(open_list(&core, "cycles", 0), "=0x76:0x00");
	assert_int_equal(unlink(saved) | mkfifo(saved, 0600), 0);
	assert_contains(open_list(&core, "prefetch", 0), "unknown name");
	unlink(saved);
}

TEST(a_folders_catalog_goes_with_that_folder)
{
	const struct pmu_core core = core_of("zen4");
	CLEANUP(freep) char *tables = realpath(folder, NULL);

	save(&core, tables);
	assert_contains(open_list(&core, "prefetch", 0), "unknown name");
	setenv("PMC_EVENT_DIR", "/", true);
	assert_contains(open_list(&core, "prefetch", 0), "run `pmcctl catalog`");
	setenv("PMC_EVENT_DIR", folder, true);
	assert_contains(open_list(&core, "prefetch", 0), "=0x32:0x0f");
	unsetenv("PMC_EVENT_DIR");
	unlink(saved);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_written_is_read),
		cmocka_unit_test(damage_is_refused_or_harmless),
		cmocka_unit_test(foreign_catalogs_are_refused),
		cmocka_unit_test(names_are_bound_to_each_core),
		cmocka_unit_test(a_long_list_outgrows_what_is_read_piece_by_piece),
		cmocka_unit_test(a_fixed_counters_name_outlives_the_counter),
		cmocka_unit_test(only_a_sound_and_trusted_file_is_used),
		cmocka_unit_test(a_folders_catalog_goes_with_that_folder),
	};
	int failures;

	if (!mkdtemp(folder))
		return 1;
	setenv("PMC_CATALOG_DIR", folder, true);
	unsetenv("PMC_EVENT_DIR");
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	rmdir(folder);
	return failures;
}
