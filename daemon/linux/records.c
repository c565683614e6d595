/*
 * records.h on Linux: the ring buffer of a CPU-wide software event that counts nothing. It takes
 * no hardware counter, so it runs beside a lease's guard.
 */
#include "records.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "sys/files.h"
#include "sys/perf.h"

/* Some 4,000 switches, in half of what kernel.perf_event_mlock_kb allows for a CPU by default. */
#define RING_SIZE ((size_t)256 * 1024)
#define WAKE_AT (RING_SIZE / 16)
#define LONGEST_RECORD (PATH_MAX + 128) /* a mapping's, with its file's name */
#define KTHREADD 2

struct records {
	int fd;
	struct perf_event_mmap_page *page;
};

/* What sample_id_all puts at the end of each record. */
struct trailer {
	int32_t pid, tid;
	uint64_t time_ns;
};

/* Switch and fork records start with the other process's id. */
struct opening {
	struct perf_event_header header;
	int32_t pid;
};

/* The last few answers of records_is_kernel_thread(). They are kept for one drain. */
static struct {
	pid_t process;
	bool in_kernel;
} known[64];

/* Not the flags in `stat`: to read that file is to wait for any exec of the process. */
static bool read_is_kernel_thread(pid_t process)
{
	char path[32], status[8192];

	snprintf(path, sizeof(path), "/proc/%d/status", process);
	if (file_read(path, status, sizeof(status)) < 0)
		return false;
	if (strstr(status, "\nKthread:\t"))
		return strstr(status, "\nKthread:\t1");
	/* Older kernels lack that line. Programs that the kernel starts have the same parent. */
	return (process == KTHREADD || strstr(status, "\nPPid:\t2\n")) &&
	       !strstr(status, "\nVmSize:");
}

bool records_is_kernel_thread(pid_t process)
{
	size_t slot = (size_t)process % ARRAY_SIZE(known);

	if (known[slot].process != process) {
		known[slot].process = process;
		known[slot].in_kernel = read_is_kernel_thread(process);
	}
	return known[slot].in_kernel;
}

static void records_closep(struct records **records)
{
	records_close(*records);
}

int records_open(struct records **out, unsigned cpu, struct error *error)
{
	CLEANUP(records_closep) struct records *records = NULL;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.context_switch = true,
		.task = true,
		.mmap = true,
		.sample_id_all = true,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
		.wakeup_watermark = WAKE_AT,
	};
	void *page;

	/* The records give a task outside the daemon's namespace the idle task's id. */
	if (!read_is_kernel_thread(KTHREADD))
		return error_set(error, PMC_CAUSE_SANDBOX,
				 "pmcd cannot see all of the machine's tasks; "
				 "run it in the host's pid namespace");
	records = calloc(1, sizeof(*records));
	if (!records)
		return error_no_memory(error);
	records->fd = perf_open(&attr, -1, (int)cpu, -1);
	if (records->fd < 0)
		return perf_explain(records->fd, &attr, error);
	/* Writable, so that the kernel keeps the records that have not been read. */
	page = mmap(NULL, getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
		    records->fd, 0);
	if (page == MAP_FAILED)
		return error_set(error, PMC_CAUSE_NO_LOCKED_MEMORY,
				 "pmcd cannot map the switch records of CPU %u: %m; "
				 "raise kernel.perf_event_mlock_kb",
				 cpu);
	records->page = page;
	*out = TAKE_PTR(records);
	return (*out)->fd;
}

static void copy_from_ring(const struct records *records, uint64_t position, void *out, size_t size)
{
	const char *ring = (const char *)records->page + getpagesize();
	size_t offset = position % RING_SIZE, first = MIN(size, RING_SIZE - offset);

	memcpy(out, ring + offset, first);
	memcpy((char *)out + first, ring, size - first);
}

/* Returns false for a record that adds nothing, such as the second half of a switch. */
static bool decode(const struct opening *opening, const struct trailer *trailer,
		   struct cpu_record *out)
{
	*out = (struct cpu_record){ RECORD_LOST, trailer->pid, opening->pid, trailer->time_ns };
	switch (opening->header.type) {
	case PERF_RECORD_SWITCH_CPU_WIDE:
		out->kind = RECORD_SWITCH;
		return opening->header.misc & PERF_RECORD_MISC_SWITCH_OUT;
	case PERF_RECORD_FORK:
		out->kind = RECORD_FORK;
		return true;
	case PERF_RECORD_MMAP:
		out->kind = RECORD_MAP;
		return true;
	case PERF_RECORD_EXIT:
		out->kind = RECORD_EXIT;
		return true;
	default:
		return opening->header.type == PERF_RECORD_LOST;
	}
}

void records_drain(struct records *records,
		   void (*take)(void *context, const struct cpu_record *record), void *context)
{
	uint64_t head = __atomic_load_n(&records->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = records->page->data_tail;
	/* The kernel tells of a loss only with the next record that fits, and there may be none. */
	bool lost = head - tail > RING_SIZE - LONGEST_RECORD;

	memset(known, 0, sizeof(known));
	while (tail < head) {
		struct cpu_record record;
		struct opening opening;
		struct trailer trailer;

		copy_from_ring(records, tail, &opening, sizeof(opening));
		if (opening.header.size < sizeof(opening.header) + sizeof(trailer)) {
			lost = true;
			break;
		}
		tail += opening.header.size;
		copy_from_ring(records, tail - sizeof(trailer), &trailer, sizeof(trailer));
		if (decode(&opening, &trailer, &record))
			take(context, &record);
	}
	__atomic_store_n(&records->page->data_tail, head, __ATOMIC_RELEASE);
	if (lost)
		take(context, &(struct cpu_record){ RECORD_LOST });
}

void records_close(struct records *records)
{
	if (!records)
		return;
	if (records->page)
		munmap(records->page, getpagesize() + RING_SIZE);
	closep(&records->fd);
	free(records);
}

int records_clock_open(pid_t process, int cpu)
{
	struct perf_event_attr attr = perf_clock_attr();

	return perf_open(&attr, process, cpu, -1);
}
