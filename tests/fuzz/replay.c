/* Runs a target on every file in a folder, and on every prefix of each, without libFuzzer. */
#include <glob.h>

#include "fuzz.h"
#include "sys/files.h"

#define LARGEST_SEED (1 << 20)

static void replay(const char *path)
{
	CLEANUP(freep) char *seed = NULL;
	struct error error;
	size_t size;

	fprintf(stderr, "%s\n", path);
	require(file_load(path, LARGEST_SEED, &seed, &size, &error) == 0);
	for (size_t length = 1; length <= size; length++) {
		CLEANUP(freep) uint8_t *prefix = malloc(length);

		require(prefix);
		LLVMFuzzerTestOneInput(memcpy(prefix, seed, length), length);
	}
}

int main(int argc, char **argv)
{
	glob_t seeds;

	require(argc == 2 && chdir(argv[1]) == 0 && glob("*", 0, NULL, &seeds) == 0);
	for (size_t i = 0; i < seeds.gl_pathc; i++)
		replay(seeds.gl_pathv[i]);
	globfree(&seeds);
	return 0;
}
