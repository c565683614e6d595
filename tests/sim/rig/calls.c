/* Requests made by hand, so that the library cannot hide or repair anything. */
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "pmu/selection.h"
#include "rig.h"

struct wire_reply reply;
unsigned n_reply_fds;

int connect_as(uid_t uid)
{
	static unsigned serial;
	struct sockaddr_un ours = { AF_UNIX }, theirs = { AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	int length = snprintf(ours.sun_path + 1, sizeof(ours.sun_path) - 1,
			      SIM_UID_PREFIX "%u-%d-%u", uid, getpid(), serial++);

	snprintf(theirs.sun_path, sizeof(theirs.sun_path), "%s", rig_path("socket"));
	require(fd >= 0 &&
			bind(fd, (struct sockaddr *)&ours,
			     offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0 &&
			connect(fd, (struct sockaddr *)&theirs, sizeof(theirs)) == 0,
		"cannot connect: %s", strerror(errno));
	return fd;
}

void send_request(int socket, const struct wire_request *request)
{
	int r = wire_send(socket, request, wire_request_size(&request->header), NULL);

	require(r == 0 || r == -EPIPE || r == -ECONNRESET, "cannot send: %s", strerror(-r));
}

int await_reply(int socket, const struct wire_request *request)
{
	struct pollfd readable = { socket, POLLIN, 0 };
	struct wire_fds fds;
	struct error error;
	ssize_t size;

	do {
		require(poll(&readable, 1, PATIENCE_MS) == 1, "no reply to request %u",
			request->header.type);
		size = wire_receive(socket, &reply, sizeof(reply), &fds);
	} while (size == -ECONNRESET || size == -EAGAIN);
	n_reply_fds = fds.n;
	wire_fds_close(&fds);
	if (size == 0)
		return -ECONNRESET;
	require(size > 0 && wire_reply_check(&reply, size, request, &error) == 0,
		"the reply to request %u is malformed", request->header.type);
	assert_true(reply.header.flags & WIRE_SIMULATED);
	return reply.header.status;
}

int call(int socket, const struct wire_request *request)
{
	send_request(socket, request);
	return await_reply(socket, request);
}

int ask(int socket, enum wire_type type, uint32_t flags, unsigned cpu)
{
	return call(socket, &(struct wire_request){ wire_header(type, flags), .cpu = cpu });
}

int commit(int socket, unsigned n_leases, uint32_t seconds)
{
	return call(socket, &(struct wire_request){ wire_header(WIRE_COMMIT, 0), .cpu = n_leases,
						    .seconds = seconds });
}

static int fits(const struct pmu_venue *venue, const struct pmu_event *events, unsigned n_events,
		struct error *error)
{
	struct pmu_plan plan;

	return pmu_plan_build(&plan, venue->core, events, n_events, error);
}

struct wire_request lease_request(unsigned cpu, const char *events, uint32_t flags)
{
	const struct pmu_venue venue = { sim_core(cpu), PMU_METHOD_METRICS, fits };
	struct wire_request request = { wire_header(WIRE_LEASE, flags), .cpu = cpu };
	struct pmu_item items[PMU_MAX_ITEMS];
	struct pmu_selection selection;
	struct error error;
	int n;

	if (!*events)
		return request;
	n = pmu_list_parse(items, PMU_MAX_ITEMS, events, NULL, &error);
	require(n > 0 && pmu_select(&selection, &venue, items, n, &error) == 0, "%s", error.text);
	request.n_events = selection.n_events;
	for (unsigned i = 0; i < selection.n_events; i++) {
		request.events[i] = selection.events[i];
		pmu_event_format(&selection.events[i], request.labels[i]);
	}
	return request;
}

int take(int socket, unsigned cpu, const char *events, uint32_t flags)
{
	struct wire_request request = lease_request(cpu, events, flags);

	return call(socket, &request);
}

/* The first may be served ahead of something else that was ready with it, but not the second. */
void synchronize(int socket)
{
	for (int i = 0; i < 2; i++)
		assert_int_equal(ask(socket, WIRE_NEXT_LEASE, 0, MAX_CPUS - 1), -ESRCH);
}
