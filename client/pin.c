/* Pinning a thread for the life of a session. A thread's sessions may close in any order. */
#include <string.h>

#include "session.h"

static _Thread_local unsigned n_pins;
static _Thread_local struct cpus *before_first_pin; /* once the first has closed ahead of others */

int session_pin(struct pmc_session *session, unsigned cpu, struct error *error)
{
	int r = affinity_get(0, &session->pin.before);

	if (r < 0)
		return error_set(error, -EACCES,
				 "cannot read this thread's affinity: %s; allow sched_getaffinity",
				 strerror(-r));
	r = cpu_move_to(cpu, error);
	if (r < 0)
		return r;
	session->pin.held = true;
	session->pin.first = n_pins++ == 0;
	return 0;
}

void session_unpin(struct pmc_session *session)
{
	const struct cpus *restored = &session->pin.before;

	if (!session->pin.held || !session_is_ours(session))
		return;
	session->pin.held = false;
	if (--n_pins > 0 && session->pin.first &&
	    (before_first_pin = malloc(sizeof(*before_first_pin)))) {
		*before_first_pin = session->pin.before;
		return;
	}
	affinity_set(0, n_pins == 0 && before_first_pin ? before_first_pin : restored);
	if (n_pins == 0)
		free(TAKE_PTR(before_first_pin));
}
