/* Others want the counters of a running client: the watchdog, perf, and tools that write MSRs. */
#include <sys/ioctl.h>

#include "base/text.h"
#include "sys/host.h"
#include "sys/perf.h"
#include "watch.h"

#define EVENTS "instructions,branches"

static void watchdog_is_switched_back_on(void)
{
	struct watch watch;

	if (!host_nmi_watchdog())
		skip("the NMI watchdog is off");
	watch = watch_start(EVENTS);
	CHECK_EQUAL(
		watch_during(&watch,
			     "cd /proc/sys/kernel && echo $(cat watchdog_cpumask),%u "
			     ">watchdog_cpumask && echo 0 >nmi_watchdog && echo 1 >nmi_watchdog",
			     here.cpu),
		0);
	check_unharmed(&watch);
}

/* More events than any core has counters, with some that perf puts on the fixed ones. */
static void check_beside_perf(const char *target, int id, const char *modifiers)
{
	char list[256] = "";
	struct watch watch;
	int status;

	if (root_shell("command -v perf >/dev/null") != 0)
		skip("perf is not installed");
	for (int i = 0; i < 10; i++)
		text_append(list, sizeof(list), "branch-misses:%s,", modifiers);
	text_append(list, sizeof(list), "cycles:%s,instructions:%s", modifiers, modifiers);
	watch = watch_start(EVENTS);
	status = watch_during(&watch, "perf stat %s %d -e %s sleep 0.5 2>/dev/null", target, id,
			      list);
	CHECK_EQUAL(status, 0);
	if (here.route == PMC_ROUTE_MSR)
		CHECK_EQUAL(watch.causes & ~PMC_SPOILED_SWITCHED, 0);
	else if (strchr(modifiers, 'D'))
		CHECK(watch.causes & PMC_SPOILED_NOT_COUNTED);
	check_unharmed(&watch);
}

static void perf_counts_the_client(void)
{
	check_beside_perf("-p", getpid(), "u");
}

static void perf_counts_the_cpu(void)
{
	check_beside_perf("-C", (int)here.cpu, "u");
}

static void perf_pins_events_on_the_cpu(void)
{
	check_beside_perf("-C", (int)here.cpu, "uD");
}

static int64_t open_sleeping_event(int64_t unused)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = here.core.style == PMU_STYLE_AMD ? 0xc3 : 0xc5,
		.disabled = true,
		.pinned = true,
	};
	struct host_pmus pmus;

	(void)unused;
	if (host_find_pmus(&pmus, NULL) < 0)
		return -ENODEV;
	attr.type = pmus.n > 1 ? host_pmu_of(&pmus, here.cpu)->type : PERF_TYPE_RAW;
	return perf_open(&attr, -1, (int)here.cpu, -1);
}

static int64_t enable_event(int64_t fd)
{
	return ioctl((int)fd, PERF_EVENT_IOC_ENABLE, 0);
}

static int64_t close_event(int64_t fd)
{
	return close((int)fd);
}

static void evict(bool wait_for_patrol)
{
	int64_t older = root_call(open_sleeping_event, 0);
	struct watch watch = watch_start(EVENTS);

	CHECK(older >= 0);
	CHECK_EQUAL(root_call(enable_event, older), 0);
	if (wait_for_patrol)
		AWAIT(measure(watch.session, work_plain, 1, &(struct pmc_region){ 0 }) &
		      PMC_SPOILED_LEASE);
	CHECK_EQUAL(root_call(close_event, older), 0);
	CHECK_FAILS(pmc_verify(watch.session), -ESTALE, "the kernel took the counters back");
	check_lost(&watch, PMC_SPOILED_LEASE);
	check_a_new_session_works();
}

static void guard_is_evicted_briefly(void)
{
	evict(false);
}

static void guard_is_evicted_unasked(void)
{
	evict(true);
}

static unsigned counter_of(const struct watch *watch, unsigned item)
{
	struct pmc_event_info info = { .size = sizeof(info) };

	CHECK_EQUAL(pmc_describe_event(watch->session, item, &info), 0);
	FOR_EACH_BIT(counter, here.core.counters)
		if (counter_rdpmc_index(counter) == info.rdpmc_index)
			return counter;
	FAIL("no counter has the index %#x", info.rdpmc_index);
}

static void check_register_is_watched(struct watch *watch, uint32_t msr, uint64_t bits)
{
	root_write_msr(msr, root_read_msr(msr) & ~bits);
	CHECK_FAILS(pmc_verify(watch->session), -ESTALE, "changed the PMU's registers");
	check_lost(watch, PMC_SPOILED_LEASE);
	check_a_new_session_works();
}

/* The first item is on a fixed counter on Intel, and is the guard on AMD. */
static void a_counter_is_switched_off(void)
{
	for (unsigned item = 0; item < 2; item++) {
		struct watch watch = watch_start(EVENTS);
		unsigned counter = counter_of(&watch, item);

		check_register_is_watched(&watch, pmu_control_msr(&here.core, counter),
					  counter_is_gp(counter)
						  ? EVTSEL_EN
						  : FIXED_NIBBLE(counter - COUNTER_FIXED(0)));
	}
}

static void global_control_is_cleared(void)
{
	struct watch watch;

	if (!pmu_global_control_msr(&here.core))
		skip("this core has no global control");
	watch = watch_start(EVENTS);
	check_register_is_watched(&watch, pmu_global_control_msr(&here.core), UINT64_MAX);
}

static void counters_wrap(void)
{
	struct watch watch = watch_start(EVENTS);

	for (unsigned item = 0; item < 2; item++) {
		unsigned counter = counter_of(&watch, item);
		uint32_t msr = pmu_counter_msr(&here.core, counter);
		uint64_t top = low_bits(pmu_counter_width(&here.core, counter));

		/* A step back cannot be counting, so the next look finds it. */
		root_write_msr(msr, top - 300000);
		CHECK_FAILS(pmc_verify(watch.session), -ESTALE, "another program wrote a counter");
		CHECK(root_read_msr(msr) > top / 2);
		for (int i = 0; i < 400; i++)
			watch_once(&watch);
		/* Past the wrap, the kernel reloads the guard to half its range. */
		CHECK((root_read_msr(msr) & top / 2) < top / 4);
		CHECK_EQUAL(pmc_verify(watch.session), 0);
	}
	CHECK(watch.n_right > 400);
	check_unharmed(&watch);
}

/* The daemon last saw 0, so only the region can tell. One, two and three lanes differ in code. */
static void a_counter_is_set_back(void)
{
	static const char *const lists[] = { "instructions", EVENTS, EVENTS ",branches",
					     EVENTS ",cycles,topdown2?" };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (unsigned item = 0; item <= MIN(i, 2); item++) {
			struct watch watch = { open_here(lists[i]) };
			unsigned counter = counter_of(&watch, item);
			uint32_t msr = pmu_counter_msr(&here.core, counter);
			struct pmc_region region;

			measure(watch.session, work_plain, 1000000, &region);
			pmc_begin(watch.session, &region);
			root_write_msr(msr, root_read_msr(msr) - 500000);
			CHECK(pmc_end(watch.session, &region) & PMC_SPOILED_RESET);
			CHECK_EQUAL(region.valid, 0);
			pmc_close(watch.session);
		}
	}
}

/* Its lane is scaled into slots, and is the odd one out on cores with five inputs. */
static void the_counter_of_slots_is_set_back(void)
{
	struct watch watch = { NULL };
	struct pmc_region region;
	uint32_t msr;

	if (try_open(&watch.session, "topdown") == -ENOENT)
		skip("this core has no formula");
	msr = pmu_counter_msr(&here.core, counter_of(&watch, 0));
	work_plain(10000000);
	pmc_begin(watch.session, &region);
	root_write_msr(msr, 0);
	CHECK(pmc_end(watch.session, &region) & PMC_SPOILED_RESET);
	CHECK_EQUAL(region.valid, 0);
}

static void check_tool_is_found(const char *command)
{
	struct watch watch = watch_start(EVENTS);

	/* The tools leave the kernel's watchdog without its counter. */
	root_shell_afterwards(
		"cd /proc/sys/kernel && echo 0 >nmi_watchdog && echo 1 >nmi_watchdog");
	/* Their status says little: PCM fails on purpose once it has reset a busy PMU. */
	watch_during(&watch, "taskset -c 0-%u %s >/dev/null 2>&1", here.cpu, command);
	CHECK_FAILS(pmc_verify(watch.session), -ESTALE, "LIKWID or PCM");
	check_lost(&watch, PMC_SPOILED_LEASE);
}

static void likwid_runs(void)
{
	const char *core = pmu_core_name(&here.core);
	char command[128];

	if (strcmp(core, "Sunny Cove") != 0 && strcmp(core, "Zen 2") != 0)
		skip("the lab's LIKWID does not run on this machine");
	snprintf(command, sizeof(command), "likwid-perfctr -f -C %u -g %s /usr/bin/true", here.cpu,
		 here.core.style == PMU_STYLE_AMD ? "RETIRED_MISP_BRANCH_INSTR:PMC1"
						  : "BR_MISP_RETIRED_ALL_BRANCHES:PMC0");
	check_tool_is_found(command);
}

static void pcm_runs(void)
{
	if (here.core.style != PMU_STYLE_INTEL)
		skip("PCM is for Intel only");
	/* It offers to reset a busy PMU, and takes the end of its input for a yes. */
	check_tool_is_found("env PCM_NO_PERF=1 pcm-core -e cpu/event=0xc5,umask=0/ -- true");
}

static const struct trial trials[] = {
	{ "the watchdog is switched back on", watchdog_is_switched_back_on,
	  ON_MSR | ON_BROKER | EACH_CORE },
	{ "perf stat counts the client", perf_counts_the_client, ON_MSR | ON_BROKER },
	{ "perf stat counts the CPU", perf_counts_the_cpu, ON_MSR | ON_BROKER },
	{ "perf stat pins events on the CPU", perf_pins_events_on_the_cpu, ON_MSR | ON_BROKER },
	{ "the guard is evicted for a moment", guard_is_evicted_briefly, ON_MSR | EACH_CORE },
	{ "the guard is evicted, and regions learn it unasked", guard_is_evicted_unasked, ON_MSR },
	{ "wrmsr switches a counter off", a_counter_is_switched_off,
	  ON_MSR | EACH_CORE | NEEDS_LAB },
	{ "wrmsr clears the global control", global_control_is_cleared, ON_MSR | NEEDS_LAB },
	{ "wrmsr sets a counter back inside a region", a_counter_is_set_back, ON_MSR | NEEDS_LAB },
	{ "wrmsr sets the counter of slots back", the_counter_of_slots_is_set_back,
	  ON_MSR | EACH_CORE | NEEDS_LAB },
	{ "counters are preloaded near their wrap", counters_wrap, ON_MSR | EACH_CORE | NEEDS_LAB },
	{ "LIKWID runs over the lease", likwid_runs, ON_MSR | NEEDS_LAB },
	{ "PCM runs over the lease", pcm_runs, ON_MSR | NEEDS_LAB },
};

TRIALS_MAIN(trials)
