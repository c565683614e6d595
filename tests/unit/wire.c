#include <fcntl.h>
#include <sys/socket.h>

#include "sys/files.h"
#include "sys/wire.h"
#include "unit.h"

#define assert_at(type, member, offset) assert_int_equal(offsetof(struct type, member), offset)

/* One wrong field in a sound message. */
struct fault {
	const char *name;
	size_t offset, size;
	enum wire_type type;
	int code;
	int64_t value;
};

/* clang-format off */
#define FAULT(message, type, member, value, code) \
	{ #member, offsetof(struct message, member), sizeof(((struct message *)0)->member), \
	  type, code, value }
#define IN_REQUEST(...) FAULT(wire_request, __VA_ARGS__)
#define IN_REPLY(...) FAULT(wire_reply, __VA_ARGS__, -EPROTO)
/* clang-format on */

TEST(layout_is_frozen)
{
	assert_at(wire_header, version, 4);
	assert_at(wire_header, type, 6);
	assert_at(wire_header, flags, 8);
	assert_at(wire_header, status, 12);
	assert_at(pmu_event, extra, 8);
	assert_at(pmu_event, counters, 16);
	assert_at(pmu_event, flags, 24);
	assert_at(wire_request, cpu, 16);
	assert_at(wire_request, thread, 20);
	assert_at(wire_request, seconds, 24);
	assert_at(wire_request, n_events, 28);
	assert_at(wire_request, lease, 32);
	assert_at(wire_request, events, 64);
	assert_at(wire_request, labels, 960);
	assert_at(wire_refusal, counters, 1008);
	assert_at(wire_refusal, cause, 1020);
	assert_at(wire_refusal, remedy_at, 1022);
	assert_at(wire_counter, number, 32);
	assert_at(wire_counter, width, 36);
	assert_at(wire_counter, raw, 40);
	assert_at(wire_counter, total, 48);
	assert_at(wire_lease, cpu, 8);
	assert_at(wire_lease, uid, 12);
	assert_at(wire_lease, pid, 16);
	assert_at(wire_lease, n_sessions, 20);
	assert_at(wire_lease, started, 24);
	assert_at(wire_lease, expires, 32);
	assert_at(wire_lease, status, 40);
	assert_at(wire_lease, n_jumps, 48);
	assert_at(wire_lease, n_counters, 52);
	assert_at(wire_lease, n_requested, 56);
	assert_at(wire_lease, event_counter, 60);
	assert_at(wire_lease, metric_slots, 88);
	assert_at(wire_lease, counters, 184);
	assert_at(wire_lease, labels, 1976);
	assert_at(wire_cpu, metrics_levels, 384);
	assert_at(wire_cpu, sibling, 388);
	assert_at(wire_cpu, lease, 424);
	assert_at(wire_watch, kernel_ns, 8);
	assert_at(wire_watch, others_ns, 16);
	assert_at(wire_watch, flags, 24);
	assert_at(wire_reply, lease, 16);
	assert_int_equal(CPUID_AMD_PERFMON, 14);
	assert_int_equal(WIRE_END_FAILED, 8);
}

static struct wire_request sound_request(enum wire_type type)
{
	struct wire_request request = { wire_header(type, 0), .cpu = 3 };

	if (type == WIRE_LEASE || type == WIRE_GROUP)
		request.n_events = 2;
	memset(request.labels[1], 'x', WIRE_LABEL_SIZE - 1);
	return request;
}

static struct wire_reply sound_reply(enum wire_type type)
{
	struct wire_reply reply = { wire_header(type, 0) };
	struct wire_lease *lease = type == WIRE_DESCRIBE ? &reply.cpu.lease : &reply.lease;

	if (type != WIRE_GROUP) {
		*lease =
			(struct wire_lease){ .id = 1, .cpu = 3, .n_counters = 5, .n_requested = 2 };
		memset(lease->labels[1], 'x', WIRE_LABEL_SIZE - 1);
	}
	return reply;
}

/* The copy has exactly @size bytes, so that a sanitizer sees any read past them. */
static void *first_bytes(const void *message, size_t whole, size_t size)
{
	void *copy = calloc(1, MAX(size, 1));

	require(copy, "out of memory");
	return memcpy(copy, message, MIN(size, whole));
}

TEST(each_type_has_one_size)
{
	static const struct {
		enum wire_type type;
		unsigned number;
		size_t request, reply;
	} rows[] = {
		{ WIRE_DESCRIBE, 1, 64, 6896 },   { WIRE_LEASE, 2, 5440, 6472 },
		{ WIRE_SETTLE, 3, 64, 6472 },     { WIRE_COMMIT, 4, 64, 6472 },
		{ WIRE_READ, 5, 64, 6472 },       { WIRE_RESET, 6, 64, 6472 },
		{ WIRE_CLOSE, 7, 64, 6472 },      { WIRE_RELEASE, 8, 64, 16 },
		{ WIRE_NEXT_LEASE, 9, 64, 6472 }, { WIRE_TICKET, 10, 64, 16 },
		{ WIRE_GROUP, 11, 960, 48 },      { WIRE_WATCH_BEGIN, 12, 64, 16 },
		{ WIRE_WATCH_END, 13, 64, 80 },   { WIRE_CLIENTS, 14, 64, 4128 },
	};

	FOR_EACH_ROW(row, rows) {
		struct wire_request request = sound_request(row->type);
		struct wire_reply reply = sound_reply(row->type);

		assert_int_equal(row->type, row->number);
		assert_memory_equal(&request, "pmcd\1\0", 6);
		for (size_t size = 0; size <= sizeof(reply) + 8; size += size < 72 ? 1 : 8) {
			CLEANUP(freep) void *asked = first_bytes(&request, sizeof(request), size);
			CLEANUP(freep) void *answered = first_bytes(&reply, sizeof(reply), size);

			assert_int_equal(wire_request_check(asked, size, NULL),
					 size == row->request ? 0 : -EPROTO);
			assert_int_equal(wire_reply_check(answered, size, &request, NULL),
					 size == row->reply ? 0 : -EPROTO);
		}
	}
}

TEST(malformed_requests)
{
	static const struct fault faults[] = {
		IN_REQUEST(WIRE_READ, header.magic, 0, -EPROTO),
		IN_REQUEST(WIRE_READ, header.version, 2, -EPROTONOSUPPORT),
		IN_REQUEST(WIRE_READ, header.type, 0, -EPROTONOSUPPORT),
		IN_REQUEST(WIRE_READ, header.type, WIRE_TYPES, -EPROTONOSUPPORT),
		IN_REQUEST(WIRE_READ, header.flags, WIRE_REPLACE, -EPROTONOSUPPORT),
		IN_REQUEST(WIRE_LEASE, header.flags, BIT(31), -EPROTONOSUPPORT),
		IN_REQUEST(WIRE_READ, header.status, -1, -EPROTONOSUPPORT),
		IN_REQUEST(WIRE_READ, reserved[0], 1, -EPROTONOSUPPORT),
		IN_REQUEST(WIRE_READ, reserved[1], 1, -EPROTONOSUPPORT),
		IN_REQUEST(WIRE_READ, reserved[2], 1, -EPROTONOSUPPORT),
		IN_REQUEST(WIRE_READ, n_events, 1, -EPROTO),
		IN_REQUEST(WIRE_READ, cpu, 8192, -ENXIO),
		IN_REQUEST(WIRE_LEASE, n_events, 29, -EPROTO),
		IN_REQUEST(WIRE_GROUP, n_events, -1, -EPROTO),
		IN_REQUEST(WIRE_GROUP, thread, -1, -EPROTO),
		IN_REQUEST(WIRE_LEASE, labels[1][0], '\n', -EPROTO),
		IN_REQUEST(WIRE_LEASE, labels[1][5], 0x9b, -EPROTO),
		IN_REQUEST(WIRE_LEASE, labels[1][WIRE_LABEL_SIZE - 1], 'x', -EPROTO),
	};

	FOR_EACH_ROW(fault, faults) {
		struct wire_request request = sound_request(fault->type);
		size_t size = wire_request_size(&request.header);
		struct error error;

		memcpy((char *)&request + fault->offset, &fault->value, fault->size);
		require(wire_request_check(&request, size, &error) == fault->code, "%s",
			fault->name);
		assert_contains(error.text, "; ");
	}
}

TEST(malformed_replies)
{
	static const struct fault faults[] = {
		IN_REPLY(WIRE_READ, header.magic, 0),
		IN_REPLY(WIRE_READ, header.version, 2),
		IN_REPLY(WIRE_READ, header.type, WIRE_RESET),
		IN_REPLY(WIRE_READ, header.status, -EBUSY),
		IN_REPLY(WIRE_READ, lease.cpu, 8192),
		IN_REPLY(WIRE_READ, lease.n_counters, 33),
		IN_REPLY(WIRE_READ, lease.n_requested, 6),
		IN_REPLY(WIRE_READ, lease.counters[4].number, 49),
		IN_REPLY(WIRE_READ, lease.counters[4].width, 65),
		IN_REPLY(WIRE_READ, lease.labels[1][0], '\x1b'),
		IN_REPLY(WIRE_READ, lease.labels[1][WIRE_LABEL_SIZE - 1], 'x'),
		IN_REPLY(WIRE_LEASE, lease.cpu, 4),
		IN_REPLY(WIRE_LEASE, lease.event_counter[1], 5),
		IN_REPLY(WIRE_NEXT_LEASE, lease.cpu, 2),
		IN_REPLY(WIRE_DESCRIBE, cpu.sibling, 8192),
		IN_REPLY(WIRE_DESCRIBE, cpu.lease.n_counters, -1),
		IN_REPLY(WIRE_GROUP, group.leader, 2),
		IN_REPLY(WIRE_CLIENTS, clients.n, WIRE_MAX_CLIENTS + 1),
	};

	FOR_EACH_ROW(fault, faults) {
		struct wire_request request = sound_request(fault->type);
		struct wire_reply reply = sound_reply(fault->type);
		size_t size = wire_reply_size(&reply.header);

		memcpy((char *)&reply + fault->offset, &fault->value, fault->size);
		require(wire_reply_check(&reply, size, &request, NULL) == fault->code, "%s",
			fault->name);
	}
}

TEST(refusals_are_text_of_any_type_and_version)
{
	struct wire_reply reply = { { WIRE_MAGIC, 7, 0, 0, -EBUSY }, .error = "busy" };
	struct wire_request request = sound_request(WIRE_LEASE);

	assert_int_equal(wire_reply_check(&reply, 1040, &request, NULL), 0);
	reply.header.status = 1;
	assert_int_equal(wire_reply_check(&reply, 1040, &request, NULL), -EPROTO);
	reply.header.status = INT32_MIN;
	assert_int_equal(wire_reply_check(&reply, 1040, &request, NULL), -EPROTO);
	reply.header.status = -EBUSY;
	memset(reply.error, 'x', sizeof(reply.error));
	assert_int_equal(wire_reply_check(&reply, 1040, &request, NULL), -EPROTO);
	assert_contains(wire_end_text(WIRE_END_EXPIRED), "expired");
	assert_contains(wire_end_text(15), "pmcd ended it");
}

TEST(a_refusal_carries_its_cause)
{
	struct wire_reply reply = { wire_header(WIRE_LEASE, 0) };
	struct error sent, got;

	error_set(&sent, PMC_CAUSE_MSR_TOOL, "%s is busy; stop it", "a; b");
	error_about_counters(&sent, BIT(2) | BIT(COUNTER_CYCLES));
	wire_refusal_write(&reply, -EBUSY, &sent);
	assert_string_equal(reply.error, "a; b is busy; stop it");
	assert_int_equal(wire_refusal_read(&reply, &got), -EBUSY);
	assert_int_equal(got.cause, PMC_CAUSE_MSR_TOOL);
	assert_int_equal(got.counters, sent.counters);
	assert_string_equal(error_remedy(&got), "stop it");
}

TEST(the_first_releases_refusals_have_no_cause)
{
	for (size_t length = WIRE_ERROR_SIZE - 24; length < WIRE_ERROR_SIZE; length++) {
		struct wire_reply reply = { { .status = -EBUSY } };
		struct error got;

		memset(reply.error, 'x', length);
		assert_int_equal(wire_refusal_read(&reply, &got), -EBUSY);
		assert_int_equal(strlen(got.text), length);
		assert_true(got.cause == PMC_CAUSE_UNKNOWN && !got.counters && !got.remedy_at);
	}
}

TEST(descriptors_cross_a_socket)
{
	struct wire_fds sent = { WIRE_MAX_FDS }, got = { 9 };
	int ends[2], pipe_ends[2];
	char text[8] = "";

	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
	assert_int_equal(pipe2(pipe_ends, O_NONBLOCK), 0);
	assert_int_equal(wire_receive(ends[1], text, sizeof(text), &got), -EAGAIN);
	assert_int_equal(got.n, 0);

	for (unsigned i = 0; i < sent.n; i++)
		sent.fd[i] = pipe_ends[1];
	assert_int_equal(wire_send(ends[0], "one", 4, &sent), 0);
	assert_int_equal(wire_send(ends[0], "far too long", 13, &sent), 0);
	close(pipe_ends[1]);

	assert_int_equal(wire_receive(ends[1], text, sizeof(text), &got), 4);
	assert_string_equal(text, "one");
	assert_int_equal(got.n, WIRE_MAX_FDS);
	for (unsigned i = 0; i < got.n; i++) {
		assert_int_equal(fcntl(got.fd[i], F_GETFD), FD_CLOEXEC);
		assert_int_equal(write(got.fd[i], "x", 1), 1);
		assert_int_equal(read(pipe_ends[0], text, sizeof(text)), 1);
	}
	wire_fds_close(&got);
	assert_int_equal(wire_receive(ends[1], text, sizeof(text), NULL), 13);
	/* The pipe ends only once every copy is closed, the discarded ones too. */
	assert_int_equal(read(pipe_ends[0], text, 1), 0);

	close(ends[0]);
	assert_int_equal(wire_receive(ends[1], text, sizeof(text), &got), 0);
	assert_int_equal(wire_send(ends[1], "one", 4, NULL), -EPIPE);
	close(ends[1]);
	close(pipe_ends[0]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(layout_is_frozen),
		cmocka_unit_test(each_type_has_one_size),
		cmocka_unit_test(malformed_requests),
		cmocka_unit_test(malformed_replies),
		cmocka_unit_test(refusals_are_text_of_any_type_and_version),
		cmocka_unit_test(a_refusal_carries_its_cause),
		cmocka_unit_test(the_first_releases_refusals_have_no_cause),
		cmocka_unit_test(descriptors_cross_a_socket),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
