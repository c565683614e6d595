/*
 * pmcd under load, on the simulated machine. Times are the daemon's own CPU time. They include the
 * simulator's, and leave out what a real kernel spends on MSRs, perf events and the scrub.
 */
#include <pmcclient.h>
#include <sys/resource.h>
#include <time.h>

#include "rig/rig.h"
#include "sys/files.h"

#define EVENTS "branches,branch-misses,l2-hits,l2-misses"
#define MOST_CLIENTS 1000
#define N_READS 20000
#define N_TIMED_CYCLES 1000
#define N_LEAK_CYCLES 10000
#define N_REPEATS 5

struct scale {
	unsigned n_cpus, n_clients;
	double read_alone_us, read_together_us, cycle_us;
	unsigned long peak_kb;
};

static int sockets[MOST_CLIENTS];

static double daemon_us(void)
{
	struct timespec used;
	clockid_t clock;

	require(clock_getcpuclockid(rig_pid, &clock) == 0 && clock_gettime(clock, &used) == 0,
		"cannot read the daemon's clock");
	return (double)used.tv_sec * 1e6 + (double)used.tv_nsec / 1e3;
}

static unsigned long daemon_kb(const char *field)
{
	char path[32], status[8192];

	snprintf(path, sizeof(path), "/proc/%d/status", rig_pid);
	require(file_read(path, status, sizeof(status)) == 0 && strstr(status, field), "no %s",
		field);
	return strtoul(strstr(status, field) + strlen(field), NULL, 10);
}

/* CPU 0 is kept for open_and_close(). */
static unsigned cpu_of(const struct scale *scale, unsigned client)
{
	return 1 + client % (scale->n_cpus - 1);
}

static struct wire_request read_request(const struct scale *scale, unsigned client)
{
	return (struct wire_request){ wire_header(WIRE_READ, 0), cpu_of(scale, client) };
}

static void open_and_close(unsigned n_cycles)
{
	const struct pmc_options options = { sizeof(options), PMC_OPEN_CPU | PMC_OPEN_KEEP_AFFINITY,
					     0, PMC_ROUTE_MSR };
	struct pmc_session *session;

	for (unsigned i = 0; i < n_cycles; i++)
		require(pmc_open(&session, EVENTS, &options) == 0 && pmc_close(session) == 0, "%s",
			pmc_error());
}

static double time_cycles(const struct scale *scale)
{
	double before = daemon_us();

	(void)scale;
	open_and_close(N_TIMED_CYCLES);
	return (daemon_us() - before) / N_TIMED_CYCLES;
}

static double time_reads_alone(const struct scale *scale)
{
	double before = daemon_us();

	for (unsigned i = 0; i < N_READS; i++) {
		struct wire_request request = read_request(scale, i % scale->n_clients);

		assert_int_equal(call(sockets[i % scale->n_clients], &request), 0);
	}
	return (daemon_us() - before) / N_READS;
}

/* The daemon wakes to find every client waiting. */
static double time_reads_together(const struct scale *scale)
{
	double before = daemon_us();

	for (unsigned done = 0; done < N_READS; done += scale->n_clients) {
		struct wire_request request;

		rig_freeze();
		for (unsigned client = 0; client < scale->n_clients; client++) {
			request = read_request(scale, client);
			send_request(sockets[client], &request);
		}
		rig_thaw();
		for (unsigned client = 0; client < scale->n_clients; client++)
			assert_int_equal(await_reply(sockets[client], &request), 0);
	}
	return (daemon_us() - before) / N_READS;
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double median_of(double (*measure)(const struct scale *), const struct scale *scale)
{
	double values[N_REPEATS];

	for (int i = 0; i < N_REPEATS; i++)
		values[i] = measure(scale);
	qsort(values, N_REPEATS, sizeof(*values), by_value);
	return values[N_REPEATS / 2];
}

static void start(const char *model, unsigned n_cpus)
{
	rig_boot(model, n_cpus);
	sim->clock_stopped = false;
	rig_configure("cpus = all\nmax_opens_per_second = 1000000");
	rig_start();
}

static void measure_scale(struct scale *scale)
{
	start(SIM_DEFAULT_MODEL, scale->n_cpus);
	for (unsigned client = 0; client < scale->n_clients; client++) {
		sockets[client] = connect_as(BOB + cpu_of(scale, client));
		assert_int_equal(take(sockets[client], cpu_of(scale, client), EVENTS, 0), 0);
	}
	scale->read_alone_us = median_of(time_reads_alone, scale);
	scale->read_together_us = median_of(time_reads_together, scale);
	scale->cycle_us = median_of(time_cycles, scale);
	scale->peak_kb = daemon_kb("VmHWM:");
	for (unsigned client = 0; client < scale->n_clients; client++)
		close(sockets[client]);
	printf("%5u %8u %13.1f %16.1f %15.1f %8lu\n", scale->n_cpus, scale->n_clients,
	       scale->read_alone_us, scale->read_together_us, scale->cycle_us, scale->peak_kb);
}

static bool leaks_nothing(void)
{
	CLEANUP(closep) int watcher = -1;
	unsigned long kb[2];
	unsigned n_fds[2];

	start(SIM_DEFAULT_MODEL, SIM_DEFAULT_CPUS);
	watcher = connect_as(BOB);
	for (int i = 0; i < 2; i++) {
		open_and_close(i ? N_LEAK_CYCLES : N_TIMED_CYCLES);
		synchronize(watcher);
		kb[i] = daemon_kb("RssAnon:");
		n_fds[i] = rig_count_descriptors();
	}
	printf("\nOver %d opens and closes: %lu to %lu kB of private memory, %u to %u "
	       "descriptors\n",
	       N_LEAK_CYCLES, kb[0], kb[1], n_fds[0], n_fds[1]);
	/* Less than a byte a cycle is the allocator settling. */
	return kb[1] < kb[0] + N_LEAK_CYCLES / 1024 && n_fds[1] == n_fds[0];
}

static void count_accesses(const char *model)
{
	CLEANUP(closep) int socket = -1;
	unsigned writes, reads;

	start(model, SIM_DEFAULT_CPUS);
	socket = connect_as(ALICE);
	assert_int_equal(take(socket, 0, EVENTS, 0), 0);
	writes = sim->n_writes;
	reads = sim->n_reads;
	assert_int_equal(ask(socket, WIRE_CLOSE, 0, 0), 0);
	printf("%-16s %11u %6u %13u %6u\n", model, writes, reads, (unsigned)sim->n_writes - writes,
	       (unsigned)sim->n_reads - reads);
}

static bool judge(bool met, const char *target)
{
	printf("%-7s %s\n", met ? "met" : "MISSED", target);
	return met;
}

int main(void)
{
	static const char *const models[] = { "skylake", "sapphirerapids", "zen4" };
	struct scale small = { 51, MOST_CLIENTS / 10 }, large = { 512, MOST_CLIENTS };
	struct rlimit limit;
	bool met, tight;

	/* Outside a test, cmocka says why an assertion failed only if told to abort. */
	setenv("CMOCKA_TEST_ABORT", "1", true);
	setlinebuf(stdout);
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	require(limit.rlim_max >= 4096 && setrlimit(RLIMIT_NOFILE, &limit) == 0,
		"raise `ulimit -Hn` to 4096");

	printf("Simulated. Microseconds of the daemon's CPU time, median of %d runs.\n", N_REPEATS);
	puts(" CPUS  CLIENTS  READ, SINGLY  READ, TOGETHER  OPEN AND CLOSE  PEAK KB");
	measure_scale(&small);
	measure_scale(&large);
	tight = leaks_nothing();
	puts("\nMSR accesses for a lease of four events\nMODEL            TAKE: WRITES  READS "
	     "CLOSE: WRITES  READS");
	for (size_t i = 0; i < ARRAY_SIZE(models); i++)
		count_accesses(models[i]);
	rig_teardown(NULL);

	putchar('\n');
	met = judge(large.read_alone_us < 2 * small.read_alone_us &&
			    large.read_together_us < 2 * small.read_together_us &&
			    large.cycle_us < 2 * small.cycle_us,
		    "at ten times the load, a request takes less than twice as long");
	met &= judge(large.peak_kb < 16 << 10, "the daemon stays under 16 MB");
	met &= judge(large.cycle_us < 1000, "an open and close takes it under 1 ms");
	met &= judge(tight, "no memory or descriptor leaks");
	return !met;
}
