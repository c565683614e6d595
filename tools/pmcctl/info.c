#include "base/text.h"
#include "cores.h"
#include "output.h"
#include "pmu/topdown.h"
#include "sys/host.h"

static unsigned topdown_levels(const struct pmu_core *core)
{
	struct pmu_formula formula;
	unsigned levels = core->metrics_levels;

	for (unsigned level = 1; level <= 2 && core->counters; level++)
		if (pmu_formula_get(&formula, core, PMU_METHOD_COUNTERS, level))
			levels = MAX(levels, level);
	return levels;
}

static bool has_name(const struct pmu_core *core, enum pmu_name name)
{
	struct pmu_item item = { .kind = PMU_ITEM_NAMED, .name = name };
	struct pmu_event event;
	struct error ignored;

	return core->counters && pmu_item_resolve(&item, core, &event, &ignored) == 0;
}

static void add_cpu(json_object *cpus, const struct described_cpu *entry)
{
	const struct pmu_core *core = &entry->core;
	json_object *cpu = json_add_object(cpus, NULL), *list;
	char name[COUNTER_NAME_SIZE];

	json_add_number(cpu, "cpu", entry->cpu);
	json_add_text(cpu, "vendor", core->vendor);
	json_add_text(cpu, "brand", core->brand);
	json_add_number(cpu, "family", core->family);
	json_add_number(cpu, "model", core->model);
	json_add_number(cpu, "stepping", core->stepping);
	json_add_text(cpu, "core", pmu_core_name(core));
	json_add_text(cpu, "core_type", pmu_core_kind_name(core));
	json_add_bool(cpu, "guest", core->guest);
	json_add_number(cpu, "pmu_version", core->version);
	json_add_number(cpu, "gp_counters", count_bits(core->counters & COUNTERS_GP));
	json_add_bits(cpu, "fixed_counters", FIELD_GET(COUNTERS_FIXED, core->counters));
	json_add_number(cpu, "gp_width", core->gp_width);
	json_add_number(cpu, "fixed_width", core->fixed_width);
	json_add_number(cpu, "perf_metrics_levels", core->metrics_levels);
	json_add_number(cpu, "topdown_levels", topdown_levels(core));
	list = json_add_array(cpu, "unusable_counters");
	FOR_EACH_BIT(counter, core->unusable)
		json_add_text(list, NULL, pmu_counter_name(counter, name));
	list = json_add_array(cpu, "events");
	for (enum pmu_name id = 0; id < PMU_NAMES; id++)
		if (has_name(core, id))
			json_add_text(list, NULL, pmu_portable_names[id].name);
}

static void add_row(struct libscols_table *table, const struct cores *cores, unsigned first)
{
	const struct pmu_core *core = &cores->cpus[first].core;
	char list[CELL_SIZE], fixed[64] = "", unusable[64] = "";
	uint64_t fixed_counters = FIELD_GET(COUNTERS_FIXED, core->counters);
	unsigned levels = topdown_levels(core);
	struct cpus cpus = { 0 };

	for (unsigned i = first; i < cores->n; i++)
		if (cores_same_type(core, &cores->cpus[i].core))
			cpus_add(&cpus, cores->cpus[i].cpu);
	/* A count, like the column before it. The numbers follow only if they have a gap. */
	text_append(fixed, sizeof(fixed), "%u", count_bits(fixed_counters));
	if (fixed_counters & (fixed_counters + 1)) {
		text_append(fixed, sizeof(fixed), " (");
		text_append_ranges(fixed, sizeof(fixed), fixed_counters, ',');
		text_append(fixed, sizeof(fixed), ")");
	}
	text_append_ranges(unusable, sizeof(unusable), core->unusable & COUNTERS_GP, ',');
	table_add_row(table, cpus_format(&cpus, list, sizeof(list)), pmu_core_name(core),
		      CELL("%u", core->version),
		      CELL(unusable[0] ? "%u (not %s)" : "%u%s",
			   count_bits(core->counters & COUNTERS_GP), unusable),
		      fixed, CELL("%u", core->gp_width), core->metrics_levels ? "yes" : "no",
		      levels ? CELL("level %u", levels) : "no");
}

static void print_table(const struct cores *cores)
{
	struct libscols_table *table = table_new("CPUS", "CORE", ">VERSION", ">GP", "FIXED",
						 ">BITS", "METRICS", "TOP-DOWN", NULL);
	const struct pmu_core *core = &cores->cpus[0].core;

	if (core->style == PMU_STYLE_KERNEL)
		puts("Not x86: only the kernel knows this machine's counters.\n");
	else
		printf("%s, family %#x, model %#x, stepping %u%s\n\n",
		       core->brand[0] ? core->brand : core->vendor, core->family, core->model,
		       core->stepping, core->guest ? ", in a virtual machine" : "");
	for (unsigned i = 0; i < cores->n; i++)
		if (cores_first_of_type(cores, i))
			add_row(table, cores, i);
	table_print(table, stdout);
}

/* AMD's CPUID cannot say "no counters". A hypervisor that has none hides the six that Zen has. */
static bool dump_has_pmu(const struct pmu_core *core, struct error *error)
{
	if (core->style == PMU_STYLE_AMD && core->guest && core->family >= 0x17 && !core->version) {
		error_describe(error, PMC_CAUSE_NO_PMU,
			       "this virtual machine's CPU lacks the counters of its model, so its "
			       "hypervisor hides the PMU; turn on its virtual PMU");
		return false;
	}
	return core->counters != 0;
}

static int run(const struct arguments *arguments, struct error *error)
{
	CLEANUP(cores_free) struct cores cores = { 0 };
	struct host_pmus pmus;
	bool has_pmu;
	int r = cores_load(&cores, arguments, error);

	if (r < 0)
		return r;
	error_set(error, PMC_CAUSE_NO_PMU, "this CPU reports no PMU");
	has_pmu = arguments->cpuid_file ? dump_has_pmu(&cores.cpus[0].core, error)
					: host_find_pmus(&pmus, error) == 0;

	/* AMD's CPUID implies counters even where a hypervisor has none to give. */
	for (unsigned i = 0; !has_pmu && i < cores.n; i++) {
		struct pmu_core *core = &cores.cpus[i].core;

		core->counters = core->unusable = 0;
		core->version = core->gp_width = core->fixed_width = core->metrics_levels = 0;
	}

	if (option_given(arguments, OPTION_JSON)) {
		json_object *root = json_object_new_object(), *cpus;

		json_add_bool(root, "pmu", has_pmu);
		cpus = json_add_array(root, "cpus");
		for (unsigned i = 0; i < cores.n; i++)
			add_cpu(cpus, &cores.cpus[i]);
		json_print(root, stdout);
		return 0;
	}
	print_table(&cores);
	if (!has_pmu)
		printf("\nNote: %s.\n", error->text);
	return 0;
}

const struct command command_info = {
	.name = "info",
	.summary = "describe the counters of this machine, or of a CPUID dump",
	.usage = "[--cpu CPUS] [--cpuid FILE]",
	.description = "Describes each type of core: its counters and its top-down levels. It "
		       "needs no daemon.\n",
	.examples = "  pmcctl info\n"
		    "  cpuid -r >server.cpuid && pmcctl info --cpuid server.cpuid --json\n",
	.options = BIT(OPTION_CPU) | BIT(OPTION_CPUID),
	.run = run,
};
