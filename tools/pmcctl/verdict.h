/* What every measurement says about itself: its route, and whether to trust it. */
#pragma once

#include "output.h"
#include "pmcclient.h"

/* Adds "spoiled" and "spoiled_by". */
void json_add_verdict(json_object *parent, unsigned verdict);

/* Adds those, "route" and "simulated". */
void json_add_origin(json_object *parent, enum pmc_route route, bool simulated, unsigned verdict);

/* Prints nothing for a clean measurement of a real machine. @prefix starts each line. */
void print_origin(FILE *stream, const char *prefix, bool simulated, unsigned verdict);
