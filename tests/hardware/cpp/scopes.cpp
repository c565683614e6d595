#include "checks.hpp"

static void count(pmc::session &session, pmc::totals &into, long passes)
{
	for (int i = 0; i < 20; i++) {
		const pmc::scope scope(session, into);
		loop(passes);
	}
}

static void check_nesting()
{
	const uint64_t before = affinity();
	pmc::session session("instructions", pmc::on_cpu(2));
	pmc::totals outer, inner, longer;
	bool pinned = true;

	for (int i = 0; i < 20; i++) {
		const pmc::scope scope(session, outer);
		count(session, inner, 100);
		pinned &= affinity() == 1 << 2;
	}
	check(pinned && affinity() == before, "only the outermost scope restores the affinity");
	check(outer.clean() + outer.spoiled() == 20 && inner.clean() + inner.spoiled() == 400 &&
		      outer.event(0).min > 20 * inner.event(0).min,
	      "an outer scope holds its inner ones");
	count(session, longer, 1100);
	check(longer.event(0).min - inner.event(0).min == 10000, "1,000 more passes count 10,000");
	check(inner.event(0).min < 1000 + 60, "little of a scope's own work is inside it");

	pmc::totals both = inner;
	both += longer;
	check(both.event(0).sum == inner.event(0).sum + longer.event(0).sum &&
		      both.clean() == inner.clean() + longer.clean() &&
		      THROWS(EINVAL, both += both),
	      "totals copy and merge");

	std::unique_ptr<pmc::scope> older(new pmc::scope(session, outer));
	{
		const pmc::scope newer(session, inner);
		older.reset();
		pinned = affinity() == 1 << 2;
		check(THROWS(EBUSY, session.close()), "a session does not close under a scope");
	}
	check(pinned && affinity() == before, "scopes may end in any order");
}

static void check_switch()
{
	const uint64_t before = affinity();
	pmc::session session("instructions", pmc::on_cpu(2));
	pmc::totals begun, skipped;
	{
		const pmc::scope on(session, begun);
		pmc::enable(false);
	}
	{
		const pmc::scope off(session, skipped);
		check(!pmc::enabled() && affinity() == before, "a switched-off scope does not pin");
		pmc::enable();
	}
	check(begun.clean() + begun.spoiled() == 1 && skipped.clean() + skipped.spoiled() == 0,
	      "the switch matters only as a scope begins");
}

static void check_nothing_is_dropped()
{
	pmc::session session("instructions", pmc::on_cpu(2)), other("branches", pmc::on_cpu(3));
	pmc::totals sums, others;
	{
		const pmc::scope scope(session, sums);
		be_switched_out();
	}
	check(sums.spoiled() == 1 &&
		      sums.info().by_cause[__builtin_ctz(PMC_SPOILED_SWITCHED)] == 1 &&
		      THROWS(ENODATA, sums.event(0)),
	      "a spoiled scope is counted by cause, and gives no sum");

	count(other, sums, 1);
	count(other, others, 1);
	check(sums.unmeasured() == 20 &&
		      printed(sums).find("20 not measured: the totals are for another") !=
			      std::string::npos,
	      "scopes with another event list are reported as unmeasured");
	check(THROWS(EINVAL, others += sums) && others.unmeasured() == 0,
	      "totals with another event list do not merge");
}

static void check_staleness()
{
	pmc::totals verified, fed, copy;
	{
		pmc::session session("instructions", pmc::on_cpu(2));

		count(session, verified, 1);
		session.verify();
		count(session, fed, 1);
		copy += fed;
		check(!fed.stale() && system("pmcctl release --cpu 2 >/dev/null") == 0,
		      "a lease is taken from under a session");
	}
	check(fed.stale() && copy.stale() && THROWS(ESTALE, copy.event(0)) &&
		      printed(copy).find("STALE") != std::string::npos,
	      "when its destructor finds that out, its totals and their copies turn stale");
	check(!verified.stale() && verified.event(0).sum > 0, "what it had verified stays good");
}

void check_scopes()
{
	check_nesting();
	check_switch();
	check_nothing_is_dropped();
	check_staleness();
}
