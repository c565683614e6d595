/*
 * libpmcclient for C++11 and later. pmcclient.h has the event lists, options and errors.
 *
 *	pmc::session session("instructions,cycles");
 *	uint64_t instructions = session.measure(work)[0];
 *
 *	pmc::profile profile("instructions,topdown");
 *	void parse() { pmc::scope scope(profile, "parse"); ... }    // in any thread
 *	profile.print();
 *
 * Failures throw pmc::error, and so does asking for a count that cannot be trusted.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef PMCCLIENT_HPP
#define PMCCLIENT_HPP

#include <algorithm>
#include <chrono>
#include <map>
#include <vector>

#include "pmcclient/session.hpp"
#include "pmcclient/totals.hpp"

/* So that a program and its shared libraries have one switch. */
#pragma GCC visibility push(default)

namespace pmc
{

namespace detail
{

/* As wide as a pointer, so that a scope needs one register for both. */
inline std::atomic<uintptr_t> &the_switch()
{
	static std::atomic<uintptr_t> on{ 1 };
	return on;
}

inline namespace v2
{

/* One thread's part of a profile. Only that thread adds sections, so it reads them unlocked. */
struct worker {
	typedef std::chrono::steady_clock clock;

	std::atomic<const profile *> of{ nullptr };
	std::atomic<int> cpu{ -1 };
	std::mutex lock;
	session counting;
	std::string failure; /* why there is no session */
	clock::duration pause = std::chrono::milliseconds(10);
	clock::time_point next_open;
	std::list<std::pair<std::string, totals>> sections;

	totals &section(const char *name)
	{
		for (auto &entry : sections)
			if (entry.first == name)
				return entry.second;
		const std::lock_guard<std::mutex> held(lock);
		sections.emplace_back(name, totals());
		return sections.back().second;
	}

	void retire()
	{
		const std::lock_guard<std::mutex> held(lock);

		counting = session();
		of = nullptr;
		cpu = -1;
	}
};

typedef std::vector<std::shared_ptr<worker>> workers;

/* Behind a plain pointer, so that scopes still work in destructors that run after the reaper's. */
inline workers &workers_of_thread()
{
	static thread_local workers *all;
	struct reaper {
		~reaper()
		{
			for (const auto &each : *all)
				each->retire();
			delete all;
			all = nullptr;
		}
	};

	if (!all) {
		all = new workers;
		static thread_local const reaper at_thread_exit;
	}
	return *all;
}

} // namespace v2
} // namespace detail

/* The switch for all scopes, on at first. A scope that has begun runs to its end. */
inline void enable(bool on = true)
{
	detail::the_switch().store(on, std::memory_order_relaxed);
}

inline bool enabled()
{
	return detail::the_switch().load(std::memory_order_relaxed) != 0;
}

inline namespace v2
{

/*
 * Named totals for each thread. A thread's first scope opens its session, on the CPU that fewest
 * of the others use, and its exit closes it. With PMC_SCOPE_THREAD in the options, threads are not
 * pinned. A thread that cannot open a session runs on, and its scopes are unmeasured()
 * until a later try succeeds.
 */
class profile
{
public:
	explicit profile(std::string events, const options &how = options())
	    : events_(std::move(events)), how_(how)
	{
	}

	profile(const profile &) = delete;
	profile &operator=(const profile &) = delete;

	~profile()
	{
		for (const auto &each : workers_)
			each->retire();
	}

	/* These four may be called from any thread, at any time. */

	std::vector<std::string> names() const
	{
		std::vector<std::string> names;

		each_section([&](const std::string &name, const totals &) {
			if (std::find(names.begin(), names.end(), name) == names.end())
				names.push_back(name);
		});
		return names;
	}

	std::vector<totals> by_thread(const std::string &name) const
	{
		std::vector<totals> found;

		verify_this_thread();
		each_section([&](const std::string &other, const totals &sums) {
			if (other == name)
				found.push_back(sums);
		});
		return found;
	}

	totals merged(const std::string &name) const
	{
		totals all;

		for (const auto &sums : by_thread(name))
			all += sums;
		return all;
	}

	void print(FILE *stream = stdout) const
	{
		for (const auto &name : names())
			merged(name).print(name.c_str(), stream);
	}

private:
	friend class scope;
	const std::string events_;
	const options how_;
	mutable std::mutex lock_;
	detail::workers workers_;

	template <class Visitor>
	void each_section(Visitor visit) const
	{
		const std::lock_guard<std::mutex> held(lock_);

		for (const auto &each : workers_) {
			const std::lock_guard<std::mutex> also_held(each->lock);

			for (const auto &entry : each->sections)
				visit(entry.first, entry.second);
		}
	}

	detail::worker *find_worker() const
	{
		for (const auto &each : detail::workers_of_thread())
			if (each->of == this)
				return each.get();
		return nullptr;
	}

	/* A thread that has exited was checked as its session closed. */
	void verify_this_thread() const
	{
		detail::worker *worker = find_worker();

		if (worker && worker->counting)
			pmc_verify(worker->counting.get());
	}

	/* The CPUs that this thread may use: the least used first, and of those its own. */
	std::vector<unsigned> rank_cpus() const
	{
		std::map<int, int> cost = { { sched_getcpu(), -1 } };
		std::vector<unsigned> ranked;
		detail::cpus allowed;

		allowed.load();
		for (unsigned cpu = 0; cpu < detail::cpus::limit; cpu++)
			if (allowed.has(cpu))
				ranked.push_back(cpu);
		for (const auto &each : workers_)
			cost[each->cpu] += 2;
		std::stable_sort(ranked.begin(), ranked.end(), [&](unsigned a, unsigned b) {
			return cost[static_cast<int>(a)] < cost[static_cast<int>(b)];
		});
		return ranked;
	}

	session open_session() const
	{
		const auto ranked = rank_cpus();

		if (how_.flags & PMC_OPEN_CPU)
			return session(events_, on_cpu(how_.cpu, how_));
		if (how_.scope == PMC_SCOPE_THREAD || ranked.empty())
			return session(events_, how_);
		for (auto cpu = ranked.begin();; ++cpu) {
			try {
				return session(events_, on_cpu(*cpu, how_));
			} catch (const error &failure) {
				if (failure.code != -EBUSY || *cpu == ranked.back())
					throw;
			}
		}
	}

	/* After a failure it pauses, for longer each time, and for longer than the try took. */
	bool try_to_open(detail::worker &worker) const
	{
		typedef detail::worker::clock clock;

		if (clock::now() < worker.next_open)
			return false;
		const std::lock_guard<std::mutex> held(lock_);
		const clock::time_point started = clock::now();

		try {
			worker.counting = open_session();
			worker.cpu = worker.counting.info().cpu;
		} catch (const error &failure) {
			worker.failure = failure.what();
		}
		if (worker.counting)
			return true;
		worker.next_open =
			clock::now() + std::max(worker.pause, 4 * (clock::now() - started));
		worker.pause = std::min<clock::duration>(2 * worker.pause, std::chrono::seconds(1));
		return false;
	}

	detail::worker &add_worker()
	{
		const std::lock_guard<std::mutex> held(lock_);
		auto worker = std::make_shared<detail::worker>();
		auto &ours = detail::workers_of_thread();

		workers_.push_back(worker);
		worker->of = this;
		for (auto &each : ours)
			if (!each->of)
				return *(each = worker);
		ours.push_back(worker);
		return *worker;
	}
};

/*
 * Adds the region from its construction to its destruction, both in one thread, to totals. The
 * outermost scope of a session made with on_cpu() pins the thread and restores its affinity, and
 * for "topdown2" it resets PERF_METRICS. An outer scope also counts its inner ones' bookkeeping.
 */
class scope
{
public:
	__attribute__((always_inline)) scope(session &counting, totals &into)
	    : frame_(detail::the_switch().load(std::memory_order_relaxed))
	{
		if (__builtin_expect(is_on(frame_), 0))
			frame_ = begin(counting, into);
	}

	__attribute__((always_inline)) scope(profile &in, const char *name)
	    : frame_(detail::the_switch().load(std::memory_order_relaxed))
	{
		if (__builtin_expect(is_on(frame_), 0))
			frame_ = begin(in, name);
	}

	scope(const scope &) = delete;
	scope &operator=(const scope &) = delete;

	__attribute__((always_inline)) ~scope()
	{
		if (__builtin_expect(frame_ != 0, 0))
			end(*reinterpret_cast<detail::frame *>(frame_));
	}

private:
	/* 0 if it counts nothing. Mutable, or gcc keeps a const scope in memory. */
	mutable uintptr_t frame_;

	/* Not a test for 0, after which a compiler spends an instruction on loading that 0. */
	__attribute__((always_inline)) static bool is_on(uintptr_t the_switch)
	{
		return the_switch & 1;
	}

	__attribute__((noinline)) static uintptr_t begin(session &counting, totals &into)
	{
		detail::frame &frame = counting.state().enter();

		frame.into = &into;
		pmc_begin(frame.handle, &frame.raw);
		return reinterpret_cast<uintptr_t>(&frame);
	}

	__attribute__((noinline)) static uintptr_t begin(profile &in, const char *name)
	{
		detail::worker *found = in.find_worker();
		detail::worker &worker = found ? *found : in.add_worker();

		if (worker.counting || in.try_to_open(worker))
			return begin(worker.counting, worker.section(name));
		worker.section(name).miss(worker.failure.c_str());
		return 0;
	}

	/* Hidden, so that no lazy binding lands inside a shared library's first scope. */
	__attribute__((noinline, visibility("hidden"))) static void
	end(detail::frame &frame) noexcept
	{
		pmc_end(frame.handle, &frame.raw);
		if (frame.into->record(frame.handle, frame.raw) < 0)
			frame.into->miss(pmc_error());
		frame.of->leave(frame);
	}
};

} // namespace v2
} // namespace pmc

#pragma GCC visibility pop

#endif
