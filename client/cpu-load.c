#include "cpu-load.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "sys/host.h"

#define SAMPLE_NS 50000000
#define BUSY_PERCENT 20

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
	SCHEDSTAT_FIELDS
};

/* Both files have a line "cpuN NUMBER...". */
static bool read_cpu_line(const char *path, unsigned cpu, uint64_t *fields, unsigned n_fields)
{
	CLEANUP(freep) char *line = NULL;
	FILE *file = fopen(path, "re");
	char prefix[16], *cursor = NULL;
	int length = snprintf(prefix, sizeof(prefix), "cpu%u ", cpu);
	size_t size = 0;

	if (!file)
		return false;
	while (!cursor && getline(&line, &size, file) > 0)
		if (strncmp(line, prefix, length) == 0)
			cursor = line + length;
	fclose(file);
	for (unsigned i = 0; cursor && i < n_fields; i++)
		fields[i] = strtoull(cursor, &cursor, 10);
	return cursor;
}

bool cpu_ticks_read(unsigned cpu, struct cpu_ticks *out)
{
	uint64_t field[STAT_FIELDS];

	if (!read_cpu_line("/proc/stat", cpu, field, STAT_FIELDS))
		return false;
	out->user = field[STAT_USER] + field[STAT_NICE];
	out->busy = out->user + field[STAT_SYSTEM] + field[STAT_IRQ] + field[STAT_SOFTIRQ];
	out->all = out->busy + field[STAT_IDLE] + field[STAT_IOWAIT];
	return true;
}

bool cpu_run_time_read(unsigned cpu, uint64_t *ns)
{
	uint64_t field[SCHEDSTAT_FIELDS];

	if (!read_cpu_line("/proc/schedstat", cpu, field, SCHEDSTAT_FIELDS))
		return false;
	*ns = field[SCHEDSTAT_RUN_TIME];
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
