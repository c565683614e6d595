/* Each thread's own cycles, in one call and with no set-up, on whichever core it runs. */
#include <err.h>
#include <inttypes.h>
#include <pmcclient.h>
#include <pthread.h>

static int64_t cycles(void)
{
	int64_t now = pmc_cycles();

	if (now < 0)
		errx(1, "%s", pmc_error());
	return now;
}

static void *spin(void *passes)
{
	int64_t start = cycles();

	for (volatile int i = 0; i < *(int *)passes; i++)
		continue;
	printf("%d passes: %" PRId64 " cycles\n", *(int *)passes, cycles() - start);
	return NULL;
}

int main(void)
{
	int few = 1000000, many = 3000000;
	pthread_t other;

	if (pthread_create(&other, NULL, spin, &many) != 0)
		errx(1, "cannot start a thread");
	spin(&few);
	return pthread_join(other, NULL);
}
