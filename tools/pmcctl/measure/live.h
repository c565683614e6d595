/* `pmcctl topdown` without a command: whatever runs on some CPUs, interval by interval. */
#pragma once

#include "command.h"

int topdown_live(const struct arguments *arguments, const char *item, struct error *error);
