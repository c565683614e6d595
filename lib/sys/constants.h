/* The facts about this machine that vendors' metrics use. None of them needs privilege. */
#pragma once

#include "base/base.h"

/* A constant by its name in any case, such as "#smt_on". NaN if it is not known. */
double host_constant(const char *name);

/* Each of them in turn, and then NULL. */
const char *host_constant_name(unsigned index);

/* strcmp_cpuid_str() on Arm: 1 if the CPU is that part, in that revision or later. Else 0 or NaN.
 */
double host_cpuid_is(const char *id);
