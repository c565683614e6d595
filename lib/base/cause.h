/*
 * What is fixed for each cause of failure. To add one, give it the next number in
 * include/pmcclient/causes.h and a row in cause.c.
 *
 * The errno is the cause's class. It means the same in the library, on the wire and in pmcctl's
 * exit status:
 *
 *   EINVAL  malformed input        ENOENT  no such event here    ENOSPC  the events do not fit
 *   ENXIO   CPU absent or offline  EBUSY   counters in use       EACCES  not permitted
 *   ENODEV  route unavailable      EDQUOT  past a user's limit   ESRCH   no such lease
 *   ESTALE  counts are unsound     EIO     anything unexpected
 */
#pragma once

#include "base/base.h"
#include "pmcclient/causes.h"

struct cause_row {
	const char *name;
	int code;           /* a positive errno */
	const char *remedy; /* for a message that brings none of its own */
};

/* A number that this release does not know gets the row of PMC_CAUSE_UNKNOWN. */
const struct cause_row *cause_row(unsigned cause);
