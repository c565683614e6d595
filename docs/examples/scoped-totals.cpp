// Nested scopes in four threads. Add PMC_OPEN_KERNEL after the list to count kernel mode too.
#include <array>
#include <pmcclient.hpp>

static pmc::profile profile("instructions,cycles,topdown2?,ref-cycles?,branch-misses?,"
			    "l2-misses?,l2-hits?,l3-misses?");

static void work()
{
	for (int batch = 0; batch < 50; batch++) {
		const pmc::scope outer(profile, "batch"); // pins the thread until it ends
		std::vector<unsigned> keys(1000, 1);
		for (size_t i = 1; i < keys.size(); i++)
			keys[i] = keys[i - 1] * 69069 + 1;
		const pmc::scope inner(profile, "sort");
		std::sort(keys.begin(), keys.end());
	}
}

int main()
{
	pmc::enable(!getenv("NO_PROFILE"));
	std::array<std::thread, 4> threads;
	for (auto &thread : threads)
		thread = std::thread(work);
	for (auto &thread : threads)
		thread.join();
	profile.print();
}
