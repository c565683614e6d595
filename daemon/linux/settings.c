/* Kernel settings, and the daemon's own standing with the kernel. */
#include <limits.h>
#include <linux/netlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "machine.h"
#include "sys/files.h"
#include "sys/host.h"

#define KERNEL_UEVENT_GROUP 1
#define PARANOID_NEEDING_SYS_ADMIN 3

/* Every core PMU has the file, and all of them show one variable. */
static int find_rdpmc_file(char path[PATH_MAX])
{
	struct host_pmus pmus;
	int r = host_find_pmus(&pmus, NULL);

	if (r == 0)
		snprintf(path, PATH_MAX, SYSFS_PMUS "/%s/rdpmc", pmus.pmu[0].name);
	return r;
}

int machine_rdpmc_get(void)
{
	static char path[PATH_MAX];
	long mode = 0;
	int r = path[0] ? 0 : find_rdpmc_file(path);

	if (r == 0)
		r = file_read_number(path, &mode);
	return r < 0 ? r : (int)mode;
}

int machine_rdpmc_set(int mode)
{
	char path[PATH_MAX], text[] = { (char)('0' + mode), '\0' };
	int r = find_rdpmc_file(path);

	return r < 0 ? r : file_write(path, text);
}

/* A cgroup without the controller has the CPUs of its nearest ancestor with it. */
static int read_cpuset(const char *root, char *cgroup, const char *file, struct cpus *out)
{
	for (;;) {
		char path[2 * PATH_MAX], *slash = strrchr(cgroup, '/');
		int r;

		snprintf(path, sizeof(path), "%s%s/%s", root, cgroup, file);
		r = cpus_read(out, path);
		if (r != -ENOENT)
			return r;
		if (!slash)
			return cpus_online(out);
		*slash = '\0';
	}
}

int machine_cpuset_of(pid_t process, struct cpus *out)
{
	char path[48], lines[4 * PATH_MAX], *rest = lines, *unified = NULL;
	int r;

	snprintf(path, sizeof(path), "/proc/%d/cgroup", process);
	r = file_read(path, lines, sizeof(lines));
	if (r < 0)
		return r;
	/* Each line is ID:CONTROLLERS:PATH. Version 2 has no controllers there. */
	while (rest) {
		char *cgroup = strsep(&rest, "\n"), *controllers;

		strsep(&cgroup, ":");
		controllers = strsep(&cgroup, ":");
		if (cgroup && strstr(controllers, "cpuset"))
			return read_cpuset("/sys/fs/cgroup/cpuset", cgroup, "cpuset.effective_cpus",
					   out);
		if (cgroup && !*controllers)
			unified = cgroup;
	}
	return unified ? read_cpuset("/sys/fs/cgroup", unified, "cpuset.cpus.effective", out)
		       : cpus_online(out);
}

int machine_hotplug_open(void)
{
	const struct sockaddr_nl address = { .nl_family = AF_NETLINK,
					     .nl_groups = KERNEL_UEVENT_GROUP };
	CLEANUP(closep)
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			NETLINK_KOBJECT_UEVENT);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
		return negative_errno();
	return TAKE_FD(fd);
}

static void cap_freep(cap_t *capabilities)
{
	cap_free(*capabilities);
}

int machine_drop_privileges(bool msr_route, struct error *error)
{
	CLEANUP(cap_freep) cap_t held = cap_get_proc();
	CLEANUP(cap_freep) cap_t kept = cap_init();
	const struct {
		cap_value_t capability;
		bool needed;
	} rows[] = {
		{ CAP_PERFMON, true },
		{ CAP_SYS_RAWIO, msr_route },
		{ CAP_SYS_ADMIN, host_paranoid() >= PARANOID_NEEDING_SYS_ADMIN },
	};

	if (!held || !kept)
		return error_no_memory(error);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		cap_flag_value_t has = CAP_CLEAR;

		cap_get_flag(held, rows[i].capability, CAP_PERMITTED, &has);
		if (!rows[i].needed)
			continue;
		cap_set_flag(kept, CAP_PERMITTED, 1, &rows[i].capability, has);
		cap_set_flag(kept, CAP_EFFECTIVE, 1, &rows[i].capability, has);
	}
	/* Without no_new_privs, root would get every capability back from an exec. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || cap_set_proc(kept) < 0)
		return error_set(error, PMC_CAUSE_SANDBOX,
				 "cannot drop capabilities: %m; allow capset in the unit");
	return 0;
}
