/*
 * Reading the NMI watchdog's settings without hanging on pmcd.
 *
 * While a change to them waits for a CPU that a real-time task holds, the kernel blocks every
 * reader, past even SIGKILL. So pmcd holds a write lock on a file around each change, and a reader
 * holds a read lock. Neither waits for the other for more than a tenth of a second. pmcd changes
 * only a watchdog that is on, so a reader that gives up takes it to be on everywhere.
 */
#pragma once

#include "sys/cpus.h"

#define SYSCTL_NMI_WATCHDOG "/proc/sys/kernel/nmi_watchdog"
#define SYSCTL_WATCHDOG_CPUMASK "/proc/sys/kernel/watchdog_cpumask"
#define WATCHDOG_LOCK_FILE "/run/pmcd/watchdog.lock"

bool host_nmi_watchdog(void);

/* The CPUs on which it has a counter. */
void host_watched_cpus(struct cpus *out);

/* Takes F_RDLCK or F_WRLCK on that file, or drops it with F_UNLCK. False if the other side has it.
 */
bool watchdog_file_lock(int fd, short type);
