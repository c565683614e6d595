/* Runs one of the loops of known-work.h. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__

#include "known-work.h"

static const struct {
	const char *name;
	void (*run)(long passes);
} loops[] = {
	{ "plain", work_plain }, { "divide", work_divide },         { "miss", work_miss },
	{ "walk", work_walk },   { "mispredict", work_mispredict },
};

int main(int argc, char **argv)
{
	char *rest = NULL;
	long passes = argc == 3 ? strtol(argv[2], &rest, 10) : 0;

	for (size_t i = 0; passes > 0 && !*rest && i < sizeof(loops) / sizeof(*loops); i++) {
		if (!strcmp(argv[1], loops[i].name)) {
			loops[i].run(passes);
			return 0;
		}
	}
	fputs("usage: known-work plain|divide|miss|walk|mispredict ITERATIONS\n", stderr);
	return 2;
}

#else

int main(void)
{
	fputs("known-work: needs x86-64; its loops are written in that assembly language\n",
	      stderr);
	return 77;
}

#endif
