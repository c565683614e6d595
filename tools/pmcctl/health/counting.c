/* Findings about whether the counts can be right, on routes that are open. */
#include <string.h>

#include "base/text.h"
#include "count/routes.h"
#include "finding.h"

#define FIRST_ZEN_FAMILY 0x17

/* Retired locked instructions that ran speculatively, which only SpecLockMap lets them do. */
#define SPEC_LOCK_MAP_COMMITS "0x25:0x08"
#define MSR_AMD_LS_CFG "0xc0011020"
#define SPEC_LOCK_MAP_OFF "1 << 54"

static void list_counts(char *text, size_t size, const struct census *census)
{
	const struct census_entry *last = NULL;
	char cell[CELL_SIZE];

	FOR_EACH_ENTRY(entry, census) {
		if (!last || last->cpu != entry->cpu)
			text_append(text, size, "%sCPU %u (%s): ", last ? ". " : "", entry->cpu,
				    pmu_core_name(entry->core));
		else
			text_append(text, size, ", ");
		text_append(text, size, "%s through %s", census_describe(entry, cell),
			    route_name(entry->route));
		last = entry;
	}
}

void examine_counters(struct finding *finding, const struct survey *survey)
{
	const struct census_entry *worst = NULL, *failed = NULL;
	bool any_tried = false, held_back = false;
	char counts[ERROR_TEXT_SIZE] = "";
	struct error error;
	uint32_t blocks = 0;

	FOR_EACH_ENTRY(entry, survey->census) {
		any_tried |= entry->proof.tried != 0;
		held_back |= entry->held_back;
		failed = entry->failure.code ? entry : failed;
		if (!entry->proof.dead)
			continue;
		blocks |= census_n_working(entry) == 0 ? BIT(entry->route) : 0;
		if (!worst || census_n_working(entry) < census_n_working(worst))
			worst = entry;
	}
	list_counts(counts, sizeof(counts), survey->census);
	if (worst) {
		census_explain(worst, &error);
		finding_block(finding, blocks, PMC_CAUSE_DEAD_COUNTERS, "%s", counts);
		finding_remedy(finding, "%s", error_remedy(&error));
	} else if (failed && cpus_has(&survey->foreign, failed->cpu)) {
		finding_set(finding, FINDING_SKIPPED, "%s, as something else is counting there",
			    counts);
	} else if (failed) {
		finding_set(finding,
			    failed->failure.code == -EBUSY ? FINDING_NOTE : FINDING_PROBLEM,
			    "%s: %s", counts, failed->failure.reason.text);
		finding->cause = failed->failure.reason.cause;
		finding_remedy(finding, "%s", cause_row(finding->cause)->remedy);
	} else if (any_tried || held_back) {
		finding_set(finding, any_tried ? FINDING_OK : FINDING_SKIPPED, "%s%s", counts,
			    held_back ? ", which takes a lease; `pmcctl selftest` tries that" : "");
	} else {
		finding_set(finding, FINDING_SKIPPED, "%s",
			    IS_X86 ? "no route leads to real counters"
				   : "only the kernel knows this architecture's counters");
	}
}

void examine_hybrid(struct finding *finding, const struct survey *survey)
{
	if (survey->pmu.code) {
		finding_set(finding, FINDING_SKIPPED, "the kernel drives no type of core");
	} else if (!own_core().hybrid && survey->pmus.n == 1) {
		finding_set(finding, FINDING_OK, "there is one type of core");
	} else if (strcmp(survey->pmus.pmu[0].name, "cpu") != 0) {
		finding_set(finding, FINDING_OK, "the kernel tells the types of core apart");
	} else {
		finding_set(
			finding, FINDING_NOTE,
			"this is a hybrid processor that the kernel does not know: it drives all "
			"types of core as one, with only the counters that they share");
		finding_remedy(finding,
			       "upgrade the kernel; until then, count on one CPU at a time, "
			       "as `pmcctl stat --cpu` does");
	}
}

/* An entry whose counters all work, so that a count of 0 means something. A lease comes last. */
static const struct census_entry *find_sound_entry(const struct census *census)
{
	const struct census_entry *found = NULL;

	FOR_EACH_ENTRY(entry, census)
		if (entry->proof.tried && !entry->proof.dead)
			found = entry;
	return found;
}

void examine_spec_lock_map(struct finding *finding, const struct survey *survey)
{
	const struct census_entry *entry = find_sound_entry(survey->census);
	struct pmu_core core = own_core();
	uint32_t moved;
	struct error error;

	if (core.style != PMU_STYLE_AMD || core.family < FIRST_ZEN_FAMILY) {
		finding_set(finding, FINDING_SKIPPED, "only AMD's Zen has it");
	} else if (!entry) {
		finding_set(finding, FINDING_SKIPPED, "it takes working counters to see it");
	} else if (census_count(entry, SPEC_LOCK_MAP_COMMITS, &loop_lock, &moved, &error) < 0) {
		finding_set(finding, FINDING_SKIPPED, "%s", error.text);
	} else if (moved) {
		finding_set(
			finding, FINDING_NOTE,
			"CPU %u has SpecLockMap on, so instructions and branches can be counted "
			"twice after a locked instruction",
			entry->cpu);
		finding_remedy(finding, "for exact counts of code with atomics, turn it off %s",
			       core.guest ? "on the host" : "after each boot and resume");
		if (!core.guest)
			finding_command(finding,
					"wrmsr -a " MSR_AMD_LS_CFG " $(($(rdmsr -c " MSR_AMD_LS_CFG
					") | " SPEC_LOCK_MAP_OFF "))");
	} else if (core.guest) {
		finding_set(
			finding, FINDING_SKIPPED,
			"SpecLockMap is off, or the hypervisor filters the event that shows it");
	} else {
		finding_set(finding, FINDING_OK, "CPU %u has SpecLockMap off", entry->cpu);
	}
}
