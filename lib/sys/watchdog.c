#include "sys/watchdog.h"

#include <fcntl.h>
#include <string.h>

#include "sys/files.h"
#include "sys/host.h"

#define PATIENCE_NS (SECOND_NS / 10)
#define RETRY_US 500

bool watchdog_file_lock(int fd, short type)
{
	const struct flock whole = { .l_type = type };
	uint64_t deadline = host_now_ns() + PATIENCE_NS;

	while (fcntl(fd, F_OFD_SETLK, &whole) < 0 && errno == EAGAIN) {
		if (host_now_ns() > deadline)
			return false;
		usleep(RETRY_US);
	}
	return true;
}

/* @mask may be NULL. */
static bool read_settings(struct cpus *mask)
{
	CLEANUP(closep) int lock = open(WATCHDOG_LOCK_FILE, O_RDONLY | O_CLOEXEC);
	long on = 0;

	if (lock >= 0 && !watchdog_file_lock(lock, F_RDLCK)) {
		if (mask)
			cpus_online(mask);
		return true;
	}
	if (file_read_number(SYSCTL_NMI_WATCHDOG, &on) == 0 && on && mask)
		cpus_read(mask, SYSCTL_WATCHDOG_CPUMASK);
	/* Not left to the close: a child that another thread has just forked would keep it. */
	if (lock >= 0)
		watchdog_file_lock(lock, F_UNLCK);
	return on;
}

bool host_nmi_watchdog(void)
{
	return read_settings(NULL);
}

void host_watched_cpus(struct cpus *out)
{
	memset(out, 0, sizeof(*out));
	read_settings(out);
}
