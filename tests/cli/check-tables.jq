# The report of check-tables. It works each encoding out from the table, apart from pmcctl's code.

def first_of: (. // "0") | ascii_downcase | split(",")[0] | gsub(" "; "");
def number: first_of | if startswith("0x")
	then reduce (.[2:] | explode[]) as $digit (0; . * 16 + $digit - (if $digit > 57 then 87 else 48 end))
	else tonumber end;
# config1 has more bits than a jq number, so it is compared as text.
def digits: first_of | sub("^(0x)?0*"; "");
def at($bit): . * pow(2; $bit);
def split_at($low_bit; $high_bit): (. % 256 | at($low_bit)) + (. / 256 | floor | at($high_bit));
def folded: ascii_downcase | gsub("[.:]"; "_");

def expected: {
	config: ((.EventCode | number | split_at(0; 32)) + (.UMask | number | split_at(8; 40))
		+ (.EdgeDetect | number | at(18)) + (.AnyThread | number | at(21))
		+ (.Invert | number | at(23)) + (.CounterMask | number | at(24))
		+ (.Equal | number | at(36)) + (.UMaskExt | number | at(40))),
	config1: (.MSRValue | digits),
	alone: (.TakenAlone == "1"),
	counters: ((if $gp > 4 then .CounterHTOff else null end) // .Counter
		| if . then split(",") | map(number | select(. < $gp)) else null end),
};
def actual($expected): {
	config: (.config | number), config1: (.config1 | digits), alone,
	counters: (if $expected.counters then .counters else null end),
};
def essence: [.config, .config1, .alone, .counters];

[range($table[0] | length) as $i | $encoded[0][$i] + {expected: ($table[0][$i] | expected)}] as $events
| [$events[] | select(.source // "" | endswith(", corrected"))] as $mended
| [($events - $mended)[] | select(.config == null or actual(.expected) != .expected)] as $wrong
| [$events[] | select(.countable)] as $countable
| [range($countable | length) as $i
   | $countable[$i] | select(essence != ($again[0][$i] | essence))] as $unstable
| ([$libpfm[0].events[] | select(.source | startswith("libpfm4")) | {key: (.event | folded), value: .}]
   | from_entries) as $known
| [$events[] | .other = $known[.event // "" | folded] | select(.other)] as $shared
| [$shared[] | select([.config, .config1] != [.other.config, .other.config1])] as $different
| [$shared[] | select(.other.source != "libpfm4")] as $corrected
| "\($title): \($events | length) programmable events, \(($events | length) - ($wrong + $mended | length)) as the table says, \($countable | length) countable; libpfm4 knows \($shared | length), is corrected on \($corrected | length) and differs on \($different | length)",
  ($wrong[] | "  WRONG \(.event): \(.raw) on \(.counters), but the table says \(.expected)"),
  ($mended[] | "  corrected \(.event): \(.raw)"),
  ($unstable[] | "  WRONG \(.event): \(.raw) does not read back"),
  ($events[] | select(.countable == false) | "  cannot count \(.event): \(.reason)"),
  ($different[] | "  libpfm4 \(.event): table \(.config) \(.config1), libpfm4 \(.other.config) \(.other.config1)")
