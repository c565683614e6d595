/* Findings about who has the counters now. */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "../output.h"
#include "base/text.h"
#include "finding.h"
#include "sys/files.h"

#define MAX_SUSPECTS 6

/* Only root sees other users' descriptors, but anyone sees their commands' names. */
static const char *const known_tools[] = { "perf",      "perf_*", "pcm",   "pcm-*",    "likwid-*",
					   "turbostat", "emon",   "vtune", "AMDuProf*" };

/* Ours use perf events too, but never stand in a lease's way for long. */
static const char *const our_programs[] = { "pmcd", "pmcctl" };

void examine_leases(struct finding *finding, const struct survey *survey)
{
	struct cpus leased = cpus_and(&survey->leased, &survey->scope);

	if (survey->daemon.code) {
		finding_set(finding, FINDING_SKIPPED, "only pmcd can tell");
	} else if (cpus_count(&leased) == 0) {
		finding_set(finding, FINDING_OK, "no CPU here is leased");
	} else {
		finding_block(finding, BLOCKS_ALL, PMC_CAUSE_LEASED,
			      "only the holder of a lease can count on %s", CPU_LIST(&leased));
		if (!survey->named && cpus_count(&leased) < cpus_count(&survey->scope))
			finding->status = FINDING_NOTE;
		finding_remedy(finding, "choose another CPU, or have the holder, whom `pmcctl "
					"status` names, release it");
	}
}

static bool matches_any(const char *name, const char *const *patterns, size_t n)
{
	while (n > 0 && fnmatch(patterns[n - 1], name, 0) != 0)
		n--;
	return n > 0;
}

static bool has_counters_open(const char *pid)
{
	DIR *descriptors = opendir(CELL("/proc/%s/fd", pid));
	const struct dirent *entry;
	bool found = false;

	while (descriptors && !found && (entry = readdir(descriptors))) {
		char target[64] = "";

		found = readlinkat(dirfd(descriptors), entry->d_name, target, sizeof(target) - 1) >
				0 &&
			(strcmp(target, "anon_inode:[perf_event]") == 0 ||
			 fnmatch("/dev/cpu/*/msr*", target, 0) == 0);
	}
	if (descriptors)
		closedir(descriptors);
	return found;
}

/* The kernel does not say whose event is on which CPU, so these are only suspects. */
static void list_suspects(char *list, size_t size, bool by_descriptors)
{
	DIR *processes = opendir("/proc");
	const struct dirent *entry;
	unsigned n = 0;

	while (processes && n <= MAX_SUSPECTS && (entry = readdir(processes))) {
		uint64_t pid;
		char name[64];

		if (!text_to_number(entry->d_name, &pid) ||
		    file_read(CELL("/proc/%s/comm", entry->d_name), name, sizeof(name)) < 0 ||
		    matches_any(name, our_programs, ARRAY_SIZE(our_programs)))
			continue;
		if (!matches_any(name, known_tools, ARRAY_SIZE(known_tools)) &&
		    !(by_descriptors && has_counters_open(entry->d_name)))
			continue;
		text_append(list, size, n < MAX_SUSPECTS ? "%s%s (pid %s)" : "%s...",
			    list[0] ? ", " : "", name, entry->d_name);
		n++;
	}
	if (processes)
		closedir(processes);
}

/* A tool that was killed leaves its counters on. */
static void explain_clearing(char *text, size_t size, const struct survey *survey)
{
	unsigned cpu = cpus_next(&survey->foreign, 0);
	struct pmu_core core = own_core();
	uint32_t last = 0;

	text_append(text, size, "; if it has gone and left them on, have root run `");
	FOR_EACH_BIT(counter, survey->foreign_reason.counters & (COUNTERS_GP | COUNTERS_FIXED)) {
		if (pmu_control_msr(&core, counter) == last)
			continue;
		text_append(text, size, "%swrmsr -p %u %#x 0", last ? "; " : "", cpu,
			    pmu_control_msr(&core, counter));
		last = pmu_control_msr(&core, counter);
	}
	text_append(text, size, "`");
}

static void list_broker_clients(char *list, size_t size, const struct wire_clients *clients)
{
	for (unsigned i = 0; i < MIN(clients->n, MAX_SUSPECTS); i++)
		text_append(list, size, "%spid %u (uid %u)", i ? ", " : "", clients->client[i].pid,
			    clients->client[i].uid);
	if (clients->n > 0)
		text_append(list, size, "%s on the broker route",
			    clients->n > MAX_SUSPECTS ? " and more" : "");
}

void examine_other_users(struct finding *finding, const struct survey *survey)
{
	const struct cpus *idle = &survey->routes[PMC_ROUTE_MSR].cpus;
	enum pmc_cause cause = survey->foreign_reason.cause;
	bool by_msr_tool = cause == PMC_CAUSE_MSR_TOOL;
	bool busy = cpus_count(&survey->foreign) > 0;
	char suspects[512] = "", remedy[ERROR_TEXT_SIZE] = "";

	/* A client's events are in the registers only while it runs, so pmcd has to tell. */
	list_broker_clients(suspects, sizeof(suspects), &survey->broker_clients);
	if (!busy && !suspects[0] && cpus_count(idle) > 0) {
		finding_set(finding, FINDING_OK, "nothing else is counting on %s", CPU_LIST(idle));
		return;
	}
	if (busy && !by_msr_tool && cause != PMC_CAUSE_COUNTERS_BUSY) {
		finding_from_error(finding, BLOCKS_MSR, &survey->foreign_reason);
		return;
	}
	list_suspects(suspects, sizeof(suspects), busy);
	if (!busy && !suspects[0]) {
		finding_set(finding, FINDING_SKIPPED,
			    "only the msr route can read the registers; no known tool is running");
		return;
	}
	if (!busy) {
		finding_set(finding, FINDING_NOTE, "these may be using the counters: %s", suspects);
		finding_remedy(finding, "stop them if events do not fit");
		return;
	}

	finding_block(finding, BLOCKS_MSR, cause, "%s is counting on %s%s%s",
		      by_msr_tool ? "an MSR tool such as LIKWID or PCM"
				  : "perf or another user of perf events",
		      CPU_LIST(&survey->foreign), suspects[0] ? "; look at " : "", suspects);
	text_append(remedy, sizeof(remedy), "stop it");
	if (cpus_count(idle) > 0)
		text_append(remedy, sizeof(remedy), ", or choose among %s", CPU_LIST(idle));
	if (by_msr_tool)
		explain_clearing(remedy, sizeof(remedy), survey);
	else
		text_append(remedy, sizeof(remedy),
			    "; the perf and broker routes share the counters with it");
	finding_remedy(finding, "%s", remedy);
}
