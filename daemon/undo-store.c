#include "undo-store.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/text.h"
#include "machine.h"
#include "sys/files.h"

#define NAME_SIZE 16

static int folder = -1;

int undo_store_open(const char *runtime_directory, struct error *error)
{
	char path[PATH_MAX];

	/* A simulator's records must never be replayed on real registers, nor the reverse. */
	snprintf(path, sizeof(path), "%s/%s", runtime_directory,
		 machine_is_simulated() ? "undo-simulated" : "undo");
	if ((mkdir(runtime_directory, 0755) < 0 && errno != EEXIST) ||
	    (mkdir(path, 0700) < 0 && errno != EEXIST))
		return error_set(error, PMC_CAUSE_UNEXPECTED,
				 "cannot create %s: %m; make its parent writable", path);
	folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return error_set(error, PMC_CAUSE_UNEXPECTED, "cannot open %s: %m; remove it",
				 path);
	if (flock(folder, LOCK_EX | LOCK_NB) < 0)
		return error_set(error, PMC_CAUSE_UNEXPECTED,
				 "another pmcd is using %s; stop that one first", path);
	return 0;
}

void undo_store_close(void)
{
	closep(&folder);
}

bool undo_store_has_room(void)
{
	struct statvfs space;

	/* A total of 0 means that there is no limit. */
	return fstatvfs(folder, &space) < 0 ||
	       ((space.f_bfree || !space.f_blocks) && (space.f_ffree || !space.f_files));
}

static const char *file_name(unsigned owner, char name[NAME_SIZE])
{
	if (owner == UNDO_MACHINE)
		return "machine";
	snprintf(name, NAME_SIZE, "cpu%u", owner);
	return name;
}

/* No fsync: the folder is in memory, and what it describes does not outlive a reboot either. */
int undo_store_save(unsigned owner, const struct undo_record *record)
{
	char name[NAME_SIZE], text[UNDO_MAX_BYTES];
	CLEANUP(closep)
	int fd = openat(folder, file_name(owner, name), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	off_t saved = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	ssize_t fresh, n;

	if (saved < 0)
		return negative_errno();
	undo_record_format(record, text);
	fresh = (ssize_t)strlen(text) - saved;
	if (fresh < 0)
		return -EEXIST;
	n = write(fd, text + saved, fresh);
	return n == fresh ? 0 : n < 0 ? negative_errno() : -ENOSPC;
}

int undo_store_shrink(unsigned owner, const struct undo_record *earlier)
{
	char name[NAME_SIZE], text[UNDO_MAX_BYTES];
	CLEANUP(closep) int fd = openat(folder, file_name(owner, name), O_WRONLY | O_CLOEXEC);

	undo_record_format(earlier, text);
	return fd < 0 || ftruncate(fd, (off_t)strlen(text)) < 0 ? negative_errno() : 0;
}

int undo_store_load(unsigned owner, struct undo_record *record)
{
	char name[NAME_SIZE], text[UNDO_MAX_BYTES];
	CLEANUP(closep) int fd = openat(folder, file_name(owner, name), O_RDONLY | O_CLOEXEC);
	ssize_t n = fd < 0 ? -1 : read(fd, text, sizeof(text));

	return n < 0 ? negative_errno() : undo_record_parse(record, text, n);
}

int undo_store_remove(unsigned owner)
{
	char name[NAME_SIZE];

	return unlinkat(folder, file_name(owner, name), 0) < 0 && errno != ENOENT ? negative_errno()
										  : 0;
}

int undo_store_list(struct cpus *out)
{
	struct dirent **entries;
	int n = scandirat(folder, ".", &entries, NULL, NULL);

	if (n < 0)
		return negative_errno();
	*out = (struct cpus){ 0 };
	for (int i = 0; i < n; i++) {
		uint64_t cpu;

		if (strncmp(entries[i]->d_name, "cpu", 3) == 0 &&
		    text_to_number(entries[i]->d_name + 3, &cpu) && cpu < MAX_CPUS)
			cpus_add(out, cpu);
		free(entries[i]);
	}
	free(entries);
	return 0;
}
