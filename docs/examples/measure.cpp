// One function's cost in this thread, on any architecture. Events that a CPU lacks are absent.
#include <iostream>
#include <pmcclient.hpp>

static void work()
{
	volatile int sum = 0;

	for (int i = 0; i < 1000; i++)
		sum = sum + i;
}

int main()
try {
	pmc::options options;
	options.scope = PMC_SCOPE_THREAD;
	pmc::session session("cycles,instructions?,branches?,branch-misses?,l1d-misses?", options);

	const pmc::region cost = session.measure(work);
	if (!cost.clean())
		throw std::runtime_error("spoiled: " + cost.verdict());
	for (unsigned i = 0; i < session.info().n_events; i++)
		std::cout << session.event(i).name << ": "
			  << (cost.has(i) ? std::to_string(cost[i]) : "absent") << '\n';
} catch (const std::exception &failure) {
	std::cerr << "measure: " << failure.what() << '\n';
	return 1;
}
