/* What `pmcctl exec` and the shim that it preloads agree on. */
#pragma once

#define PRELOAD_FILE "libpmcd-preload.so"
#define PRELOAD_CPU "PMC_EXEC_CPU"
