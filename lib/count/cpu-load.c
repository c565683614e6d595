#include "count/cpu-load.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "sys/files.h"
#include "sys/host.h"

#define SAMPLE_NS 50000000
#define BUSY_PERCENT 20
#define LONGEST_CPU_LINE 512

enum {
	STAT_USER,
	STAT_NICE,
	STAT_SYSTEM,
	STAT_IDLE,
	STAT_IOWAIT,
	STAT_IRQ,
	STAT_SOFTIRQ,
	STAT_FIELDS
};
enum {
	SCHEDSTAT_RUN_TIME = 6,
	SCHEDSTAT_WAIT_TIME,
	SCHEDSTAT_TURNS,
	SCHEDSTAT_FIELDS
};

/* Both files have a line "cpuN NUMBER...", never the first. Regions call this, so no stdio. */
static bool read_cpu_line(const char *path, unsigned cpu, uint64_t *fields, unsigned n_fields)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char key[16], window[4096], *cursor = NULL;
	int key_length = snprintf(key, sizeof(key), "\ncpu%u ", cpu);
	size_t used = 0;

	while (!cursor || !strchr(cursor + 1, '\n')) {
		ssize_t n;

		if (used > LONGEST_CPU_LINE) {
			memmove(window, window + used - LONGEST_CPU_LINE, LONGEST_CPU_LINE);
			used = LONGEST_CPU_LINE;
		}
		n = fd < 0 ? -1 : read(fd, window + used, sizeof(window) - 1 - used);
		if (n <= 0)
			return false;
		used += n;
		window[used] = '\0';
		cursor = strstr(window, key);
	}
	cursor += key_length;
	for (unsigned i = 0; i < n_fields; i++)
		fields[i] = strtoull(cursor, &cursor, 10);
	return true;
}

bool cpu_ticks_read(unsigned cpu, struct cpu_ticks *out)
{
	uint64_t field[STAT_FIELDS];

	if (!read_cpu_line("/proc/stat", cpu, field, STAT_FIELDS))
		return false;
	out->busy = field[STAT_USER] + field[STAT_NICE] + field[STAT_SYSTEM] + field[STAT_IRQ] +
		    field[STAT_SOFTIRQ];
	out->all = out->busy + field[STAT_IDLE] + field[STAT_IOWAIT];
	return true;
}

bool cpu_turns_read(unsigned cpu, uint64_t *turns)
{
	uint64_t field[SCHEDSTAT_FIELDS];

	if (!read_cpu_line("/proc/schedstat", cpu, field, SCHEDSTAT_FIELDS))
		return false;
	*turns = field[SCHEDSTAT_TURNS];
	return true;
}

void sibling_watch_start(struct sibling_watch *watch, int cpu)
{
	int sibling = cpu_sibling(cpu < 0 ? sched_getcpu() : cpu);

	*watch =
		(struct sibling_watch){ .active = sibling >= 0, .sibling = cpu < 0 ? -1 : sibling };
	if (watch->sibling >= 0 && !cpu_ticks_read(watch->sibling, &watch->ticks))
		watch->sibling = -1;
	watch->sampled_ns = host_now_ns();
}

bool sibling_watch_doubts(struct sibling_watch *watch)
{
	struct cpu_ticks now;

	if (!watch->active)
		return false;
	if (watch->sibling >= 0 && host_now_ns() >= watch->sampled_ns + SAMPLE_NS &&
	    cpu_ticks_read(watch->sibling, &now)) {
		watch->busy = (now.busy - watch->ticks.busy) * 100 >
			      (now.all - watch->ticks.all) * BUSY_PERCENT;
		watch->known = true;
		watch->ticks = now;
		watch->sampled_ns = host_now_ns();
	}
	return !watch->known || watch->busy;
}
