/* Sessions: opening, describing, sharing, pinning and closing. */
#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>

#include "sys/files.h"
#include "trial.h"

static struct pmc_event_info describe_event(const struct pmc_session *session, unsigned item)
{
	struct pmc_event_info info = { .size = sizeof(info) };

	CHECK_EQUAL(pmc_describe_event(session, item, &info), 0);
	return info;
}

static void describes_itself(void)
{
	static const char *const names[] = { NULL, "msr", "perf", "broker" };
	bool amd = here.core.style == PMU_STYLE_AMD, by_msr = here.route == PMC_ROUTE_MSR;
	struct pmc_session *session =
		open_here(amd ? " Branches , slots?, instructions"
			      : " Branches , cpu_atom/config=0xc0/?, instructions");
	struct pmc_session_info info = describe(session);
	struct pmc_event_info event = describe_event(session, 0);
	struct pmc_region region = least_of(session, work_plain, 1000);

	CHECK_EQUAL(info.scope, by_msr ? PMC_SCOPE_CPU : PMC_SCOPE_THREAD);
	CHECK_EQUAL(info.cpu, here.cpu);
	CHECK_EQUAL(info.n_events, 3);
	CHECK(strcmp(info.route_name, names[here.route]) == 0);
	CHECK(strcmp(info.core, pmu_core_name(&here.core)) == 0);
	CHECK(event.available && strcmp(event.name, "Branches") == 0);
	CHECK_EQUAL(event.config, amd ? 0xc2 : 0xc4);
	CHECK_EQUAL(event.rdpmc_index == PMC_NO_RDPMC_INDEX, !by_msr);

	/* The optional item is absent, and the one after it keeps its place. */
	CHECK(!describe_event(session, 1).available);
	CHECK(region.valid == 5 && region.count[1] == 0);
	CHECK_ADDS(session, 2, 10000);
	CHECK_FAILS(pmc_describe_event(session, 3, &event), -EINVAL, "no such item");
}

static void bare_rdpmc_takes_the_index(void)
{
	struct pmc_session *session = open_here("branches,instructions");

	for (unsigned item = 0; item < 2; item++) {
		struct pmc_event_info event = describe_event(session, item);
		uint64_t least = UINT64_MAX;

		for (int i = 0; i < 20; i++) {
			uint64_t before = __builtin_ia32_rdpmc((int)event.rdpmc_index), after;

			work_plain(1000);
			after = __builtin_ia32_rdpmc((int)event.rdpmc_index);
			least = MIN(least, (after - before) & low_bits(event.width));
		}
		CHECK_WITHIN(least, item ? 10000 : 1000, 20);
	}
}

static void structs_may_grow(void)
{
	struct {
		struct pmc_options options;
		uint64_t newer;
	} grown = { options_here() };
	struct {
		struct pmc_session_info info;
		uint64_t newer;
	} described = { { sizeof(described) }, 1 };
	struct pmc_session *session;

	grown.options.size = sizeof(grown);
	CHECK_EQUAL(pmc_open(&session, "instructions", &grown.options), 0);
	CHECK_EQUAL(pmc_describe(session, &described.info), 0);
	CHECK(described.info.size == sizeof(described) && described.newer == 0);
	described.info.size = 0;
	CHECK_FAILS(pmc_describe(session, &described.info), -EINVAL, "size");
	grown.newer = 1;
	CHECK_FAILS(pmc_open(&session, "instructions", &grown.options), -EINVAL, "newer");
	grown.options.size = 0;
	CHECK_FAILS(pmc_open(&session, "instructions", &grown.options), -EINVAL, "size");
}

static void bad_input_changes_nothing(void)
{
	struct pmc_options options = options_here();
	struct pmc_session *session = NULL;

	CHECK_FAILS(try_open(&session, NULL), -EINVAL, "NULL");
	CHECK_FAILS(try_open(&session, ""), -EINVAL, "");
	CHECK_FAILS(try_open(&session, "instrucions"), -ENOENT, "'instructions'");
	CHECK_FAILS(try_open(&session, "topdown,topdown2"), -EINVAL, "one top-down item");
	CHECK_FAILS(try_open(&session, "rc4,rc4,rc4,rc4,rc4,rc4,rc4,rc4,rc4,rc4,rc4,rc4,rc4"),
		    -ENOSPC, "");
	options.cpu = 8191;
	CHECK_FAILS(pmc_open(&session, "cycles", &options), -ENXIO, "CPU 8191 does not exist");
	options.flags = 0;
	CHECK_FAILS(pmc_open(&session, "cycles", &options), -EINVAL, "PMC_OPEN_CPU");
	options.flags = 0x100;
	CHECK_FAILS(pmc_open(&session, "cycles", &options), -EINVAL, "unknown flag");
	CHECK(!session && pinned_cpu() < 0);
	CHECK_EQUAL(pmc_close(NULL), 0);
}

static void kernel_mode_is_refused(void)
{
	struct pmc_options options = options_here();
	struct pmc_session *session;

	CHECK_FAILS(try_open(&session, "instructions:k"), -EACCES, "kernel");
	options.flags |= PMC_OPEN_KERNEL;
	CHECK_FAILS(pmc_open(&session, "instructions", &options), -EACCES, "kernel");
	CHECK(pinned_cpu() < 0);
}

static struct pmc_session *open_on(unsigned cpu, uint32_t flags)
{
	return open_with("instructions", (struct pmc_options){ .flags = PMC_OPEN_CPU | flags,
							       .cpu = cpu,
							       .route = here.route });
}

static void affinity_is_restored(void)
{
	struct pmc_session *first = open_on(here.cpu, 0), *second = open_on(here.same_type, 0);
	struct pmc_session *third = open_on(here.same_type, 0);

	CHECK_EQUAL(pmc_close(second), 0);
	CHECK_EQUAL(pinned_cpu(), here.same_type);
	CHECK_EQUAL(pmc_close(first), 0);
	CHECK_EXACT(third);
	CHECK_EQUAL(pmc_close(third), 0);
	CHECK(pinned_cpu() < 0);

	move_to(here.same_type);
	CHECK_EQUAL(pmc_close(open_on(here.cpu, 0)), 0);
	CHECK_EQUAL(pinned_cpu(), here.same_type);

	first = open_on(here.cpu, PMC_OPEN_KEEP_AFFINITY);
	CHECK_EQUAL(pinned_cpu(), here.same_type);
	move_to(here.cpu);
	CHECK_EXACT(first);
	CHECK_EQUAL(pmc_close(first), 0);
	CHECK_EQUAL(pinned_cpu(), here.cpu);
}

static void is_told_who_holds_it(void)
{
	struct pmc_session *session;

	CHECK_FAILS(try_open(&session, "instructions"), -EBUSY, "uid 65534 holds");
}

static void attaches_to_a_standing_lease(void)
{
	struct pmc_session *session, *refused;
	char command[128];

	root_shell_afterwards("pmcctl release --cpu %u >/dev/null", here.cpu);
	snprintf(command, sizeof(command),
		 "pmcctl program --cpu %u branch-misses branches instructions >/dev/null",
		 here.cpu);
	CHECK_EQUAL(system(command), 0);
	for (int i = 0; i < 2; i++) {
		session = open_here("instructions,cache-misses?,branches");
		CHECK_EQUAL(describe(session).flags, PMC_SESSION_ATTACHED);
		CHECK(!describe_event(session, 1).available);
		CHECK_EXACT(session);
		CHECK_ADDS(session, 2, 1000);
		CHECK_FAILS(try_open(&refused, "cache-misses"), -EBUSY, "with other events");
		CHECK_EQUAL(pmc_close(session), 0);
	}
	CHECK(run_as_stranger(is_told_who_holds_it, true));
}

static void lease_lasts_until_the_last_session(void)
{
	struct pmc_session *first = open_here("branches,instructions");
	struct pmc_session *second = open_here("instructions");

	CHECK_EQUAL(pmc_close(first), 0);
	CHECK_EXACT(second);
	CHECK_EQUAL(pmc_close(second), 0);
	CHECK_EQUAL(pmc_close(open_here("branch-misses")), 0);
}

static unsigned count_descriptors(void)
{
	DIR *directory = opendir("/proc/self/fd");
	unsigned n = 0;

	CHECK(directory);
	while (readdir(directory))
		n++;
	closedir(directory);
	return n;
}

static long count_pages(void)
{
	char text[128];

	CHECK_EQUAL(file_read("/proc/self/statm", text, sizeof(text)), 0);
	return strtol(text, NULL, 10);
}

static void closing_leaves_nothing(void)
{
	unsigned n_descriptors = 0;
	long n_pages = 0;

	for (int i = 0; i < 6; i++) {
		struct pmc_session *refused;

		CHECK_EQUAL(pmc_close(open_here("instructions,branches")), 0);
		CHECK_FAILS(try_open(&refused, "branches,instructions:k"), -EACCES, "kernel");
		if (i == 1) {
			n_descriptors = count_descriptors();
			n_pages = count_pages();
		}
	}
	CHECK_EQUAL(count_descriptors(), n_descriptors);
	CHECK_EQUAL(count_pages(), n_pages);
}

static void every_shortage_of_descriptors_is_told(void)
{
	unsigned n_descriptors = count_descriptors();
	struct pmc_session *session = NULL;
	struct rlimit usual, tight;
	int lowest = dup(0);

	CHECK(lowest >= 0 && close(lowest) == 0 && getrlimit(RLIMIT_NOFILE, &usual) == 0);
	for (tight = usual, tight.rlim_cur = lowest; !session; tight.rlim_cur++) {
		int r;

		CHECK_EQUAL(count_descriptors(), n_descriptors);
		CHECK_EQUAL(setrlimit(RLIMIT_NOFILE, &tight), 0);
		r = try_open(&session, "instructions,branches");
		CHECK_EQUAL(setrlimit(RLIMIT_NOFILE, &usual), 0);
		if (r < 0)
			CHECK_FAILS(r, -EDQUOT, "ulimit -n");
	}
	CHECK_EXACT(session);
}

static void a_child_does_not_keep_the_counters(void)
{
	const char *many = "instructions,branches?,branches?,branches?,branches?,branches?,"
			   "branches?,branches?,branches?,branches?,branches?";
	struct pmc_session *session = open_here(many);
	pid_t child = fork();

	if (child == 0)
		_exit(pause());
	CHECK_EQUAL(pmc_close(session), 0);
	session = open_here("instructions,branch-misses,branch-misses");
	CHECK_EXACT(session);
	kill(child, SIGKILL);
}

static void second_registers_are_programmed(void)
{
	/* Offcore response on each family of cores, then the front-end event. */
	static const struct {
		const char *events;
		uint32_t msr;
		uint64_t value;
	} rows[] = {
		{ "instructions,0x2a:0x01:config1=0x10001", 0x1a6, 0x10001 },
		{ "instructions,0xb7:0x01:config1=0x10001", 0x1a6, 0x10001 },
		{ "instructions,0xc6:0x01:config1=0x11", 0x3f7, 0x11 },
		{ "instructions,0xc6:0x03:config1=0x11", 0x3f7, 0x11 },
	};
	uint32_t last_msr = 0;

	if (here.core.style != PMU_STYLE_INTEL)
		skip("only Intel's events have second registers");
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		uint64_t before = root_read_msr(rows[i].msr);
		struct pmc_session *session;

		if (try_open(&session, rows[i].events) == -EINVAL)
			continue;
		CHECK_EXACT(session);
		CHECK_EQUAL(root_read_msr(rows[i].msr), rows[i].value);
		CHECK_EQUAL(pmc_close(session), 0);
		CHECK_EQUAL(root_read_msr(rows[i].msr), before);
		last_msr = rows[i].msr;
	}
	CHECK_EQUAL(last_msr, here.core.kind == PMU_CORE_EFFICIENCY ? 0x1a6 : 0x3f7);
}

static const struct trial trials[] = {
	{ "a session describes itself and its events", describes_itself, ON_ALL },
	{ "bare rdpmc takes an event's index", bare_rdpmc_takes_the_index, ON_MSR | EACH_CORE },
	{ "structs from a newer header are taken", structs_may_grow, ON_MSR },
	{ "bad input is refused, and changes nothing", bad_input_changes_nothing, ON_ALL },
	{ "kernel mode is refused to a user", kernel_mode_is_refused, ON_ALL },
	{ "affinity is restored, in any order of closing", affinity_is_restored, ON_MSR | ON_PERF },
	{ "a session attaches to its user's standing lease", attaches_to_a_standing_lease, ON_MSR },
	{ "a lease lasts until its last session closes", lease_lasts_until_the_last_session,
	  ON_MSR },
	{ "closing leaves no descriptor or mapping", closing_leaves_nothing, ON_ALL },
	{ "every shortage of descriptors is told", every_shortage_of_descriptors_is_told, ON_ALL },
	{ "a child does not keep a closed session's counters", a_child_does_not_keep_the_counters,
	  ON_ALL },
	{ "second registers are programmed and restored", second_registers_are_programmed,
	  ON_MSR | EACH_CORE },
};

TRIALS_MAIN(trials)
