#include "neighbours.h"

#include <glob.h>
#include <math.h>
#include <sched.h>
#include <string.h>

#include "base/text.h"
#include "count/cpu-load.h"
#include "output.h"
#include "pmcclient.h"
#include "sys/files.h"
#include "sys/host.h"

#define PF_KTHREAD 0x00200000
#define STAT_FLAGS 9
#define STAT_PROCESSOR 39
#define MAX_YIELDS 8
#define MAX_WAITS_FOR_ACCOUNTS 100

/*
 * In thousandths of the command's time. The CPU's accounts also hold interrupts, stolen time and
 * the edges of the run, so time that no living task can be found for gets the most allowance.
 */
#define TOLERATED_CLAIMED 1
#define TOLERATED_UNCLAIMED 200
#define TOLERATED_ELSEWHERE 10
#define TOLERATED_NS 50000

/* @field is numbered as in proc(5). */
static bool read_stat_field(pid_t thread, unsigned field, uint64_t *out)
{
	char text[1024], *at;

	if (file_read(CELL("/proc/%d/task/%d/stat", thread, thread), text, sizeof(text)) < 0)
		return false;
	at = strrchr(text, ')');
	for (unsigned i = 2; at && i < field; i++)
		at = strchr(at + 1, ' ');
	*out = at ? strtoull(at, NULL, 10) : 0;
	return at;
}

static uint64_t run_time_of(pid_t thread)
{
	char text[128];

	return file_read(CELL("/proc/%d/schedstat", thread), text, sizeof(text)) < 0
		       ? 0
		       : strtoull(text, NULL, 10);
}

static void list_tasks(struct neighbours *neighbours)
{
	CLEANUP(globfree) glob_t found = { 0 };

	glob("/proc/[0-9]*/task/[0-9]*", GLOB_NOSORT, NULL, &found);
	neighbours->tasks = must_have(calloc(found.gl_pathc + 1, sizeof(*neighbours->tasks)));
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct cpus affinity;
		uint64_t id, flags;

		if (text_to_number(strrchr(found.gl_pathv[i], '/') + 1, &id) &&
		    affinity_get((pid_t)id, &affinity) == 0 &&
		    cpus_has(&affinity, neighbours->cpu) &&
		    read_stat_field((pid_t)id, STAT_FLAGS, &flags))
			neighbours->tasks[neighbours->n_tasks++] =
				(struct neighbour){ (pid_t)id, flags & PF_KTHREAD };
	}
}

/* Above all the journal, which the lease's own record has just woken. */
static void let_others_finish(unsigned cpu)
{
	if (affinity_pin(0, cpu) < 0)
		return;
	for (int i = 0; i < MAX_YIELDS; i++) {
		uint32_t before = thread_switches();

		sched_yield();
		if (i > 0 && thread_switches() == before)
			return;
	}
}

void neighbours_begin(struct neighbours *neighbours, unsigned cpu, bool kernel_mode)
{
	struct cpus others;

	neighbours->cpu = cpu;
	neighbours->kernel_mode = kernel_mode;
	if (!neighbours->tasks)
		list_tasks(neighbours);

	if (affinity_get(0, &others) < 0 || cpus_count(&others) == 1)
		cpus_online(&others);
	cpus_remove(&others, cpu);
	let_others_finish(cpu);
	neighbours->crowded = affinity_set(0, &others) < 0;

	for (unsigned i = 0; i < neighbours->n_tasks; i++)
		neighbours->tasks[i].run_ns = run_time_of(neighbours->tasks[i].id);
	neighbours->known = cpu_run_time_read(cpu, &neighbours->run_ns);
}

/* The time of the tasks that were last on the CPU, by whether it is in the counts. */
static void sum_tasks(const struct neighbours *neighbours, uint64_t *counted, uint64_t *harmless)
{
	for (unsigned i = 0; i < neighbours->n_tasks; i++) {
		const struct neighbour *task = &neighbours->tasks[i];
		uint64_t now = run_time_of(task->id), cpu;

		if (now > task->run_ns && read_stat_field(task->id, STAT_PROCESSOR, &cpu) &&
		    cpu == neighbours->cpu)
			*(task->in_kernel && !neighbours->kernel_mode ? harmless : counted) +=
				now - task->run_ns;
	}
}

static uint64_t tolerance(const struct child *child, unsigned thousandths)
{
	return child->cpu_ns / 1000 * thousandths + TOLERATED_NS;
}

unsigned neighbours_end(struct neighbours *neighbours, const struct child *child, double *seconds)
{
	uint64_t tolerated = tolerance(child, TOLERATED_ELSEWHERE), all = 0, claimed = 0, others;
	unsigned verdict = neighbours->crowded ? PMC_SPOILED_SWITCHED : 0;
	uint64_t excused = child->cpu_ns;

	*seconds = NAN;
	/* The command's last slice is entered only once it has left the CPU for good. */
	for (int i = 0; i < MAX_WAITS_FOR_ACCOUNTS; i++) {
		if (!neighbours->known || !cpu_run_time_read(neighbours->cpu, &all))
			return verdict;
		all -= neighbours->run_ns;
		if (all + tolerated >= child->cpu_ns)
			break;
		usleep(200);
	}
	if (all > excused)
		sum_tasks(neighbours, &claimed, &excused);
	others = all - MIN(all, excused);
	*seconds = (double)others / 1e9;
	if (MIN(others, claimed) > tolerance(child, TOLERATED_CLAIMED) ||
	    others > tolerance(child, TOLERATED_UNCLAIMED))
		verdict |= PMC_SPOILED_SWITCHED;
	return verdict | (all + tolerated < child->cpu_ns ? PMC_SPOILED_MOVED : 0);
}

void neighbours_free(struct neighbours *neighbours)
{
	free(neighbours->tasks);
	*neighbours = (struct neighbours){ 0 };
}
