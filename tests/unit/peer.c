/* The checks on a peer's thread, against a folder that stands in for /proc/PID/task/TID. */
#include "peer.h"

#include <fcntl.h>

#include "sys/files.h"
#include "unit.h"

#define NOBODY 65534

static uid_t uid;
static char folder[] = "/tmp/pmcd-peer-XXXXXX";
static struct peer_thread thread;

static int make_folder(void **state)
{
	(void)state;
	uid = geteuid() ? geteuid() : NOBODY;
	thread.directory = mkdtemp(folder) ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	return thread.directory < 0;
}

static int remove_folder(void **state)
{
	(void)state;
	unlinkat(thread.directory, "status", 0);
	unlinkat(thread.directory, "uid_map", 0);
	peer_thread_close(&thread);
	return rmdir(folder);
}

static int create(const char *name)
{
	return openat(thread.directory, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
}

/* Of the eight ids, the one at @odd is root's. */
static int check(uid_t peer_uid, int odd, unsigned permitted, unsigned ambient, struct error *error)
{
	const struct peer peer = { 1, peer_uid, peer_uid };
	CLEANUP(closep) int fd = create("status");

	dprintf(fd, "Name:\tx");
	for (int i = 0; i < 8; i++)
		dprintf(fd, "%s\t%u",
			i == 0   ? "\nUid:"
			: i == 4 ? "\nGid:"
				 : "",
			i == odd ? 0 : peer_uid);
	dprintf(fd, "\nCapPrm:\t%016x\nCapAmb:\t%016x\n", permitted, ambient);
	if (geteuid() == 0 && fchown(fd, uid, -1) < 0) {
		print_message("this root cannot give a file to another user\n");
		skip();
	}
	return peer_thread_check(&thread, &peer, error);
}

TEST(all_eight_ids_must_be_the_peers)
{
	struct error error;

	assert_int_equal(check(uid, -1, 0, 0, &error), 0);
	for (int odd = 0; odd < 8; odd++) {
		assert_int_equal(check(uid, odd, 0, 0, &error), -EACCES);
		assert_contains(error.text, "setuid");
	}
}

TEST(process_that_its_user_cannot_trace_is_refused)
{
	struct error error;

	assert_int_equal(check(uid + 1, -1, 0, 0, &error), -EACCES);
	assert_contains(error.text, "not dumpable");
}

TEST(only_gained_capabilities_are_refused)
{
	CLEANUP(closep) int map = -1;
	struct error error;

	assert_int_equal(check(uid, -1, 0x400, 0, &error), -EACCES);
	assert_int_equal(check(uid, -1, 0x400, 0x400, &error), 0);
	map = create("uid_map");
	dprintf(map, "0 123456 1\n");
	assert_int_equal(check(uid, -1, 0x400, 0, &error), 0);
}

TEST(thread_must_be_alive_and_in_the_peers_process)
{
	const struct peer us = { getpid(), geteuid(), getegid() };
	struct peer_thread found;
	struct error error;

	assert_int_equal(peer_thread_find(&found, &us, gettid(), &error), 0);
	assert_int_equal(found.id, gettid());
	peer_thread_close(&found);
	assert_int_equal(peer_thread_find(&found, &us, getppid(), &error), -EACCES);
	assert_int_equal(peer_thread_find(&found, &(struct peer){ 0 }, gettid(), &error), -EACCES);

	unlinkat(thread.directory, "status", 0);
	assert_int_equal(peer_thread_check(&thread, &us, &error), -EACCES);
	assert_contains(error.text, "exited");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(all_eight_ids_must_be_the_peers),
		cmocka_unit_test(process_that_its_user_cannot_trace_is_refused),
		cmocka_unit_test(only_gained_capabilities_are_refused),
		cmocka_unit_test(thread_must_be_alive_and_in_the_peers_process),
	};

	return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
