#include <unistd.h>

#include <cmath>
#include <future>

#include "checks.hpp"

#define THREADS 4

static void count(pmc::profile &profile, const char *name, long passes)
{
	for (int i = 0; i < 20; i++) {
		const pmc::scope scope(profile, name);
		loop(passes);
	}
}

/* Each thread stays until all have counted, so that their sessions are open together. */
static uint64_t run_threads(pmc::profile &profile, bool *restored)
{
	std::atomic<uint64_t> cpus_used{ 0 };
	std::atomic<int> n_done{ 0 }, n_restored{ 0 };
	std::vector<std::thread> threads(THREADS);

	for (auto &thread : threads) {
		thread = std::thread([&] {
			const uint64_t before = affinity();

			for (int i = 0; i < 20; i++) {
				const pmc::scope outer(profile, "outer");
				cpus_used |= affinity();
				const pmc::scope inner(profile, "inner");
				loop(10000);
			}
			n_restored += affinity() == before;
			/* Reports may be made while other threads count. */
			profile.merged("inner");
			for (n_done++; n_done < THREADS;)
				usleep(1000);
		});
	}
	for (auto &thread : threads)
		thread.join();
	*restored = n_restored == THREADS;
	return cpus_used;
}

static void check_threads()
{
	pmc::profile profile("instructions,topdown2?", PMC_OPEN_KERNEL);
	bool restored, each_counted = true;
	uint64_t sum = 0;

	check(__builtin_popcountll(run_threads(profile, &restored)) == THREADS && restored,
	      "four threads are pinned to four CPUs, and restored");
	check(profile.names() == std::vector<std::string>{ "outer", "inner" },
	      "names come in the order of first use");
	for (const auto &sums : profile.by_thread("inner")) {
		each_counted &=
			sums.clean() + sums.spoiled() == 20 && sums.event(0).min / 1000 == 100;
		sum += sums.event(0).sum;
	}
	const pmc::totals inner = profile.merged("inner");
	check(each_counted && inner.clean() + inner.spoiled() == 80 && inner.event(0).sum == sum,
	      "each thread has its own totals, and they merge");
	check(profile.merged("outer").event(0).min > inner.event(0).min + 200,
	      "kernel mode can be counted too");
	if (getenv("PMC_LAB_MACHINE")) {
		const pmc_breakdown slots = inner.topdown();

		check(std::fabs(slots.retiring - 10. / 11) < 0.01 && slots.error < 0.02,
		      "the merged breakdown is the lab's, and the resets keep it tight");
	}
	check(bool(pmc::session("branches", pmc::on_cpu(3))), "a thread's exit frees its CPU");
}

static void check_choice_of_cpu()
{
	pmc::options by_thread;
	by_thread.scope = PMC_SCOPE_THREAD;
	const uint64_t before = affinity();
	{
		const pmc::session in_the_way("branches", pmc::on_cpu(sched_getcpu()));
		pmc::profile profile("branch-misses");
		const pmc::scope scope(profile, "name");

		check(affinity() != before && sched_getcpu() != in_the_way.info().cpu,
		      "a profile passes over a busy CPU");
	}
	{
		pmc::profile profile("instructions", pmc::on_cpu(1));
		const pmc::scope scope(profile, "name");

		check(affinity() == 1 << 1, "it takes a CPU that is named");
	}
	pmc::profile profile("instructions", by_thread);
	{
		const pmc::scope scope(profile, "affinity");

		check(affinity() == before, "with thread scope it does not pin");
	}
	count(profile, "name", 1000);
	check(profile.merged("name").event(0).min / 1000 == 10, "and it counts");
}

static void check_failures()
{
	pmc::profile bad("0xzz:1"), good("instructions", pmc::on_cpu(2));

	count(bad, "name", 1);
	check(bad.merged("name").unmeasured() == 20 &&
		      printed(bad.merged("name")).find("0xzz") != std::string::npos,
	      "a thread without a session runs on, and the report says why");
	count(good, "name", 1);
	check(system("pmcctl release --cpu 2 >/dev/null") == 0 && good.merged("name").stale(),
	      "a report verifies the session of the thread that asks for it");
}

static void check_recovery()
{
	pmc::session in_the_way("branches", pmc::on_cpu(2));
	pmc::profile profile("branch-misses", pmc::on_cpu(2));

	count(profile, "name", 1);
	in_the_way.close();
	for (int i = 0; i < 6000 && profile.merged("name").clean() == 0; i++) {
		usleep(10000);
		count(profile, "name", 1);
	}
	const pmc::totals sums = profile.merged("name");
	check(sums.unmeasured() >= 20 && sums.clean() > 0,
	      "a thread that had no session tries again");
}

static void check_thread_outlives_profile()
{
	std::unique_ptr<pmc::profile> profile(new pmc::profile("instructions", pmc::on_cpu(2)));
	std::promise<void> counted, replaced;
	std::thread thread([&] {
		count(*profile, "first", 1);
		counted.set_value();
		replaced.get_future().wait();
		count(*profile, "second", 1);
	});

	counted.get_future().wait();
	profile->~profile();
	new (profile.get()) pmc::profile("branches", pmc::on_cpu(2));
	replaced.set_value();
	thread.join();
	check(profile->names().size() == 1 &&
		      profile->merged("second").event(0).name == std::string("branches"),
	      "a thread may outlive a profile, and use another at the same address");
}

void check_profiles()
{
	check_threads();
	check_choice_of_cpu();
	check_failures();
	check_recovery();
	check_thread_outlives_profile();
}
