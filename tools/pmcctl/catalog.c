/* `pmcctl catalog`: builds each type of core's catalog, downloading its tables first if asked to.
 */
#include <string.h>

#include "base/text.h"
#include "sys/files.h"
#include "vendor/compile.h"
#include "vendor/download.h"
#include "vendor/encoding.h"
#include "vendor/store.h"

#define LINUX_TABLES                                                                \
	"https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/plain/" \
	"tools/perf/pmu-events/arch/"

static const char *const source_names[] = {
	[PMU_SOURCE_EVENT_DIR] = "event-dir",
	[PMU_SOURCE_PERF] = "perf",
	[PMU_SOURCE_DOWNLOAD] = "download",
	[PMU_SOURCE_LIBPFM] = "libpfm4",
	[PMU_SOURCE_NONE] = NULL,
};

struct collector {
	struct draft draft;
	json_object *entries;
};

/* Each entry is compiled as it arrives, so that a bad one ends the update before anything is saved.
 */
static int collect(void *context, const struct table_entry *entry, struct error *error)
{
	struct collector *collector = context;

	json_object_array_add(collector->entries, json_object_get(entry->json));
	return table_add_entry(&collector->draft, entry, error);
}

static int download_entries(json_object *entries, const struct tree *tree,
			    const struct pmu_core *core, struct error *error)
{
	struct collector collector = { { .core = core }, entries };
	int r;

	json_add_text(json_add_object(entries, NULL), DOWNLOAD_URL_KEY, tree->top);
	r = catalog_add_tree(&collector.draft, tree, collect, &collector, error);
	draft_free(&collector.draft);
	if (r != 0)
		return MIN(r, 0);
	return error_set(error, PMC_CAUSE_UNKNOWN_NAME,
			 "%s; name newer tables with --from, or use raw codes", error->text);
}

/* Saves nothing until it has the tables of every type of core. */
static int update(const struct cores *cores, const char *url, enum catalog_owner owner,
		  struct error *error)
{
	CLEANUP(json_freep) json_object *by_cpu = must_have(json_object_new_array());
	CLEANUP(download_close) struct tree tree = { 0 };
	int r;

	if (!url)
		url = cores->cpus[0].core.midr ? LINUX_TABLES "arm64" : LINUX_TABLES "x86";
	r = download_open(&tree, url, error);
	for (unsigned i = 0; r == 0 && i < cores->n; i++) {
		json_object *entries = json_add_array(by_cpu, NULL);

		if (cores_first_of_type(cores, i))
			r = download_entries(entries, &tree, &cores->cpus[i].core, error);
	}
	for (unsigned i = 0; r == 0 && i < cores->n; i++) {
		const char *text = must_have((void *)json_object_to_json_string_ext(
			json_object_array_get_idx(by_cpu, i), JSON_C_TO_STRING_PLAIN));

		if (cores_first_of_type(cores, i))
			r = store_save(owner, &cores->cpus[i].core, DOWNLOAD_SUFFIX, text,
				       strlen(text), error);
	}
	return r;
}

/* The events that `pmcctl list` shows, and the lesser sources that have added names. */
static void describe_events(json_object *entry, const struct pmu_catalog *catalog)
{
	json_object *others = json_add_array(entry, "other_sources");
	struct pmu_catalog_event event;
	uint64_t n_listed = 0, ranks = 0;

	for (unsigned i = 0; i < catalog->n_events; i++) {
		if (pmu_catalog_event(catalog, i, &event, NULL) < 0 ||
		    event.home != PMU_HOME_THIS_CORE)
			continue;
		n_listed += event.listed;
		ranks |= BIT(event.rank);
	}
	FOR_EACH_BIT(rank, ranks & ~BIT(catalog->about.source) & low_bits(PMU_SOURCE_NONE))
		json_add_text(others, NULL, source_names[rank]);
	json_add_number(entry, "events", n_listed);
}

static void describe(json_object *catalogs, const struct described_cpu *cpu,
		     const struct held_catalog *held)
{
	const struct pmu_catalog *catalog = &held->catalog;
	json_object *entry = json_add_object(catalogs, NULL);
	char text[4 * CATALOG_PATH_SIZE];
	struct error note;

	encoding_add_core(entry, cpu);
	json_add_text(entry, "source", source_names[catalog->about.source]);
	text_escape(text, sizeof(text), catalog->about.origin);
	json_add_text(entry, "origin", *text ? text : NULL);
	describe_events(entry, catalog);
	json_add_number(entry, "metrics", catalog->n_metrics);
	text_escape(text, sizeof(text), held->path);
	json_add_text(entry, "file", text);
	json_add_text(entry, "note", vendor_note(catalog, &cpu->core, &note));
}

static void print_plainly(json_object *catalogs)
{
	for (size_t i = 0; i < json_object_array_length(catalogs); i++) {
		json_object *entry = json_object_array_get_idx(catalogs, i);
		json_object *others = json_object_object_get(entry, "other_sources");

		printf("%s%s (CPU %s): %s events and %s metrics\n", i ? "\n" : "",
		       entry_text(entry, "core"), entry_text(entry, "cpu"),
		       entry_text(entry, "events"), entry_text(entry, "metrics"));
		if (*entry_text(entry, "source"))
			printf("  source  %s, %s\n", entry_text(entry, "source"),
			       entry_text(entry, "origin"));
		for (size_t k = 0; k < json_object_array_length(others); k++)
			printf("  then    %s\n",
			       json_object_get_string(json_object_array_get_idx(others, k)));
		printf("  file    %s\n", entry_text(entry, "file"));
		if (*entry_text(entry, "note"))
			printf("  note    %s\n", entry_text(entry, "note"));
	}
}

static int check_words(const struct arguments *arguments, struct error *error)
{
	bool updates = arguments->n_words > 0 && strcasecmp(arguments->words[0], "update") == 0;

	if (arguments->n_words > updates)
		return error_set(error, PMC_CAUSE_BAD_ARGUMENT,
				 "'%.80s' is not expected here; use `pmcctl catalog %s`",
				 arguments->words[updates], command_catalog.usage);
	if (!updates && arguments->url)
		return error_set(
			error, PMC_CAUSE_BAD_ARGUMENT,
			"only an update downloads; use `pmcctl catalog update --from URL`");
	if (updates && option_given(arguments, OPTION_EVENT_DIR))
		return error_set(
			error, PMC_CAUSE_BAD_ARGUMENT,
			"an update takes its tables from a URL; drop --event-dir, or 'update'");
	return 0;
}

static int run(const struct arguments *arguments, struct error *error)
{
	CLEANUP(json_freep) json_object *root = must_have(json_object_new_object());
	CLEANUP(cores_free) struct cores cores = { 0 };
	json_object *catalogs = json_add_array(root, "catalogs");
	bool updates = arguments->n_words > 0;
	struct store_request request = {
		.event_dir = updates ? NULL : arguments->event_dir,
		.owner = option_given(arguments, OPTION_SYSTEM) ? CATALOG_OF_MACHINE
								: CATALOG_OF_USER,
		.verify = true,
		.adopt = updates || arguments->event_dir,
	};
	int r = check_words(arguments, error);

	if (r == 0)
		r = cores_load(&cores, arguments, error);
	/* With PMC_CATALOG_DIR there is only the one folder. */
	if (r == 0 &&
	    !catalog_path((char[CATALOG_PATH_SIZE]){ "" }, request.owner, &cores.cpus[0].core, ""))
		request.owner = CATALOG_OF_USER;
	if (r == 0 && updates)
		r = update(&cores, arguments->url, request.owner, error);
	for (unsigned i = 0; r == 0 && i < cores.n; i++) {
		CLEANUP(store_release) struct held_catalog held = { 0 };

		if (!cores_first_of_type(&cores, i))
			continue;
		request.core = &cores.cpus[i].core;
		r = store_get(&held, &request, error);
		if (r == 0 && held.save_result < 0)
			r = error_pass(error, held.save_result, &held.unsaved);
		if (r == 0)
			describe(catalogs, &cores.cpus[i], &held);
	}
	if (r == 0 && option_given(arguments, OPTION_JSON))
		json_print(TAKE_PTR(root), stdout);
	else if (r == 0)
		print_plainly(catalogs);
	return r;
}

const struct command command_catalog = {
	.name = "catalog",
	.summary = "build or download the catalogs of vendors' names and metrics",
	.usage = "[update [--from URL]] [--system] [--cpu CPUS] [--cpuid FILE] [--event-dir DIR]",
	.description =
		"Builds the catalog of each type of core if it is missing or out of date, and says "
		"what it\nholds. Programs then take its names in pmc_open(). 'update' first "
		"downloads the tables from\nLinux's tree; nothing else uses the network. It needs "
		"no daemon.\n",
	.examples = "  pmcctl catalog\n"
		    "  pmcctl catalog --event-dir ~/linux\n"
		    "  sudo pmcctl catalog update --system\n",
	.options = BIT(OPTION_CPU) | BIT(OPTION_CPUID) | BIT(OPTION_EVENT_DIR) | BIT(OPTION_FROM) |
		   BIT(OPTION_SYSTEM),
	.words = TAKES_WORDS,
	.run = run,
};
