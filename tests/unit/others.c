/* What each kind of evidence about a leased CPU proves, and what it leaves unchecked. */
#include "count/others.h"

#include <math.h>
#include <pmcclient.h>

#include "count/evidence.h"
#include "unit.h"

#define MS UINT64_C(1000000)
#define RUN (100 * MS)
#define RECORDS(...) .has_records = true, .records = { __VA_ARGS__ }
#define CLOCKS(any, here) .has_clocks = true, .any_cpu_ns = (any), .this_cpu_ns = (here)

TEST(evidence_gives_its_judgement)
{
	/* clang-format off */
	static const struct {
		const char *title;
		struct others_evidence evidence;
		struct others_judgement expected;
	} rows[] = {
		{ "alone", { RECORDS(RUN), CLOCKS(RUN, RUN) }, { 0 } },
		{ "the least turn of another task", { RECORDS(RUN, 0, 1), CLOCKS(RUN, RUN) },
		  { PMC_SPOILED_SWITCHED, 0, 1e-9 } },
		{ "kernel threads, in user mode", { RECORDS(RUN, RUN), CLOCKS(RUN, RUN) }, { 0 } },
		{ "and in kernel mode", { RECORDS(RUN, MS), CLOCKS(RUN, RUN), .kernel_mode = true },
		  { PMC_SPOILED_SWITCHED, 0, 1e-3 } },
		{ "no more than interrupts",
		  { RECORDS(RUN, MS / 10), CLOCKS(RUN, RUN), .kernel_mode = true }, { 0, 0, 1e-4 } },
		{ "the least turn elsewhere", { RECORDS(RUN), CLOCKS(RUN, RUN - 1) },
		  { PMC_SPOILED_MOVED } },
		{ "the clocks outrank CPU time", { RECORDS(RUN / 2), CLOCKS(RUN / 2, RUN / 2) }, { 0 } },
		{ "a set-id program stays", { RECORDS(RUN, 0, 0, WIRE_WATCH_SET_ID), CLOCKS(1, 1) },
		  { 0 } },
		{ "or leaves", { RECORDS(RUN / 2, 0, 0, WIRE_WATCH_SET_ID), CLOCKS(1, 1) },
		  { PMC_SPOILED_MOVED } },
		{ "no clocks", { RECORDS(RUN / 2) }, { PMC_SPOILED_MOVED } },
		{ "lost records", { RECORDS(MS, 0, 0, WIRE_WATCH_INCOMPLETE), CLOCKS(RUN, RUN) },
		  { 0, CLAIM_NOTHING_ELSE, NAN } },
		{ "lost after another task ran",
		  { RECORDS(MS, 0, 1, WIRE_WATCH_INCOMPLETE), CLOCKS(RUN, RUN) },
		  { PMC_SPOILED_SWITCHED, 0, NAN } },
		{ "lost, and the clocks stopped",
		  { RECORDS(MS, 0, 0, WIRE_WATCH_INCOMPLETE), CLOCKS(MS, MS) },
		  { 0, CLAIM_NOTHING_ELSE | CLAIM_COVERAGE, NAN } },
		{ "an older daemon", { 0 }, { 0, CLAIM_NOTHING_ELSE | CLAIM_COVERAGE, NAN } },
	};
	/* clang-format on */

	FOR_EACH_ROW(row, rows) {
		struct others_evidence evidence = row->evidence;
		struct others_judgement found;

		evidence.cpu_ns = RUN;
		found = others_judge(&evidence);
		require(found.verdict == row->expected.verdict &&
				found.unchecked == row->expected.unchecked &&
				(isnan(row->expected.seconds)
					 ? isnan(found.seconds)
					 : fabs(found.seconds - row->expected.seconds) < 1e-12),
			"%s: verdict %#x, unchecked %#x, %g s", row->title, found.verdict,
			found.unchecked, found.seconds);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(evidence_gives_its_judgement) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
