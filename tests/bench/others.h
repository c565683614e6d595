/* The same empty region without pmcd, as a careful user would write it. */
#pragma once

#include "meter.h"

struct cost by_read(void);
struct cost by_papi(void);
struct cost by_page_loop(void);
struct cost by_rdpmc(void);
