#include "broker.h"

#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>

#include "base/text.h"
#include "sys/cpus.h"
#include "sys/files.h"

#define ENTRY_UID BITS(63, 32)
#define ENTRY_THREAD BITS(31, 0)

/* Each costs the event loop a read of /proc. */
#define MAX_ENTRIES_READ 4096
#define MAX_NAMED 4

static int granted = -1;

int broker_start(struct error *error)
{
	granted = epoll_create1(EPOLL_CLOEXEC);
	if (granted < 0)
		return error_set(error, PMC_CAUSE_UNEXPECTED,
				 "cannot make an epoll set: %m; check the limits");
	return 0;
}

void broker_stop(void)
{
	closep(&granted);
}

void broker_note(int event, uid_t uid, pid_t thread)
{
	struct epoll_event entry = { .data.u64 = FIELD_PUT(ENTRY_UID, uid) |
						 FIELD_PUT(ENTRY_THREAD, thread) };

	epoll_ctl(granted, EPOLL_CTL_ADD, event, &entry);
}

/* Returns 0 for a thread that has gone. */
static uint32_t process_of(pid_t thread)
{
	char path[32], status[8192];
	const char *line;

	snprintf(path, sizeof(path), "/proc/%d/status", thread);
	line = file_read(path, status, sizeof(status)) < 0 ? NULL : strstr(status, "\nTgid:");
	return line ? strtoul(line + strlen("\nTgid:"), NULL, 10) : 0;
}

static bool may_run_on(pid_t thread, int cpu)
{
	struct cpus allowed;

	return cpu == BROKER_ANY_CPU ||
	       (affinity_get(thread, &allowed) == 0 && cpus_has(&allowed, cpu));
}

/* Keeps the list in order of pid. Returns false if it is full. */
static bool add_client(struct wire_clients *list, uint32_t uid, uint32_t pid)
{
	struct wire_client *at = list->client, *end = at + list->n;

	while (at < end && at->pid < pid)
		at++;
	if (at < end && at->pid == pid)
		return true;
	if (list->n == WIRE_MAX_CLIENTS)
		return false;
	memmove(at + 1, at, (end - at) * sizeof(*at));
	*at = (struct wire_client){ uid, pid };
	list->n++;
	return true;
}

void broker_list(struct wire_clients *out, int cpu)
{
	char path[48], line[256];
	unsigned n_read = 0;
	FILE *entries;

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", granted);
	entries = fopen(path, "re");
	*out = (struct wire_clients){ .incomplete = !entries };
	while (!out->incomplete && fgets(line, sizeof(line), entries)) {
		const char *data = strstr(line, " data:");
		uint64_t entry = data ? strtoull(data + strlen(" data:"), NULL, 16) : 0;
		pid_t thread = (pid_t)FIELD_GET(ENTRY_THREAD, entry);
		uint32_t pid = thread && may_run_on(thread, cpu) ? process_of(thread) : 0;

		out->incomplete = (pid && !add_client(out, FIELD_GET(ENTRY_UID, entry), pid)) ||
				  ++n_read > MAX_ENTRIES_READ;
	}
	if (entries)
		fclose(entries);
}

void broker_name_clients(struct error *error, unsigned cpu)
{
	uint64_t counters = error->counters;
	struct wire_clients list;
	char names[160] = "";

	if (error->cause != PMC_CAUSE_COUNTERS_BUSY)
		return;
	broker_list(&list, (int)cpu);
	if (list.n == 0)
		return;
	for (unsigned i = 0; i < MIN(list.n, MAX_NAMED); i++)
		text_append(names, sizeof(names), "%spid %u (uid %u)", i ? ", " : "",
			    list.client[i].pid, list.client[i].uid);
	error_describe(error, PMC_CAUSE_COUNTERS_BUSY,
		       "%.*s, and pmcd's broker serves %s%s there; "
		       "wait until `pmcctl status` no longer lists %s, or choose another CPU",
		       error_problem_length(error), error->text, names,
		       list.n > MAX_NAMED ? " and more" : "", list.n > 1 ? "them" : "it");
	error_about_counters(error, counters);
}
