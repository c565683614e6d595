/*
 * A failure is a negative errno and one line that names its cause and its remedy. The errno is
 * the failure's class, and means the same in the library, on the wire and in pmcctl's exit code:
 *
 *   EINVAL  malformed input        ENOENT  no such event here    ENOSPC  the events do not fit
 *   ENXIO   CPU absent or offline  EBUSY   counters in use       EACCES  not permitted
 *   ENODEV  route unavailable      EDQUOT  past a user's limit   ESRCH   no such lease
 *   ESTALE  the lease has ended    EIO     anything unexpected
 */
#pragma once

#include <errno.h>

#include "pmu/base.h"

#define ERROR_TEXT_SIZE 1024

struct error {
	char text[ERROR_TEXT_SIZE];
};

/*
 * Bytes outside printable ASCII are written as \xNN, so the line is safe in a terminal, JSON and
 * the journal. @error may be NULL, and its own text may be an argument.
 */
void error_format(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Evaluates to @code, for `return error_set(...)`. */
#define error_set(error, code, ...)               \
	({                                        \
		int code_ = (code);               \
		error_format(error, __VA_ARGS__); \
		code_;                            \
	})

#define error_no_memory(error) error_set(error, -ENOMEM, "out of memory; free some and retry")

static inline int negative_errno(void)
{
	int code = errno;

	return code > 0 ? -code : -EIO;
}
