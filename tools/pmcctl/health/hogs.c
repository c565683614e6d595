#include "hogs.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "sys/cpus.h"
#include "sys/files.h"

/* Real-time throttling lets an ordinary task run about once a second. */
#define PATIENCE_MS 3000

int cpu_check_not_hogged(unsigned cpu, struct error *error)
{
	struct cpus ours;
	bool stuck = false;
	int ends[2];
	pid_t scout;

	if (affinity_get(0, &ours) < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return 0;
	scout = fork();
	if (scout == 0)
		_exit(affinity_pin(0, cpu) < 0);
	close(ends[1]);
	if (scout > 0) {
		stuck = poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, PATIENCE_MS) == 0;
		affinity_set(scout, &ours);
		kill(scout, SIGKILL);
		waitpid(scout, NULL, 0);
	}
	close(ends[0]);
	if (!stuck)
		return 0;
	return error_set(error, PMC_CAUSE_CPU_HOGGED,
			 "CPU %u is busy: a real-time task lets nothing else run there; "
			 "stop it, or choose another CPU",
			 cpu);
}
