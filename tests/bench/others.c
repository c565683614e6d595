#include "others.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef HAVE_PAPI
#include <papi.h>
#endif

static const struct {
	uint64_t config;
	const char *papi_name;
} events[] = {
#if N_EVENTS > 1
	{ PERF_COUNT_HW_INSTRUCTIONS, "perf::INSTRUCTIONS" },
#endif
	{ PERF_COUNT_HW_CPU_CYCLES, "perf::CYCLES" },
	{ PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "perf::BRANCHES" },
	{ PERF_COUNT_HW_BRANCH_MISSES, "perf::BRANCH-MISSES" },
};

static int fds[N_EVENTS];

static void group_open(void)
{
	meter_open();
	for (int i = 0; i < N_EVENTS; i++) {
		struct perf_event_attr attr = {
			.size = sizeof(attr),
			.type = PERF_TYPE_HARDWARE,
			.config = events[i].config,
			.read_format = PERF_FORMAT_GROUP,
			.exclude_kernel = 1,
			.exclude_hv = 1,
		};

		fds[i] = (int)syscall(SYS_perf_event_open, &attr, 0, -1, i ? fds[0] : -1, 0);
		if (fds[i] < 0)
			unavailable(strerror(errno));
	}
	/* A member that joins a running group starts at the thread's next context switch. */
	usleep(1000);
}

/* A group that never reached the counters reads as zeros, and cheaply. */
static struct cost counted(uint64_t in_all, uint64_t inside)
{
	if (inside == 0)
		unavailable("the group did not count");
	return (struct cost){ in_all, inside };
}

struct cost by_read(void)
{
	static struct {
		uint64_t n, value[N_EVENTS];
	} before, after;
	uint64_t inside = NO_COUNT, in_all;

	group_open();
	in_all = COST(if (read(fds[0], &before, sizeof(before)) < 0 ||
			  read(fds[0], &after, sizeof(after)) < 0) unavailable(strerror(errno)),
		      keep_least(&inside, after.value[0] - before.value[0]));
	return counted(in_all, inside);
}

#ifdef HAVE_PAPI
struct cost by_papi(void)
{
	static long long before[N_EVENTS], after[N_EVENTS];
	static int set = PAPI_NULL;
	uint64_t inside = NO_COUNT, in_all;
	int r = PAPI_library_init(PAPI_VER_CURRENT);

	meter_open();
	if (r >= 0)
		r = PAPI_create_eventset(&set);
	for (int i = 0; r >= 0 && i < N_EVENTS; i++)
		r = PAPI_add_named_event(set, events[i].papi_name);
	if (r >= 0)
		r = PAPI_start(set);
	if (r < 0)
		unavailable(PAPI_strerror(r));
	in_all = COST((PAPI_read(set, before), PAPI_read(set, after)),
		      keep_least(&inside, after[0] - before[0]));
	return counted(in_all, inside);
}
#else
struct cost by_papi(void)
{
	unavailable("built without PAPI");
}
#endif

#ifdef __x86_64__

static const volatile struct perf_event_mmap_page *pages[N_EVENTS];
static uint32_t indexes[N_EVENTS];
static uint64_t before[N_EVENTS], after[N_EVENTS];

static void group_map(void)
{
	group_open();
	for (int i = 0; i < N_EVENTS; i++) {
		pages[i] = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fds[i], 0);
		if (pages[i] == MAP_FAILED || !pages[i]->cap_user_rdpmc || !pages[i]->index)
			unavailable("the group cannot be read with rdpmc");
		indexes[i] = pages[i]->index - 1;
	}
}

/* The least that the protocol allows: it leaves out the times, and so misses multiplexing. */
static __attribute__((noinline)) void read_pages(uint64_t *values)
{
	for (int i = 0; i < N_EVENTS; i++) {
		const volatile struct perf_event_mmap_page *page = pages[i];
		uint32_t lock, index;
		uint64_t count;

		do {
			lock = page->lock;
			index = page->index;
			count = page->offset;
			if (page->cap_user_rdpmc && index) {
				unsigned unused = 64 - page->pmc_width;
				uint64_t raw = __builtin_ia32_rdpmc((int)index - 1);

				count += (int64_t)(raw << unused) >> unused;
			}
		} while (page->lock != lock);
		values[i] = count;
	}
}

struct cost by_page_loop(void)
{
	uint64_t inside = NO_COUNT, in_all;

	group_map();
	in_all = COST((read_pages(before), read_pages(after)),
		      keep_least(&inside, after[0] - before[0]));
	return counted(in_all, inside);
}

static inline __attribute__((always_inline)) void read_bare(uint64_t *values)
{
#pragma GCC unroll 4
	for (int i = 0; i < N_EVENTS; i++)
		values[i] = __builtin_ia32_rdpmc((int)indexes[i]);
	__asm__ volatile("" : : "r"(values) : "memory");
}

struct cost by_rdpmc(void)
{
	uint64_t inside = NO_COUNT, in_all;

	group_map();
	in_all = COST((read_bare(before), read_bare(after)),
		      keep_least(&inside, after[0] - before[0]));
	return counted(in_all, inside);
}

#endif
