/* Fault injection: operations are numbered, and the state says which one goes wrong. */
#pragma once

/* Counts an operation. Returns 0, or -EIO if it is to fail, or kills the daemon. */
int sim_operation(const char *name);
