/*
 * Preloaded into a client, this makes its branch counters count mispredictions. MISWIRE says how:
 *
 *   register  rewrites the selects of each lease, and leaves them for the daemon to find
 *   hidden    also puts them back before each request, so that the daemon finds nothing
 *   request   changes the events on their way to the broker
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pmu/event.h"
#include "sys/host.h"
#include "sys/wire.h"

#define EXPORT __attribute__((visibility("default")))

/* On both vendors, the code for mispredicted branches is that for branches with this bit set. */
#define MISPREDICTED 1

static struct wire_lease rewritten;

static bool mode_is(const char *mode)
{
	const char *chosen = getenv("MISWIRE");

	return chosen && strcmp(chosen, mode) == 0;
}

static struct pmu_core this_core(void)
{
	struct cpuid_leaves leaves;
	struct pmu_core core;

	host_cpuid(&leaves);
	host_decode_core(&core, &leaves);
	return core;
}

static bool counts_branches(const struct pmu_event *event)
{
	return event->config == (this_core().style == PMU_STYLE_AMD ? 0xc2 : 0xc4);
}

static void flip_selects(const struct wire_lease *lease)
{
	struct pmu_core core = this_core();
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/dev/cpu/%u/msr", lease->cpu);
	fd = open(path, O_RDWR | O_CLOEXEC);
	for (unsigned i = 0; i < lease->n_counters; i++) {
		uint32_t msr = pmu_control_msr(&core, lease->counters[i].number);
		uint64_t select;

		if (!counts_branches(&lease->counters[i].event))
			continue;
		if (pread(fd, &select, sizeof(select), msr) < 0)
			err(99, "%s", path);
		select ^= MISPREDICTED;
		if (pwrite(fd, &select, sizeof(select), msr) < 0)
			err(99, "%s", path);
	}
	close(fd);
}

EXPORT ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
	__typeof__(sendmsg) *next = dlsym(RTLD_NEXT, "sendmsg");
	struct wire_request *request = message->msg_iov[0].iov_base;

	if (mode_is("hidden") && rewritten.n_counters)
		flip_selects(&rewritten);
	rewritten.n_counters = 0;
	if (mode_is("request") && request->header.type == WIRE_GROUP)
		for (unsigned i = 0; i < request->n_events; i++)
			if (counts_branches(&request->events[i]))
				request->events[i].config ^= MISPREDICTED;
	return next(fd, message, flags);
}

EXPORT ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	__typeof__(recvmsg) *next = dlsym(RTLD_NEXT, "recvmsg");
	const struct wire_reply *reply = message->msg_iov[0].iov_base;
	ssize_t size = next(fd, message, flags);

	if (size > 0 && !mode_is("request") && reply->header.magic == WIRE_MAGIC &&
	    reply->header.status == 0 &&
	    (reply->header.type == WIRE_LEASE || reply->header.type == WIRE_READ)) {
		rewritten = reply->lease;
		flip_selects(&rewritten);
	}
	return size;
}
