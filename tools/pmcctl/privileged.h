/*
 * Programs that gain privilege when they start. The kernel takes a user's perf events away from
 * them, and the dynamic linker ignores LD_PRELOAD for them.
 */
#pragma once

#include <sys/types.h>

#include "base/base.h"

/* How running @path, or its interpreter, would raise privilege, such as "setuid"; or NULL. */
const char *program_gains_privilege(const char *path);

/* Why perf events would not survive running it; or NULL. */
const char *program_cannot_be_followed(const char *path);

/* Whether a child, which may be a zombie, has run such a program and kept what it gained. */
bool process_gained_privilege(pid_t child);
