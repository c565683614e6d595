#include "attribution.h"

#include <search.h>

#include "sys/host.h"

/*
 * A process goes on running in the kernel after its exit record. It stays in the command until it
 * has been off the CPU for this long, which is far less than it takes for a pid to be used again.
 */
#define EXIT_GRACE_NS SECOND_NS

struct member {
	pid_t process;
	unsigned n_threads; /* at 0, it is in the list of the exited */
	uint64_t last_ran_ns;
	TAILQ_ENTRY(member) link;
};

static int by_process(const void *a, const void *b)
{
	const struct member *left = a, *right = b;

	return (left->process > right->process) - (left->process < right->process);
}

static struct member *find(const struct attribution *attribution, pid_t process)
{
	struct member **node =
		tfind(&(struct member){ process }, &attribution->processes, by_process);

	return node ? *node : NULL;
}

static bool admit(struct attribution *attribution, pid_t process)
{
	struct member *member = attribution->n_processes < ATTRIBUTION_MAX_PROCESSES
					? malloc(sizeof(*member))
					: NULL;

	if (!member)
		return false;
	*member = (struct member){ process, 1 };
	if (!tsearch(member, &attribution->processes, by_process)) {
		free(member);
		return false;
	}
	attribution->n_processes++;
	return true;
}

static void set_threads(struct attribution *attribution, struct member *member, unsigned n_threads,
			uint64_t now_ns)
{
	if (member->n_threads == 0)
		TAILQ_REMOVE(&attribution->exited, member, link);
	member->n_threads = n_threads;
	member->last_ran_ns = now_ns;
	if (n_threads == 0)
		TAILQ_INSERT_TAIL(&attribution->exited, member, link);
}

static void forget(struct attribution *attribution, struct member *member)
{
	if (member->n_threads == 0)
		TAILQ_REMOVE(&attribution->exited, member, link);
	tdelete(member, &attribution->processes, by_process);
	attribution->n_processes--;
	free(member);
}

static void forget_exited(struct attribution *attribution, uint64_t now_ns)
{
	struct member *member = TAILQ_FIRST(&attribution->exited), *next;

	for (; member && member->last_ran_ns + EXIT_GRACE_NS < now_ns; member = next) {
		next = TAILQ_NEXT(member, link);
		forget(attribution, member);
	}
}

int attribution_start(struct attribution *attribution, pid_t command, uint64_t now_ns,
		      bool (*is_kernel_thread)(pid_t process))
{
	*attribution =
		(struct attribution){ .since_ns = now_ns, .is_kernel_thread = is_kernel_thread };
	TAILQ_INIT(&attribution->exited);
	return admit(attribution, command) ? 0 : -ENOMEM;
}

static enum cpu_owner owner_of(const struct attribution *attribution, pid_t process)
{
	if (process == RECORD_IDLE)
		return OWNER_IDLE;
	if (find(attribution, process))
		return OWNER_COMMAND;
	return process != RECORD_REAPED && attribution->is_kernel_thread(process) ? OWNER_KERNEL
										  : OWNER_OTHER;
}

static void end_turn(struct attribution *attribution, uint64_t now_ns)
{
	struct wire_watch *times = &attribution->times;
	/* A turn that is too short for the clock must still show. */
	uint64_t length = now_ns > attribution->since_ns ? now_ns - attribution->since_ns : 1;

	times->command_ns += attribution->owner == OWNER_COMMAND ? length : 0;
	times->kernel_ns += attribution->owner == OWNER_KERNEL ? length : 0;
	times->others_ns += attribution->owner == OWNER_OTHER ? length : 0;
	attribution->since_ns = MAX(attribution->since_ns, now_ns);
}

static void add_switch(struct attribution *attribution, const struct cpu_record *record,
		       struct member *leaving)
{
	if (attribution->owner == OWNER_UNKNOWN)
		attribution->owner = owner_of(attribution, record->process);
	end_turn(attribution, record->time_ns);
	if (leaving)
		set_threads(attribution, leaving, leaving->n_threads, record->time_ns);
	forget_exited(attribution, record->time_ns);
	/* One that comes to the CPU already reaped will never reach user mode again. */
	attribution->owner =
		record->next == RECORD_REAPED ? OWNER_KERNEL : owner_of(attribution, record->next);
}

static void add_fork(struct attribution *attribution, const struct cpu_record *record,
		     struct member *parent)
{
	struct member *namesake;

	if (record->next == record->process) {
		if (parent)
			set_threads(attribution, parent, parent->n_threads + 1, record->time_ns);
		return;
	}
	namesake = find(attribution, record->next);
	if (namesake)
		forget(attribution, namesake);
	if (parent && !admit(attribution, record->next))
		attribution->times.flags |= WIRE_WATCH_INCOMPLETE;
}

void attribution_add(struct attribution *attribution, const struct cpu_record *record)
{
	struct member *member = find(attribution, record->process);

	if (attribution->times.flags & WIRE_WATCH_INCOMPLETE)
		return;
	switch (record->kind) {
	case RECORD_SWITCH:
		add_switch(attribution, record, member);
		break;
	case RECORD_FORK:
		add_fork(attribution, record, member);
		break;
	case RECORD_EXIT:
		if (member && member->n_threads > 0)
			set_threads(attribution, member, member->n_threads - 1, record->time_ns);
		break;
	case RECORD_MAP:
		/* A set-id exec ends the task's perf events, which the kernel records as an exit.
		 */
		if (member && member->n_threads == 0) {
			attribution->times.flags |= WIRE_WATCH_SET_ID;
			set_threads(attribution, member, 1, record->time_ns);
		}
		break;
	case RECORD_LOST:
		attribution->times.flags |= WIRE_WATCH_INCOMPLETE;
		break;
	}
}

void attribution_clear(struct attribution *attribution, uint64_t now_ns)
{
	attribution->times = (struct wire_watch){ .flags = attribution->times.flags };
	attribution->since_ns = MAX(attribution->since_ns, now_ns);
}

struct wire_watch attribution_sum(struct attribution *attribution, uint64_t now_ns)
{
	if (attribution->owner == OWNER_UNKNOWN)
		return (struct wire_watch){ .flags = WIRE_WATCH_INCOMPLETE };
	if (!(attribution->times.flags & WIRE_WATCH_INCOMPLETE))
		end_turn(attribution, now_ns);
	return attribution->times;
}

void attribution_free(struct attribution *attribution)
{
	tdestroy(TAKE_PTR(attribution->processes), free);
}
