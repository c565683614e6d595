/* The checks on a peer's thread, against a folder that stands in for /proc/PID/task/TID. */
#include "peer.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "sys/files.h"
#include "sys/perf.h"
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
	const struct peer peer = { 1, peer_uid, peer_uid, -1 };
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

static struct peer pinned(pid_t process)
{
	return (struct peer){ process, geteuid(), getegid(),
			      (int)syscall(SYS_pidfd_open, process, 0) };
}

/* A child that execs `cat` when it is sent a byte, and ends when @input is closed. */
static pid_t start_child(int *input, int *exec_seen)
{
	int in[2], seen[2];
	pid_t child;
	char byte;

	require(pipe2(in, O_CLOEXEC) == 0 && pipe2(seen, O_CLOEXEC) == 0, "no pipes");
	child = fork();
	if (child == 0) {
		close(in[1]);
		if (dup2(in[0], 0) == 0 && dup2(seen[1], 1) == 1 && read(0, &byte, 1) == 1)
			execlp("cat", "cat", NULL);
		_exit(0);
	}
	close(in[0]);
	close(seen[1]);
	*input = in[1];
	*exec_seen = seen[0];
	return child;
}

TEST(pid_that_is_used_again_is_not_the_peers)
{
	CLEANUP(closep) int input = -1, output = -1;
	pid_t child = start_child(&input, &output);
	CLEANUP(peer_unpin) struct peer peer = pinned(child);
	struct peer_thread found;
	struct error error;

	assert_int_equal(peer_thread_find(&found, &peer, child, &error), 0);
	peer_thread_close(&found);
	closep(&input);
	assert_int_equal(waitpid(child, NULL, 0), child);

	/* As if this process had been given the id of the one that connected. */
	peer.pid = getpid();
	closep(&output);
	child = start_child(&input, &output);
	assert_int_equal(peer_thread_find(&found, &peer, gettid(), &error), -EACCES);
	assert_int_equal(peer_child_find(&found, &peer, child, &error), -EACCES);
	closep(&input);
	assert_int_equal(waitpid(child, NULL, 0), child);
}

TEST(only_a_child_can_be_watched)
{
	CLEANUP(closep) int input = -1, output = -1;
	CLEANUP(peer_unpin) struct peer us = pinned(getpid());
	pid_t child = start_child(&input, &output);
	struct peer_thread found;

	assert_int_equal(peer_child_find(&found, &us, child, NULL), 0);
	assert_int_equal(found.id, child);
	peer_thread_close(&found);
	assert_int_equal(peer_child_find(&found, &us, getpid(), NULL), -EACCES);
	assert_int_equal(peer_child_find(&found, &us, getppid(), NULL), -EACCES);
	closep(&input);
	assert_int_equal(waitpid(child, NULL, 0), child);
}

TEST(exec_is_noticed)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE,     sizeof(attr),
					PERF_COUNT_SW_DUMMY,    .disabled = true,
					.exclude_kernel = true, .remove_on_exec = true };
	CLEANUP(closep) int input = -1, output = -1;
	pid_t child = start_child(&input, &output);
	CLEANUP(closep) int sentinel = perf_open(&attr, child, -1, -1);
	char echo;

	if (sentinel < 0) {
		print_message("this machine bars perf_event_open\n");
		closep(&input);
		skip();
	}
	assert_int_equal(peer_check_no_exec(sentinel, NULL), 0);
	assert_int_equal(write(input, "go", 2), 2);
	assert_int_equal(read(output, &echo, 1), 1);
	assert_int_equal(peer_check_no_exec(sentinel, NULL), -EACCES);
	closep(&input);
	assert_int_equal(waitpid(child, NULL, 0), child);
}

TEST(thread_must_be_alive_and_in_the_peers_process)
{
	CLEANUP(peer_unpin) struct peer us = pinned(getpid());
	struct peer_thread found;
	struct error error;

	assert_int_equal(peer_thread_find(&found, &us, gettid(), &error), 0);
	assert_int_equal(found.id, gettid());
	peer_thread_close(&found);
	assert_int_equal(peer_thread_find(&found, &us, getppid(), &error), -EACCES);
	assert_int_equal(peer_thread_find(&found, &(struct peer){ .pidfd = -1 }, gettid(), &error),
			 -EACCES);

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
		cmocka_unit_test(pid_that_is_used_again_is_not_the_peers),
		cmocka_unit_test(only_a_child_can_be_watched),
		cmocka_unit_test(exec_is_noticed),
		cmocka_unit_test(thread_must_be_alive_and_in_the_peers_process),
	};

	return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
