#include "api.h"

#include <pthread.h>
#include <string.h>

/* On the heap: the readers' thread-local data is static, where dlopen() has little to spare. */
static pthread_key_t error_key;
static bool has_error_key;
static pthread_once_t error_key_once = PTHREAD_ONCE_INIT;

static void make_error_key(void)
{
	has_error_key = pthread_key_create(&error_key, free) == 0;
}

static struct error *kept_error(void)
{
	pthread_once(&error_key_once, make_error_key);
	return has_error_key ? pthread_getspecific(error_key) : NULL;
}

int api_result(int result, const struct error *error)
{
	struct error *kept;

	if (result >= 0)
		return result;
	kept = kept_error();
	if (!kept && has_error_key && (kept = malloc(sizeof(*kept))) &&
	    pthread_setspecific(error_key, kept) != 0)
		free(TAKE_PTR(kept));
	if (kept)
		*kept = *error;
	return result;
}

int api_fail(enum pmc_cause cause, const char *message)
{
	struct error error;

	return api_result(error_set(&error, cause, "%s", message), &error);
}

const char *pmc_error(void)
{
	const struct error *kept = kept_error();

	return kept ? kept->text : "no error is recorded";
}

enum pmc_cause pmc_error_cause(void)
{
	const struct error *kept = kept_error();

	return kept ? kept->cause : PMC_CAUSE_UNKNOWN;
}

const char *pmc_cause_name(enum pmc_cause cause)
{
	return cause_row(cause)->name;
}

const char *pmc_cause_remedy(enum pmc_cause cause)
{
	return cause_row(cause)->remedy;
}

const char *pmc_version(void)
{
	return PMCD_VERSION;
}

int api_copy_out(void *theirs, const void *ours, size_t our_size, size_t first_size)
{
	uint32_t size = 0;

	if (theirs)
		memcpy(&size, theirs, sizeof(size));
	if (!theirs || size < first_size || size > 4096)
		return api_fail(PMC_CAUSE_BAD_ARGUMENT,
				"a struct's size is wrong; set .size = sizeof before passing it");
	memset(theirs, 0, size);
	memcpy(theirs, ours, MIN(size, our_size));
	memcpy(theirs, &size, sizeof(size));
	return 0;
}
