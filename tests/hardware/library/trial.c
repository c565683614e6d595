/* Choosing where each trial runs, and reporting it. */
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/text.h"
#include "root.h"
#include "sys/host.h"

#define SKIPPED 77
#define REASON_SIZE 256

struct venue here;

static char *skip_reason; /* shared with the child */
static const struct trial *current;

void skip(const char *reason)
{
	snprintf(skip_reason, REASON_SIZE, "%s", reason);
	_exit(SKIPPED);
}

void note(const char *format, ...)
{
	char text[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	dprintf(STDOUT_FILENO, "# %s\n", text);
}

void fail_at(const char *file, int line, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	note("%s:%d: %s (pmc_error: %s)", basename(file), line, text, pmc_error());
	_exit(1);
}

void check_within(const char *file, int line, const char *what, int64_t actual, int64_t least,
		  int64_t slack)
{
	if (actual < least || actual > least + slack)
		fail_at(file, line, "%s is %jd, not from %jd to %jd", what, (intmax_t)actual,
			(intmax_t)least, (intmax_t)(least + slack));
}

void check_fails(const char *file, int line, const char *what, int64_t result, int code,
		 const char *text)
{
	if (result != code || !strstr(pmc_error(), text) || strchr(pmc_error(), '\n'))
		fail_at(file, line, "%s gave %jd, not %d and '%s'", what, (intmax_t)result, code,
			text);
}

static void run_current(void)
{
	if (current->flags & NEEDS_LAB && !here.in_lab)
		skip("only for the lab");
	if (current->flags & NEEDS_HYBRID && here.other_type < 0)
		skip("this machine has one type of core");
	if (here.route == PMC_ROUTE_PERF && host_paranoid() > 2)
		root_set("/proc/sys/kernel/perf_event_paranoid", "2");
	if (here.without_rdpmc)
		root_set(rdpmc_path(), "0");
	current->run();
}

/* Returns how many trials it ran: 0 or 1. */
static unsigned run_and_report(const char *wanted, bool *all_passed)
{
	static const char *const routes[] = { "", ", msr", ", perf", ", broker" };
	char title[256];
	int status;
	bool skipped, passed;

	snprintf(title, sizeof(title), "%s (%s%s%s%s)", current->title, pmu_core_name(&here.core),
		 routes[here.route], here.without_rseq ? ", no rseq" : "",
		 here.without_rdpmc ? ", no rdpmc" : "");
	if (!strstr(title, wanted))
		return 0;
	machine_remember();
	status = supervise(run_current);
	if (WIFSIGNALED(status))
		note("the client took signal %d", WTERMSIG(status));
	skipped = WIFEXITED(status) && WEXITSTATUS(status) == SKIPPED;
	passed = machine_is_restored() && (status == 0 || skipped);
	dprintf(STDOUT_FILENO, "%s - %s%s%s\n", passed ? "ok" : "not ok", title,
		skipped ? " # SKIP " : "", skipped ? skip_reason : "");
	*all_passed &= passed;
	return 1;
}

static unsigned last_cpu(struct cpus cpus, unsigned other_than)
{
	unsigned last = MAX_CPUS;

	FOR_EACH_CPU(cpu, &cpus)
		last = cpu == other_than ? last : cpu;
	return last;
}

/* The last CPUs of each type. Returns how many types there are. */
static unsigned find_venues(struct venue venues[HOST_MAX_PMUS])
{
	struct host_pmus pmus;
	struct cpus online;

	CHECK_EQUAL(cpus_online(&online), 0);
	if (host_find_pmus(&pmus, NULL) < 0)
		pmus = (struct host_pmus){ 1, { { .cpus = online } } };
	for (unsigned i = 0; i < pmus.n; i++) {
		struct cpus cpus = cpus_and(&pmus.pmu[i].cpus, &online);
		struct venue *venue = &venues[i];
		struct cpuid_leaves leaves;

		*venue = here;
		venue->cpu = last_cpu(cpus, MAX_CPUS);
		venue->same_type = last_cpu(cpus, venue->cpu);
		if (venue->same_type == MAX_CPUS)
			FAIL("the trials need two online CPUs of each type");
		CHECK_EQUAL(host_read_leaves(venue->cpu, &leaves, NULL), 0);
		host_decode_core(&venue->core, &leaves);
		pmu_core_set_metrics(&venue->core, pmus.pmu[i].metrics_levels);
		venue->in_lab = strncmp(venue->core.brand, "lab ", 4) == 0;
	}
	for (unsigned i = 0; i < pmus.n; i++)
		venues[i].other_type = pmus.n > 1 ? (int)venues[(i + 1) % pmus.n].cpu : -1;
	return pmus.n;
}

int run_trials(const struct trial *trials, size_t n_trials, int argc, char **argv)
{
	struct venue venues[HOST_MAX_PMUS];
	const char *wanted = "";
	unsigned n_venues, n_run = 0;
	bool passed = true;

	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "--without-rseq") == 0)
			here.without_rseq = true;
		else if (strcmp(argv[i], "--without-rdpmc") == 0)
			here.without_rdpmc = true;
		else
			wanted = argv[i];
	}
	skip_reason =
		mmap(NULL, REASON_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(geteuid() == 0 && skip_reason != MAP_FAILED);
	n_venues = find_venues(venues);
	move_to(0);

	for (current = trials; current < trials + n_trials; current++) {
		uint64_t routes = current->flags & ON_ALL ? current->flags & ON_ALL : 1;

		if ((here.without_rseq || here.without_rdpmc) && !(current->flags & EACH_READER))
			continue;
		for (unsigned i = 0; i < (current->flags & EACH_CORE ? n_venues : 1); i++) {
			FOR_EACH_BIT(route, routes) {
				here = venues[i];
				here.route = route;
				n_run += run_and_report(wanted, &passed);
			}
		}
	}
	if (n_run == 0)
		FAIL("no title holds '%s'", wanted);
	return !passed;
}
