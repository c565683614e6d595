#include <sys/resource.h>
#include <unistd.h>

#include "checks.hpp"

static bool failed;

void check(bool passed, const char *title)
{
	printf("%s - %s\n", passed ? "ok" : "not ok", title);
	failed |= !passed;
}

__attribute__((noinline)) void loop(long passes)
{
	__asm__ volatile("1: .rept 8; nop; .endr; dec %0; jnz 1b" : "+r"(passes));
}

/* On a slow machine a short sleep can be over before it has begun. */
void be_switched_out()
{
	rusage before = {}, now = {};

	getrusage(RUSAGE_THREAD, &before);
	do {
		usleep(1000);
		getrusage(RUSAGE_THREAD, &now);
	} while (now.ru_nvcsw == before.ru_nvcsw);
}

uint64_t affinity()
{
	cpu_set_t cpus = {};
	uint64_t mask = 0;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (unsigned cpu = 0; cpu < 64; cpu++)
		mask |= uint64_t{ CPU_ISSET(cpu, &cpus) != 0 } << cpu;
	return mask;
}

std::string printed(const pmc::totals &sums)
{
	char text[4096] = "";
	const std::unique_ptr<FILE, int (*)(FILE *)> stream(fmemopen(text, sizeof(text), "w"),
							    fclose);

	sums.print("title", stream.get());
	return text;
}

int main()
{
	setvbuf(stdout, nullptr, _IOLBF, 0);
	for (auto checks : { check_sessions, check_scopes, check_profiles }) {
		try {
			checks();
		} catch (const std::exception &failure) {
			check(false, failure.what());
		}
	}
	return failed;
}
