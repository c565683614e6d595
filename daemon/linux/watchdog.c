/*
 * The NMI watchdog's two settings. These calls run in background threads; see ../watchdog.h.
 *
 * A write that waits for a CPU holds the kernel's lock, and anyone who then reads either setting
 * hangs and cannot be killed. So a thread first visits the CPUs where a real-time task is likely,
 * and waits there instead, holding nothing of the kernel's. For the other CPUs, sys/watchdog.h
 * keeps pmcd's own clients from reading meanwhile.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#include "background.h"
#include "base/text.h"
#include "machine.h"
#include "sys/files.h"
#include "sys/host.h"

#define SYSFS_ISOLATED "/sys/devices/system/cpu/isolated"

static pthread_mutex_t mask_lock = PTHREAD_MUTEX_INITIALIZER;

int machine_watchdog_get(unsigned cpu, struct machine_watchdog *out)
{
	struct cpus mask = { 0 };
	long on = 0;
	int r = file_read_number(SYSCTL_NMI_WATCHDOG, &on);

	/* A kernel without the watchdog has no such file. */
	if (r < 0 && r != -ENOENT)
		return r;
	out->on = on;
	r = out->on ? cpus_read(&mask, SYSCTL_WATCHDOG_CPUMASK) : 0;
	out->covers_cpu = cpus_has(&mask, cpu);
	return r;
}

/* Returns once this thread has run there, or at once if it may not. */
static void visit(unsigned cpu)
{
	struct cpus before;

	if (!background_is_closing() && affinity_get(0, &before) == 0 && affinity_pin(0, cpu) == 0)
		affinity_set(0, &before);
}

/* The lock only protects readers, so the write goes ahead without it if it must. */
static int write_mask(const char *text)
{
	CLEANUP(closep) int lock = open(WATCHDOG_LOCK_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	int r;

	fchmod(lock, 0644);
	watchdog_file_lock(lock, F_WRLCK);
	r = file_write(SYSCTL_WATCHDOG_CPUMASK, text);
	watchdog_file_lock(lock, F_UNLCK);
	return r;
}

static int rewrite_mask(unsigned cpu, enum watchdog_change change)
{
	struct cpus mask, isolated = { 0 };
	char text[CPUS_TEXT_SIZE];
	int r = cpus_read(&mask, SYSCTL_WATCHDOG_CPUMASK);

	if (r == 0 && cpus_read(&isolated, SYSFS_ISOLATED) == 0)
		isolated = cpus_and(&isolated, &mask);
	if (r == 0 && cpus_count(&isolated) > 0) {
		FOR_EACH_CPU(other, &isolated)
			visit(other);
		/* Root may have changed it during a long wait. */
		r = cpus_read(&mask, SYSCTL_WATCHDOG_CPUMASK);
	}
	if (r < 0 || background_is_closing())
		return r < 0 ? r : -ECANCELED;
	if (change == WATCHDOG_REMOVE)
		cpus_remove(&mask, cpu);
	if (change == WATCHDOG_ADD)
		cpus_add(&mask, cpu);
	cpus_format(&mask, text, sizeof(text));
	text_append(text, sizeof(text), "\n");
	return write_mask(text);
}

int machine_watchdog_change(unsigned cpu, enum watchdog_change change)
{
	int r;

	/* Before the lock: while this CPU is out of the mask, it holds up nobody else's lease. */
	if (change == WATCHDOG_ADD)
		visit(cpu);
	pthread_mutex_lock(&mask_lock);
	r = rewrite_mask(cpu, change);
	pthread_mutex_unlock(&mask_lock);
	return r;
}
