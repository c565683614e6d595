/* What every measurement says about itself: its route, and whether to trust it. */
#pragma once

#include "output.h"
#include "pmcclient.h"

/* For one PMC_SPOILED_ or SPOILED_ bit: a word that does not change, and a sentence for people. */
const char *verdict_name(unsigned cause);
const char *verdict_advice(unsigned cause);

void json_add_verdict_names(json_object *array, unsigned verdict);

/* Adds "spoiled" and "spoiled_by". */
void json_add_verdict(json_object *parent, unsigned verdict);

/* Adds those, "route" and "simulated". */
void json_add_origin(json_object *parent, enum pmc_route route, bool simulated, unsigned verdict);

/* Prints nothing for a clean measurement of a real machine. @prefix starts each line. */
void print_origin(FILE *stream, const char *prefix, bool simulated, unsigned verdict);
