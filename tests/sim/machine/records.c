/* No task runs on a simulated CPU, so there are no records to open. */
#include "records.h"

int records_open(struct records **out, unsigned cpu, struct error *error)
{
	(void)out, (void)cpu;
	return error_set(error, PMC_CAUSE_WRONG_ROUTE,
			 "the simulator has no records of tasks; use pmcd");
}

void records_drain(struct records *records,
		   void (*take)(void *context, const struct cpu_record *record), void *context)
{
	(void)records, (void)take, (void)context;
}

void records_close(struct records *records)
{
	(void)records;
}

bool records_is_kernel_thread(pid_t process)
{
	(void)process;
	return false;
}

int records_clock_open(pid_t process, int cpu)
{
	(void)process, (void)cpu;
	return -ENODEV;
}
