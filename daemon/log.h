/* Records for the journal, or lines on standard error when there is no journal. */
#pragma once

#include <sys/types.h>
#include <syslog.h>

#include "base/base.h"

void log_message(int priority, const char *format, ...) PRINTF_LIKE(2);

/* Who a record is about. Each becomes a PMCD_ field. */
struct log_subject {
	const char *outcome; /* "granted", "refused" or "ended" */
	uid_t uid;
	pid_t pid;
	int cpu; /* -1 for none */
};

void log_outcome(struct log_subject subject, const char *format, ...) PRINTF_LIKE(2);
