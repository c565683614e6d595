/* Clients that break the protocol. After each, another user's lease must be as it was. */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "rig/rig.h"
#include "sys/files.h"

#define BOBS_CPU 3
#define MAX_CONNECTIONS 8
#define FLOOD 500

static unsigned n_descriptors;
static int bob;

static int start(void **state)
{
	(void)state;
	rig_setup("sapphirerapids", "max_connections_per_user = 8");
	bob = connect_as(BOB);
	assert_int_equal(take(bob, BOBS_CPU, "branches", 0), 0);
	run_rounds(BOBS_CPU, 7);
	synchronize(bob);
	n_descriptors = rig_count_descriptors();
	return 0;
}

static void assert_bob_is_served(void)
{
	assert_int_equal(ask(bob, WIRE_READ, 0, BOBS_CPU), 0);
	assert_int_equal(reply.lease.counters[0].total, count_in_rounds(BOBS_CPU, "branches", 7));
}

static int finish(void **state)
{
	assert_bob_is_served();
	WAIT_UNTIL(rig_count_descriptors() == n_descriptors);
	rig_stop();
	close(bob);
	assert_restored();
	return rig_teardown(state);
}

static void assert_hung_up(int socket)
{
	struct pollfd ended = { socket, 0, 0 };

	assert_int_equal(poll(&ended, 1, PATIENCE_MS), 1);
	assert_true(ended.revents & POLLHUP);
}

TEST(every_wrong_size_is_refused)
{
	static union {
		struct wire_request request;
		char bytes[100000];
	} message;

	for (enum wire_type type = 1; type < WIRE_TYPES; type++) {
		const struct wire_header header = wire_header(type, 0);
		size_t right = wire_request_size(&header);
		const size_t sizes[] = { 1, 15, 16, right - 1, right + 1, sizeof(message) };

		message.request.header = header;
		FOR_EACH_ROW(size, sizes) {
			CLEANUP(closep) int socket = connect_as(ALICE);

			assert_int_equal(wire_send(socket, &message, *size, NULL), 0);
			assert_int_equal(await_reply(socket, &message.request), -EPROTO);
			assert_hung_up(socket);
		}
	}
}

TEST(empty_message_ends_the_connection_and_its_lease)
{
	CLEANUP(closep) int socket = connect_as(ALICE);

	assert_int_equal(take(socket, 0, "cycles", 0), 0);
	assert_int_equal(send(socket, "", 0, 0), 0);
	assert_hung_up(socket);
	WAIT_UNTIL(!baseline_cpu_difference(0));
}

/* A later client learns what this daemon lacks, and can go on with what it has. */
TEST(newer_requests_are_refused_and_the_connection_stays)
{
	const struct wire_request requests[] = {
		{ { WIRE_MAGIC, WIRE_VERSION + 1, WIRE_DESCRIBE } },
		{ { WIRE_MAGIC, 0, WIRE_DESCRIBE } },
		{ wire_header(0, 0) },
		{ wire_header(WIRE_TYPES, 0) },
		{ wire_header(WIRE_DESCRIBE, BIT(31)) },
		{ wire_header(WIRE_DESCRIBE, 0), .reserved[2] = 1 },
	};
	CLEANUP(closep) int socket = connect_as(ALICE);

	FOR_EACH_ROW(request, requests) {
		assert_int_equal(
			wire_send(socket, request, offsetof(struct wire_request, events), NULL), 0);
		assert_refused(await_reply(socket, request), -EPROTONOSUPPORT, "upgrade");
		assert_int_equal(ask(socket, WIRE_DESCRIBE, 0, 0), 0);
	}
}

TEST(labels_cannot_carry_control_codes)
{
	struct wire_request request = lease_request(0, "cycles", 0);
	CLEANUP(closep) int socket = connect_as(ALICE);

	snprintf(request.labels[0], WIRE_LABEL_SIZE, "\033[2J\ngranted");
	assert_int_equal(call(socket, &request), -EPROTO);
	assert_false(rig_logged("\033"));
}

TEST(another_users_lease_shows_nothing_of_its_events)
{
	static const struct wire_lease blank;
	const size_t private = offsetof(struct wire_lease, status);
	CLEANUP(closep) int socket = connect_as(ALICE);

	assert_int_equal(ask(socket, WIRE_NEXT_LEASE, 0, 0), 0);
	assert_int_equal(reply.lease.uid, BOB);
	assert_memory_equal((char *)&reply.lease + private, &blank, sizeof(blank) - private);
	assert_int_equal(ask(socket, WIRE_DESCRIBE, 0, BOBS_CPU), 0);
	assert_memory_equal(&reply.cpu.lease, &blank, sizeof(blank));
}

TEST(stray_descriptors_are_closed)
{
	const struct wire_request request = { wire_header(WIRE_DESCRIBE, 0) };
	CLEANUP(closep) int socket = connect_as(ALICE);
	struct wire_fds fds = { WIRE_MAX_FDS };
	int ends[2];

	assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
	for (unsigned i = 0; i < fds.n; i++)
		fds.fd[i] = ends[1];
	assert_int_equal(wire_send(socket, &request, wire_request_size(&request.header), &fds), 0);
	close(ends[1]);
	assert_int_equal(await_reply(socket, &request), 0);
	assert_hung_up(ends[0]);
	close(ends[0]);
}

/* A socket with data that nobody reads, whose last close waits for an hour. */
static int make_lingering_socket(int listener)
{
	static const char data[1 << 16];
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_in address;

	assert_int_equal(
		getsockname(listener, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }),
		0);
	assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	while (send(fd, data, sizeof(data), MSG_DONTWAIT) > 0)
		continue;
	assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ true, 3600 },
				    sizeof(struct linger)),
			 0);
	return fd;
}

TEST(descriptor_that_is_slow_to_close_stalls_nobody)
{
	enum {
		IN_A_REQUEST,
		IN_AN_EMPTY_MESSAGE,
		BEFORE_HANGING_UP,
		PAST_THE_LIMIT,
		WAYS
	};
	const struct sockaddr_in loopback = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	const struct wire_request request = { wire_header(WIRE_DESCRIBE, 0) };
	CLEANUP(closep) int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (bind(listener, (const struct sockaddr *)&loopback, sizeof(loopback)) < 0 ||
	    listen(listener, WAYS) < 0) {
		print_message("there is no loopback interface\n");
		skip();
	}
	for (int way = 0; way < WAYS; way++) {
		int sockets[MAX_CONNECTIONS + 1],
			n = way == PAST_THE_LIMIT ? MAX_CONNECTIONS + 1 : 1;
		struct wire_fds fds = { 1, { make_lingering_socket(listener) } };
		size_t size = way == IN_AN_EMPTY_MESSAGE ? 0 : wire_request_size(&request.header);

		/* Frozen, so that the last close falls to the daemon. */
		rig_freeze();
		for (int i = 0; i < n; i++)
			sockets[i] = connect_as(ALICE);
		assert_int_equal(wire_send(sockets[n - 1], &request, size, &fds), 0);
		wire_fds_close(&fds);
		if (way == BEFORE_HANGING_UP)
			shutdown(sockets[0], SHUT_RDWR);
		rig_thaw();
		assert_int_equal(await_reply(sockets[n - 1], &request), way == IN_A_REQUEST ? 0
									: way == PAST_THE_LIMIT
										? -EDQUOT
										: -ECONNRESET);
		assert_bob_is_served();
		while (n > 0)
			close(sockets[--n]);
	}
}

/* Its unread replies hold descriptors in flight, so it counts until it closes. */
TEST(client_that_never_reads_is_dropped_and_still_counted)
{
	const struct wire_request request = lease_request(0, "cycles", 0);
	int sockets[MAX_CONNECTIONS], extra;

	for (int i = 0; i < MAX_CONNECTIONS; i++) {
		sockets[i] = connect_as(ALICE);
		send_request(sockets[i], &request);
		send_request(sockets[i], &request);
		assert_hung_up(sockets[i]);
		WAIT_UNTIL(!baseline_cpu_difference(0));
		assert_bob_is_served();
	}
	extra = connect_as(ALICE);
	assert_refused(call(extra, &request), -EDQUOT, "max_connections_per_user");
	close(extra);

	for (int i = 0; i < MAX_CONNECTIONS; i++)
		close(sockets[i]);
	extra = connect_as(ALICE);
	assert_int_equal(call(extra, &request), 0);
	close(extra);
}

TEST(flood_of_connections_is_refused_one_by_one)
{
	int sockets[FLOOD], newcomer;

	for (int i = 0; i < FLOOD; i++)
		sockets[i] = connect_as(ALICE);
	newcomer = connect_as(ROOT);
	assert_int_equal(ask(newcomer, WIRE_DESCRIBE, 0, 0), 0);
	/* Each connection has its socket, and a pidfd of its process. */
	assert_int_equal(rig_count_descriptors(), n_descriptors + 2 * (MAX_CONNECTIONS + 1));
	close(newcomer);
	for (int i = 0; i < FLOOD; i++) {
		assert_int_equal(ask(sockets[i], WIRE_DESCRIBE, 0, 0),
				 i < MAX_CONNECTIONS ? 0 : -EDQUOT);
		close(sockets[i]);
	}
}

/* Giving a CPU back must not need a descriptor that the daemon no longer has. */
TEST(daemon_out_of_descriptors_waits_and_goes_on)
{
	struct rlimit before, tight;
	int sockets[40], holder = connect_as(ALICE);

	assert_int_equal(take(holder, 0, "cycles", 0), 0);
	assert_int_equal(prlimit(rig_pid, RLIMIT_NOFILE, NULL, &before), 0);
	tight = (struct rlimit){ n_descriptors + 16, before.rlim_max };
	assert_int_equal(prlimit(rig_pid, RLIMIT_NOFILE, &tight, NULL), 0);
	for (size_t i = 0; i < ARRAY_SIZE(sockets); i++)
		sockets[i] = connect_as(BOB + 1 + i);
	WAIT_UNTIL(rig_count_descriptors() >= tight.rlim_cur);

	assert_bob_is_served();
	assert_true(take(holder, 1, "cycles", 0) < 0);
	assert_int_equal(ask(holder, WIRE_CLOSE, 0, 0), 0);
	assert_true(!baseline_cpu_difference(0) && !baseline_cpu_difference(1));
	close(holder);
	for (size_t i = 0; i < ARRAY_SIZE(sockets); i++) {
		assert_int_equal(ask(sockets[i], WIRE_DESCRIBE, 0, 0), 0);
		close(sockets[i]);
	}
	assert_int_equal(prlimit(rig_pid, RLIMIT_NOFILE, &before, NULL), 0);
}

TEST(corrupted_requests_get_an_answer_each)
{
	CLEANUP(closep) int socket = connect_as(ALICE);
	struct random dice = { 9 };
	unsigned n_served = 0;

	for (int i = 0; i < 10000; i++) {
		struct wire_request request =
			lease_request(random_below(&dice, 4), "cycles,branches", 0);
		size_t size;
		int r;

		request.header.type = 1 + random_below(&dice, WIRE_TYPES - 1);
		request.n_events *=
			request.header.type == WIRE_LEASE || request.header.type == WIRE_GROUP;
		size = wire_request_size(&request.header);
		for (int n = random_below(&dice, 3); n > 0; n--)
			((uint8_t *)&request)[random_below(&dice, 128)] ^=
				BIT(random_below(&dice, 8));
		assert_int_equal(wire_send(socket, &request, size, NULL), 0);
		r = await_reply(socket, &request);
		assert_int_not_equal(r, -ECONNRESET);
		n_served += r == 0;
		if (r == -EPROTO) {
			assert_hung_up(socket);
			close(socket);
			socket = connect_as(ALICE);
		}
	}
	assert_true(n_served > 1000);
	for (unsigned cpu = 0; cpu < BOBS_CPU; cpu++)
		ask(socket, WIRE_RELEASE, 0, cpu);
}

int main(void)
{
#define HOSTILE_TEST(name) cmocka_unit_test_setup_teardown(name, start, finish)
	const struct CMUnitTest tests[] = {
		HOSTILE_TEST(every_wrong_size_is_refused),
		HOSTILE_TEST(empty_message_ends_the_connection_and_its_lease),
		HOSTILE_TEST(newer_requests_are_refused_and_the_connection_stays),
		HOSTILE_TEST(labels_cannot_carry_control_codes),
		HOSTILE_TEST(another_users_lease_shows_nothing_of_its_events),
		HOSTILE_TEST(stray_descriptors_are_closed),
		HOSTILE_TEST(descriptor_that_is_slow_to_close_stalls_nobody),
		HOSTILE_TEST(client_that_never_reads_is_dropped_and_still_counted),
		HOSTILE_TEST(flood_of_connections_is_refused_one_by_one),
		HOSTILE_TEST(daemon_out_of_descriptors_waits_and_goes_on),
		HOSTILE_TEST(corrupted_requests_get_an_answer_each),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
