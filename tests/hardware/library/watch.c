#include "watch.h"

#include <stdarg.h>

#define PASSES 1000

/* With thread scope, a read that is preempted starts again, and both tries are the thread's work.
 */
#define RESTARTS_SLACK 300

struct watch watch_start(const char *events)
{
	struct pmc_session *session = open_here(events);
	struct pmc_region least = least_of(session, work_plain, PASSES);

	CHECK_WITHIN(least.count[0], 10 * PASSES, 200);
	return (struct watch){ session, least.count[0], least.count[1] };
}

unsigned watch_once(struct watch *watch)
{
	/* Real cores count an extra instruction for each interrupt. */
	uint64_t slack = here.route == PMC_ROUTE_MSR && here.in_lab ? 0 : RESTARTS_SLACK;
	struct pmc_region region;
	unsigned verdict = measure(watch->session, work_plain, PASSES, &region);

	watch->causes |= verdict;
	if (verdict)
		watch->n_flagged++;
	else if (region.count[0] - watch->instructions <= slack &&
		 region.count[1] - watch->branches <= slack)
		watch->n_right++;
	else if (watch->n_wrong++ == 0)
		note("a clean region has %ju instructions and %ju branches, not %ju and %ju",
		     (uintmax_t)region.count[0], (uintmax_t)region.count[1],
		     (uintmax_t)watch->instructions, (uintmax_t)watch->branches);
	return verdict;
}

int watch_during(struct watch *watch, const char *format, ...)
{
	char command[512];
	va_list arguments;
	int status;

	va_start(arguments, format);
	vsnprintf(command, sizeof(command), format, arguments);
	va_end(arguments);
	root_shell_start("%s", command);
	do {
		for (int i = 0; i < 50; i++)
			watch_once(watch);
		/* The lab's CPUs take turns, and one that never rests starves the command. */
		usleep(10000);
	} while (!root_shell_done(&status));
	for (int i = 0; i < 100; i++)
		watch_once(watch);
	return status;
}

void check_unharmed(struct watch *watch)
{
	AWAIT(watch_once(watch) == 0);
	CHECK_EQUAL(watch->n_wrong, 0);
	CHECK_EQUAL(pmc_verify(watch->session), 0);
	CHECK_EQUAL(pmc_close(watch->session), 0);
}

void check_lost(struct watch *watch, unsigned causes)
{
	struct pmc_region running;

	for (int i = 0; i < 100; i++)
		CHECK(watch_once(watch) & causes);
	CHECK(pmc_read(watch->session, &running) & causes && running.valid == 0);
	CHECK_EQUAL(pmc_verify(watch->session), -ESTALE);
	CHECK_EQUAL(pmc_close(watch->session), -ESTALE);
}

void check_a_new_session_works(void)
{
	struct pmc_session *session;

	AWAIT(try_open(&session, "instructions,branch-misses") == 0);
	CHECK_EXACT(session);
	CHECK_EQUAL(pmc_close(session), 0);
}
