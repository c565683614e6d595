/* libpmcclient against a daemon that hangs or talks nonsense: a thread that relays pmcd-sim. */
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "library.h"

/* DESCRIBE, LEASE, the session's first READ, two for a region, and CLOSE. */
#define LEASE_REPLY 1
#define N_REPLIES 6

struct message {
	union {
		struct wire_reply reply;
		char room[2 * sizeof(struct wire_reply)];
	};
	size_t size;
	struct wire_fds fds;
};

typedef void spoiler(struct message *message);

static struct {
	int listener, upstream;
	unsigned spoiled_reply;
	spoiler *spoil;
	struct random dice;
} relay;

static ssize_t receive(int socket, void *buffer, size_t size, struct wire_fds *fds)
{
	poll(&(struct pollfd){ socket, POLLIN, 0 }, 1, PATIENCE_MS);
	return wire_receive(socket, buffer, size, fds);
}

static spoiler empty;

static void relay_connection(unsigned spoiled_reply)
{
	CLEANUP(closep) int client = accept4(relay.listener, NULL, NULL, SOCK_CLOEXEC);
	struct wire_request request;
	ssize_t size;

	for (unsigned n = 0; (size = receive(client, &request, sizeof(request), NULL)) > 0; n++) {
		struct message message = { 0 };

		wire_send(relay.upstream, &request, size, NULL);
		message.size = receive(relay.upstream, &message.reply, sizeof(message.reply),
				       &message.fds);
		if (n == spoiled_reply)
			relay.spoil(&message);
		wire_send(client, &message, message.size, &message.fds);
		wire_fds_close(&message.fds);
	}
}

/* An empty message reads as a hang-up, after which a client with no lease connects again. */
static void *run_relay(void *unused)
{
	relay_connection(relay.spoiled_reply);
	if (relay.spoil == empty && relay.spoiled_reply <= LEASE_REPLY)
		relay_connection(UINT_MAX);
	return unused;
}

static int start(void **state)
{
	struct sockaddr_un address = { AF_UNIX };

	(void)state;
	rig_setup("sapphirerapids", "");
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", rig_path("relay"));
	setenv("PMC_SOCKET", address.sun_path, true);
	relay.listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	return bind(relay.listener, (struct sockaddr *)&address, sizeof(address)) ||
	       listen(relay.listener, 0);
}

static int finish(void **state)
{
	closep(&relay.listener);
	return rig_teardown(state);
}

static size_t count_own_descriptors(void)
{
	glob_t found;
	size_t n;

	assert_int_equal(glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &found), 0);
	n = found.gl_pathc;
	globfree(&found);
	return n;
}

/* Uses a session from start to end, and returns whether the library saw nothing wrong. */
static bool all_goes_well(unsigned spoiled_reply, spoiler *spoil)
{
	struct pmc_breakdown slots = { sizeof(slots) };
	size_t n_descriptors = count_own_descriptors();
	struct pmc_session *session;
	struct pmc_region region;
	pthread_t thread;
	bool well;

	relay.upstream = connect_as(ALICE);
	relay.spoiled_reply = spoiled_reply;
	relay.spoil = spoil;
	synchronize(relay.upstream);
	assert_int_equal(pthread_create(&thread, NULL, run_relay, NULL), 0);
	well = pmc_open(&session, "branches,topdown2", &defaults) == 0;
	if (well) {
		pmc_begin(session, &region);
		well = !(pmc_end(session, &region) & ~PMC_SPOILED_SWITCHED);
		pmc_topdown(session, &region, &slots);
		well &= pmc_close(session) == 0;
	}
	pthread_join(thread, NULL);
	close(relay.upstream);
	for (const char *letter = pmc_error(); *letter; letter++)
		assert_in_range(*letter, ' ', '~');
	assert_int_equal(count_own_descriptors(), n_descriptors);
	return well;
}

/* clang-format off */
#define SPOILER(name, ...) static void name(struct message *message) { __VA_ARGS__; }
SPOILER(unchanged, (void)message)
SPOILER(empty, message->size = 0)
SPOILER(shorter, message->size--)
SPOILER(longer, message->size = sizeof(message->room))
SPOILER(wrong_magic, message->reply.header.magic++)
SPOILER(wrong_version, message->reply.header.version++)
SPOILER(wrong_type, message->reply.header.type++)
SPOILER(positive_status, message->reply.header.status = 1)
SPOILER(all_ones, memset(&message->reply.cpu, 0xff, sizeof(message->reply.cpu)))
SPOILER(escape_codes, message->reply.header.status = -EBUSY;
	message->size = wire_reply_size(&message->reply.header);
	snprintf(message->reply.error, WIRE_ERROR_SIZE, "\033[2J"))
SPOILER(other_event, message->reply.lease.counters[0].event.config++)
SPOILER(absent_counter, message->reply.lease.counters[0].number = 31)
SPOILER(no_status_page, wire_fds_close(&message->fds))
SPOILER(empty_status_page, close(message->fds.fd[0]);
	message->fds.fd[0] = memfd_create("empty", MFD_CLOEXEC))
SPOILER(false_ticket, message->reply.header.flags = WIRE_RDPMC;
	while (message->fds.n < WIRE_LEASE_FDS)
		message->fds.fd[message->fds.n++] = dup(message->fds.fd[0]))
SPOILER(stray_descriptors,
	while (message->fds.n < WIRE_MAX_FDS)
		message->fds.fd[message->fds.n++] = open("/dev/null", O_RDONLY | O_CLOEXEC))
/* clang-format on */

/* The first bytes hold the counts and indexes; the rest is mostly unused room. */
static void flip_bits(struct message *message)
{
	for (uint64_t n = 1 + random_below(&relay.dice, 4); n > 0; n--)
		message->room[random_below(&relay.dice, 700)] ^= BIT(random_below(&relay.dice, 8));
}

TEST(malformed_reply_fails_whichever_call_gets_it)
{
	static spoiler *const spoilers[] = { shorter,       longer,      wrong_magic,
					     wrong_version, wrong_type,  positive_status,
					     all_ones,      escape_codes };

	assert_true(all_goes_well(0, unchanged));
	for (unsigned n = 0; n < N_REPLIES; n++) {
		assert_true(all_goes_well(n, stray_descriptors));
		FOR_EACH_ROW(spoil, spoilers)
			require(!all_goes_well(n, *spoil), "spoiler %td of reply %u went unseen",
				spoil - spoilers, n);
	}
}

TEST(restart_goes_unnoticed_until_there_is_a_lease)
{
	for (unsigned n = 0; n < N_REPLIES; n++)
		assert_int_equal(all_goes_well(n, empty), n <= LEASE_REPLY);
}

TEST(grant_that_would_fault_or_miscount_is_refused)
{
	static spoiler *const spoilers[] = { other_event, absent_counter, no_status_page,
					     empty_status_page, false_ticket };

	FOR_EACH_ROW(spoil, spoilers)
		require(!all_goes_well(LEASE_REPLY, *spoil), "spoiler %td went unseen",
			spoil - spoilers);
}

TEST(corrupted_replies_crash_and_leak_nothing)
{
	unsigned n_seen = 0;

	relay.dice = (struct random){ 11 };
	for (unsigned i = 0; i < 900; i++)
		n_seen += !all_goes_well(i % N_REPLIES, flip_bits);
	assert_true(n_seen > 50);
}

static _Thread_local bool withholds_descriptors;

/* Takes the place of libc's. Linux gives this flag for a descriptor that SELinux withholds. */
__attribute__((visibility("default"))) ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	ssize_t size = syscall(SYS_recvmsg, fd, message, flags);

	if (withholds_descriptors && size > 0 && message->msg_controllen)
		message->msg_flags |= MSG_CTRUNC;
	return size;
}

TEST(withheld_descriptor_is_not_blamed_on_the_limit)
{
	withholds_descriptors = true;
	assert_false(all_goes_well(0, unchanged));
	withholds_descriptors = false;
	assert_int_equal(pmc_error_cause(), PMC_CAUSE_SANDBOX);
}

/* The first waits for a reply; the later ones, as the backlog is full, for the connection. */
TEST(daemon_that_never_accepts)
{
	struct pmc_options options = defaults;
	struct pmc_session *session;

	options.timeout_ms = 20;
	for (int i = 0; i < 3; i++) {
		assert_int_equal(pmc_open(&session, "cycles", &options), -ENODEV);
		assert_contains(pmc_error(), "did not answer within 20 ms");
	}
}

TEST(late_reply_is_not_taken_for_the_next_one)
{
	struct pmc_options options = defaults;
	struct pmc_session *session;
	struct pmc_region region;

	setenv("PMC_SOCKET", rig_path("socket"), true);
	options.timeout_ms = 200;
	WAIT_UNTIL(pmc_open(&session, "cycles", &options) == 0);
	pmc_begin(session, &region);
	rig_freeze();
	assert_verdict(pmc_end(session, &region) & ~PMC_SPOILED_LEASE, PMC_SPOILED_DAEMON);
	rig_thaw();
	pmc_begin(session, &region);
	assert_true(pmc_end(session, &region) & ~PMC_SPOILED_SWITCHED);
	assert_int_equal(pmc_close(session), -ESTALE);
	WAIT_UNTIL(!baseline_difference());
}

int main(void)
{
#define RELAY_TEST(name) cmocka_unit_test_setup_teardown(name, start, finish)
	const struct CMUnitTest tests[] = {
		RELAY_TEST(malformed_reply_fails_whichever_call_gets_it),
		RELAY_TEST(restart_goes_unnoticed_until_there_is_a_lease),
		RELAY_TEST(grant_that_would_fault_or_miscount_is_refused),
		RELAY_TEST(corrupted_replies_crash_and_leak_nothing),
		RELAY_TEST(withheld_descriptor_is_not_blamed_on_the_limit),
		RELAY_TEST(daemon_that_never_accepts),
		RELAY_TEST(late_reply_is_not_taken_for_the_next_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
