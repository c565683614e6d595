/* The library runs in someone else's process. This is what it minds there, to do no harm. */
#pragma once

#include <pthread.h>

#include "base/error.h"

static inline int cancellation_stop(void)
{
	int before = PTHREAD_CANCEL_ENABLE;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
	return before;
}

static inline void cancellation_resume(const int *before)
{
	pthread_setcancelstate(*before, NULL);
}

/* To the end of the block. A thread that is cancelled in a system call would leak a lease. */
#define WITHOUT_CANCELLATION \
	__attribute__((unused)) CLEANUP(cancellation_resume) const int cancel_ = cancellation_stop()

/* Fails with -ENOMEM if the calling thread has too little stack left to open a session. */
int process_check_stack(struct error *error);

/* valgrind has no rdpmc, and makes up CPUID. */
bool process_under_valgrind(void);

/* Whether the thread has a seccomp filter. There is no safe way to ask what the filter allows. */
bool process_is_filtered(void);
