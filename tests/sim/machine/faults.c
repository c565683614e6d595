/* The __wrap_ functions take the place of calls that the daemon makes outside machine.h. */
#include "faults.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "state.h"
#include "status.h"
#include "undo-store.h"

static bool is_due(void)
{
	return sim && sim->fault &&
	       (sim->n_operations == sim->fault_at ||
		(sim->n_operations > sim->fault_at && sim->fault == SIM_FAULT_LASTING));
}

int sim_operation(const char *name)
{
	bool due = is_due();

	if (!sim)
		return 0;
	if (due && sim->n_operations == sim->fault_at)
		snprintf(sim->faulted, sizeof(sim->faulted), "%s", name);
	sim->n_operations++;
	if (due && sim->fault == SIM_FAULT_DEATH)
		raise(SIGKILL);
	errno = due ? EIO : errno;
	return due ? -EIO : 0;
}

#define WRAP(function, ...)                                        \
	__typeof__(function) __real_##function, __wrap_##function; \
	__typeof__(function(__VA_ARGS__)) __wrap_##function

WRAP(undo_store_save, 0, NULL)(unsigned owner, const struct undo_record *record)
{
	return sim_operation("open the undo record") ?: __real_undo_store_save(owner, record);
}

/* The daemon calls it for undo records alone. A fault tears the record in the middle of a line. */
WRAP(write, 0, "", 0)(int fd, const void *data, size_t size)
{
	ssize_t n = __real_write(fd, data, is_due() ? size / 2 : size);

	sim_operation("write the undo record");
	return n;
}

WRAP(undo_store_shrink, 0, NULL)(unsigned owner, const struct undo_record *earlier)
{
	return sim_operation("shorten the undo record") ?: __real_undo_store_shrink(owner, earlier);
}

WRAP(undo_store_load, 0, NULL)(unsigned owner, struct undo_record *record)
{
	return sim_operation("read the undo record") ?: __real_undo_store_load(owner, record);
}

WRAP(undo_store_remove, 0)(unsigned owner)
{
	return sim_operation("remove the undo record") ?: __real_undo_store_remove(owner);
}

WRAP(undo_store_list, NULL)(struct cpus *out)
{
	return sim_operation("list the undo records") ?: __real_undo_store_list(out);
}

WRAP(status_page_open, NULL, NULL)(struct status_page *page, struct error *error)
{
	if (sim_operation("make the status page") < 0)
		return error_set(error, PMC_CAUSE_UNEXPECTED, "an injected fault; try again");
	return __real_status_page_open(page, error);
}

WRAP(calloc, 1, 1)(size_t n, size_t size)
{
	return sim_operation("allocate") < 0 ? NULL : __real_calloc(n, size);
}
