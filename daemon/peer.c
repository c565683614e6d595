#include "peer.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "sys/files.h"

#define STATUS_SIZE 32768

/* The kernel escapes newlines in the thread's name, so a key can only match its own line. */
static const char *status_field(const char *status, const char *key)
{
	const char *line = strstr(status, key);

	return line ? line + strlen(key) : NULL;
}

static long innermost_id(const char *status)
{
	const char *ids = status_field(status, "\nNSpid:");
	long id = -1;

	if (!ids)
		ids = status_field(status, "\nPid:");
	for (char *end; ids && *ids == '\t'; ids = end)
		id = strtol(ids, &end, 10);
	return id;
}

static bool try_thread(struct peer_thread *out, int tasks, const char *name, pid_t claimed)
{
	CLEANUP(closep) int directory = openat(tasks, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	char status[STATUS_SIZE];
	uint64_t id;

	if (directory < 0 || !text_to_number(name, &id) ||
	    file_read_at(directory, "status", status, sizeof(status)) < 0 ||
	    innermost_id(status) != claimed)
		return false;
	*out = (struct peer_thread){ TAKE_FD(directory), (pid_t)id };
	return true;
}

int peer_thread_find(struct peer_thread *out, const struct peer *peer, pid_t claimed,
		     struct error *error)
{
	const struct dirent *entry;
	char name[32];
	DIR *tasks;
	bool found;

	snprintf(name, sizeof(name), "/proc/%d/task", peer->pid);
	tasks = opendir(name);
	if (!tasks)
		return error_set(error, PMC_CAUSE_PROTECTED_PROCESS,
				 "pmcd cannot see the process that connected: %m; "
				 "connect from the process that counts");
	snprintf(name, sizeof(name), "%d", claimed);
	found = try_thread(out, dirfd(tasks), name, claimed);
	while (!found && (entry = readdir(tasks)))
		found = try_thread(out, dirfd(tasks), entry->d_name, claimed);
	closedir(tasks);
	if (!found)
		return error_set(
			error, PMC_CAUSE_PROTECTED_PROCESS,
			"thread %d is not part of the process that connected; name one of its own",
			claimed);
	return 0;
}

/* Real, effective, saved and filesystem. */
static bool all_four_are(const char *ids, unsigned long wanted)
{
	char *end;

	for (int i = 0; i < 4; i++, ids = end)
		if (!ids || *ids != '\t' || strtoul(ids, &end, 10) != wanted)
			return false;
	return true;
}

static bool in_our_user_namespace(int directory)
{
	char theirs[256], ours[256];

	if (file_read("/proc/self/uid_map", ours, sizeof(ours)) < 0)
		return true;
	switch (file_read_at(directory, "uid_map", theirs, sizeof(theirs))) {
	case 0:
		return strcmp(theirs, ours) == 0;
	case -EFBIG:
		return false;
	default:
		return true;
	}
}

/* A privileged exec clears the ambient set, and a user namespace's capabilities reach nothing. */
static bool gained_capabilities(int directory, const char *status)
{
	const char *permitted = status_field(status, "\nCapPrm:");
	const char *ambient = status_field(status, "\nCapAmb:");

	if (!permitted || !ambient)
		return true;
	return strtoull(permitted, NULL, 16) & ~strtoull(ambient, NULL, 16) &&
	       in_our_user_namespace(directory);
}

int peer_thread_check(const struct peer_thread *thread, const struct peer *peer,
		      struct error *error)
{
	char status[STATUS_SIZE];
	struct stat file;

	if (file_read_at(thread->directory, "status", status, sizeof(status)) < 0 ||
	    fstatat(thread->directory, "status", &file, 0) < 0)
		return error_set(error, PMC_CAUSE_PROTECTED_PROCESS,
				 "the thread has exited; open a session from a live one");
	if (peer->uid == 0)
		return 0;
	if (!all_four_are(status_field(status, "\nUid:"), peer->uid) ||
	    !all_four_are(status_field(status, "\nGid:"), peer->gid) ||
	    gained_capabilities(thread->directory, status))
		return error_set(error, PMC_CAUSE_PROTECTED_PROCESS,
				 "the process is setuid or setgid, or has file capabilities; "
				 "count from an ordinary one");
	/* The kernel gives the file to root while the user may not trace the process. */
	if (file.st_uid != peer->uid)
		return error_set(error, PMC_CAUSE_PROTECTED_PROCESS,
				 "the process is not dumpable, "
				 "as after a setuid program or a change of user; "
				 "exec an ordinary program, or call prctl(PR_SET_DUMPABLE, 1)");
	return 0;
}

void peer_thread_close(struct peer_thread *thread)
{
	closep(&thread->directory);
}
