/*
 * Sums of regions. Include <pmcclient.hpp>.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef PMCCLIENT_TOTALS_HPP
#define PMCCLIENT_TOTALS_HPP

#include <cstdio>
#include <mutex>
#include <set>

#include "session.hpp"

#pragma GCC visibility push(default)

namespace pmc
{

/*
 * Every scope ends up as one of clean(), spoiled() and unmeasured(). Threads may share totals, but
 * then wait for each other.
 */
class totals
{
public:
	totals() : sums_(nullptr, pmc_totals_free)
	{
		pmc_totals *sums;

		detail::check(pmc_totals_new(&sums));
		sums_.reset(sums);
	}

	totals(const totals &other) : totals()
	{
		*this += other;
	}

	totals &operator=(totals other)
	{
		const guard held(lock_);

		std::swap(sums_, other.sums_);
		std::swap(doubts_, other.doubts_);
		return *this;
	}

	/* Both throw -EINVAL, and change nothing, if the event lists differ. */
	void add(const session &from, const region &finished)
	{
		detail::check(record(from.state(), finished.raw()));
	}

	totals &operator+=(const totals &other)
	{
		if (&other == this)
			throw error(-EINVAL, "totals cannot be added to themselves; add a copy",
				    PMC_CAUSE_BAD_ARGUMENT);
		std::lock(lock_, other.lock_);
		const guard ours(lock_, std::adopt_lock), theirs(other.lock_, std::adopt_lock);

		detail::check(pmc_totals_merge(sums_.get(), other.sums_.get()));
		doubts_.unmeasured += other.doubts_.unmeasured;
		doubts_.stale |= other.doubts_.stale;
		if (doubts_.reason.empty())
			doubts_.reason = other.doubts_.reason;
		for (const auto &batch : other.doubts_.batches)
			watch(batch);
		return *this;
	}

	pmc_totals_info info() const
	{
		const guard held(lock_);
		auto info = detail::sized<pmc_totals_info>();

		detail::check(pmc_totals_describe(sums_.get(), &info));
		return info;
	}

	uint64_t clean() const
	{
		return info().clean;
	}
	uint64_t spoiled() const
	{
		return info().spoiled;
	}

	/* Scopes that had no counters, or another event list. print() gives the first reason. */
	uint64_t unmeasured() const
	{
		const guard held(lock_);
		return doubts_.unmeasured;
	}

	/* A session that fed these totals failed a later check, so their sums may be wrong. */
	bool stale() const
	{
		const guard held(lock_);
		return doubts_.any_stale();
	}

	/* Both cover the clean regions. They throw -ESTALE if stale(), -ENODATA if there are none.
	 */
	pmc_event_total event(unsigned item) const
	{
		auto total = detail::sized<pmc_event_total>();

		require_counts();
		const guard held(lock_);
		detail::check(pmc_totals_event(sums_.get(), item, &total));
		return total;
	}

	pmc_breakdown topdown() const
	{
		auto breakdown = detail::sized<pmc_breakdown>();

		require_counts();
		const guard held(lock_);
		detail::check(pmc_totals_topdown(sums_.get(), &breakdown));
		return breakdown;
	}

	void print(const char *title = nullptr, FILE *stream = stdout) const
	{
		const guard held(lock_);

		detail::check(pmc_totals_print(sums_.get(), title, stream));
		if (doubts_.unmeasured)
			fprintf(stream, "  %llu not measured: %s\n",
				static_cast<unsigned long long>(doubts_.unmeasured),
				doubts_.reason.c_str());
		if (doubts_.any_stale())
			fprintf(stream, "  STALE: %s\n", stale_text());
		if (fflush(stream) != 0)
			throw error(-EIO, "the report could not be written; check the stream",
				    PMC_CAUSE_OUTPUT);
	}

private:
	friend class scope;
	typedef std::lock_guard<std::mutex> guard;

	struct doubts {
		uint64_t unmeasured = 0;
		std::string reason;
		bool stale = false;
		std::set<detail::batch> batches;

		bool any_stale() const
		{
			for (const auto &batch : batches)
				if (*batch == detail::standing::stale)
					return true;
			return stale;
		}
	};

	mutable std::mutex lock_;
	std::unique_ptr<pmc_totals, void (*)(pmc_totals *)> sums_;
	doubts doubts_;

	static const char *stale_text()
	{
		return "the counters were lost or overwritten, so the sums may be wrong; see "
		       "`pmcctl doctor`, and measure again";
	}

	void require_counts() const
	{
		if (stale())
			throw error(-ESTALE, stale_text(), PMC_CAUSE_LEASE_ENDED);
		if (clean() == 0)
			throw error(-ENODATA, "no region was clean; print() says why",
				    PMC_CAUSE_NO_CLEAN_REGION);
	}

	/* Batches that have been checked are folded in, so that the set stays small. */
	void watch(const detail::batch &batch)
	{
		if (!doubts_.batches.insert(batch).second)
			return;
		for (auto at = doubts_.batches.begin(); at != doubts_.batches.end();) {
			detail::standing now = **at;

			doubts_.stale |= now == detail::standing::stale;
			at = now == detail::standing::unchecked ? std::next(at)
								: doubts_.batches.erase(at);
		}
	}

	int record(const detail::counters &from, const pmc_region &finished)
	{
		const guard held(lock_);
		int result = pmc_totals_add(sums_.get(), from.handle, &finished);

		if (result == 0 && !finished.spoiled)
			watch(from.unchecked);
		return result;
	}

	void miss(const char *reason)
	{
		const guard held(lock_);

		if (doubts_.unmeasured++ == 0)
			doubts_.reason = reason;
	}
};

} // namespace pmc

#pragma GCC visibility pop

#endif
