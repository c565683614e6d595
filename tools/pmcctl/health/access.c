/* Findings about the way from this process to the daemon. */
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

#include "../output.h"
#include "count/connection.h"
#include "finding.h"
#include "sys/files.h"

#define DEFAULT_GROUP "pmc"
#define UNIT_MAX_BYTES 65536

/* In systemd's order of precedence. */
static const char *const unit_paths[] = {
	"/etc/systemd/system/%s.service",
	"/run/systemd/system/%s.service",
	"/usr/local/lib/systemd/system/%s.service",
	"/usr/lib/systemd/system/%s.service",
};

enum unit_owner {
	UNIT_ABSENT,
	UNIT_MASKED,
	UNIT_OURS,
	UNIT_FOREIGN,
};

static enum unit_owner unit_owner(const char *path)
{
	CLEANUP(freep) char *text = NULL;
	size_t size;

	if (file_load(path, UNIT_MAX_BYTES, &text, &size, NULL) < 0)
		return UNIT_ABSENT;
	if (size == 0)
		return UNIT_MASKED;
	return strstr(text, "pmcd --restore") ? UNIT_OURS : UNIT_FOREIGN;
}

/* The owner of the first file for @unit, or with @wanted of the first that has this owner. */
static enum unit_owner find_unit(const char *unit, enum unit_owner wanted, char path[CELL_SIZE])
{
	for (size_t i = 0; i < ARRAY_SIZE(unit_paths); i++) {
		enum unit_owner owner = unit_owner(cell_format(path, unit_paths[i], unit));

		if (wanted ? owner == wanted : owner != UNIT_ABSENT)
			return owner;
	}
	return UNIT_ABSENT;
}

void examine_unit_name(struct finding *finding, const struct survey *survey)
{
	char path[CELL_SIZE];

	if (find_unit(PMCD_UNIT, UNIT_FOREIGN, path)) {
		finding_block(finding, survey->daemon.code == -ENODEV ? BLOCKS_DAEMON : 0,
			      PMC_CAUSE_NO_DAEMON,
			      "%s belongs to other software, such as Performance Co-Pilot, and one "
			      "unit hides the other",
			      path);
		finding_remedy(finding, "build pmcd with -Dunit_name=pmc-counters (the Debian "
					"package: `tools/build-deb --unit-name pmc-counters`)");
	} else if (find_unit("pmcd", UNIT_FOREIGN, path)) {
		finding_set(finding, FINDING_OK,
			    "ours is " PMCD_UNIT ".service; pmcd.service is other software's");
	} else {
		finding_set(finding, FINDING_OK, "no other software has a " PMCD_UNIT ".service");
	}
}

static void explain_absent_daemon(struct finding *finding)
{
	const char *socket_path = connection_socket_path();
	char path[CELL_SIZE];
	enum unit_owner owner = find_unit(PMCD_UNIT, UNIT_ABSENT, path);

	finding_block(finding, BLOCKS_DAEMON, PMC_CAUSE_NO_DAEMON,
		      "pmcd is not running: nothing listens on %s", socket_path);
	if (strcmp(socket_path, WIRE_SOCKET) != 0) {
		finding_remedy(finding, "unset PMC_SOCKET, or start the daemon that it names");
	} else if (owner == UNIT_OURS) {
		finding_remedy(finding, "start it; should that fail, see `journalctl -u " PMCD_UNIT
					"` and `pmcd --check-config`");
		finding_command(finding, "systemctl start " PMCD_UNIT);
	} else if (owner == UNIT_MASKED) {
		finding_remedy(finding, "its unit is masked; unmask and start it");
		finding_command(finding,
				"systemctl unmask " PMCD_UNIT " && systemctl start " PMCD_UNIT);
	} else {
		finding_remedy(finding, "%s",
			       owner == UNIT_FOREIGN
				       ? "install it under another unit name"
				       : "install its units; in a container, mount the host's "
					 "/run/pmcd");
	}
}

void examine_daemon(struct finding *finding, const struct survey *survey)
{
	if (survey->daemon.code == 0) {
		finding_set(finding, FINDING_OK, "%s answers on %s",
			    survey->simulated ? "the simulator" : "pmcd", connection_socket_path());
		return;
	}
	switch (survey->daemon.reason.cause) {
	case PMC_CAUSE_NO_PMU:
		finding_set(finding, FINDING_SKIPPED, "pmcd would have nothing to lend");
		break;
	case PMC_CAUSE_NOT_IN_GROUP:
		finding_set(finding, FINDING_SKIPPED, "this process may not ask it");
		break;
	case PMC_CAUSE_NO_DAEMON:
		explain_absent_daemon(finding);
		break;
	case PMC_CAUSE_DAEMON_SILENT:
		finding_from_error(finding, BLOCKS_DAEMON, &survey->daemon.reason);
		/* systemd keeps the socket open for a daemon that refuses to start. */
		finding_remedy(finding,
			       "run `pmcd --check-config`, and see `journalctl -u " PMCD_UNIT "`");
		break;
	default:
		finding_from_error(finding, BLOCKS_DAEMON, &survey->daemon.reason);
	}
}

static bool is_shell_word(const char *name)
{
	return name[0] != '-' &&
	       name[strspn(name, "abcdefghijklmnopqrstuvwxyz"
				 "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@")] == 0;
}

static bool is_listed_in(const struct passwd *user, gid_t group)
{
	CLEANUP(freep) gid_t *groups = NULL;
	int n = 0;

	getgrouplist(user->pw_name, user->pw_gid, NULL, &n);
	groups = must_have(calloc(n + 1, sizeof(*groups)));
	if (getgrouplist(user->pw_name, user->pw_gid, groups, &n) < 0)
		return false;
	while (n > 0 && groups[n - 1] != group)
		n--;
	return n > 0;
}

static void explain_outsider(struct finding *finding, gid_t gid)
{
	const struct passwd *user = getpwuid(geteuid());
	bool listed = user && is_listed_in(user, gid);
	const struct group *group = getgrgid(gid);

	if (!user || !group) {
		finding_block(finding, BLOCKS_DAEMON, PMC_CAUSE_NOT_IN_GROUP,
			      "this process is not in the socket's group, %u", gid);
		finding_remedy(finding, "give it that group; for a container, --group-add %u", gid);
	} else if (listed) {
		finding_block(finding, BLOCKS_DAEMON, PMC_CAUSE_NOT_IN_GROUP,
			      "%s is in the group '%s', but this process does not have it yet",
			      user->pw_name, group->gr_name);
		finding_remedy(finding, "log in again, or run `newgrp %s`", group->gr_name);
	} else {
		finding_block(finding, BLOCKS_DAEMON, PMC_CAUSE_NOT_IN_GROUP,
			      "%s is not in the group '%s'", user->pw_name, group->gr_name);
		finding_remedy(finding, "have the user added, and then log in again");
		if (is_shell_word(user->pw_name) && is_shell_word(group->gr_name))
			finding_command(finding, "usermod -aG %s %s", group->gr_name,
					user->pw_name);
	}
}

void examine_group(struct finding *finding, const struct survey *survey)
{
	const char *path = connection_socket_path();
	const struct group *group = getgrnam(DEFAULT_GROUP);
	struct stat node = { .st_gid = group ? group->gr_gid : 0 };
	bool has_socket = stat(path, &node) == 0;
	bool member = geteuid() == 0 || getegid() == node.st_gid || group_member(node.st_gid);

	if (survey->daemon.code == 0) {
		finding_set(finding, FINDING_OK, "this process may use the socket");
	} else if (!has_socket && !group) {
		finding_set(finding, FINDING_SKIPPED,
			    "there is no group '" DEFAULT_GROUP "'; installing pmcd makes it");
	} else if (!member) {
		explain_outsider(finding, node.st_gid);
	} else if (survey->daemon.reason.cause == PMC_CAUSE_NOT_IN_GROUP) {
		finding_block(finding, BLOCKS_DAEMON, PMC_CAUSE_NOT_IN_GROUP,
			      "this process is in the group, yet %s is closed to it", path);
		finding_remedy(finding, "give the socket mode 0660 and its folder 0755; else a "
					"security module is in the way");
	} else {
		finding_set(finding, FINDING_OK, "this process has the right to the socket");
	}
}

void examine_cpuset(struct finding *finding, const struct survey *survey)
{
	struct cpus outside =
		cpus_without(survey->named ? &survey->scope : &survey->online, &survey->cpuset);

	if (cpus_count(&outside) == 0) {
		finding_set(finding, FINDING_OK, "this process may run on %s",
			    CPU_LIST(&survey->cpuset));
		return;
	}
	finding_set(finding, survey->named ? FINDING_PROBLEM : FINDING_NOTE,
		    "this process's cpuset leaves out %s", CPU_LIST(&outside));
	finding->cause = PMC_CAUSE_CPUSET;
	finding_remedy(finding, "choose among %s, or ask the job scheduler or container for more",
		       CPU_LIST(&survey->cpuset));
	if (survey->named)
		finding->blocks = daemon_refused_for(survey, PMC_CAUSE_CPUSET)
					  ? BLOCKS_ALL
					  : BLOCKS_PERF | BLOCKS_BROKER;
}
