# shellcheck shell=bash
# Compares what scripts can rely on from two runs of the same pmcctl commands.

# record FILE PMCCTL... <COMMANDS: writes one fact a line: each command's exit status, its JSON's
# fields and their types, and the values of the fields that hold a fixed name. What spoiled a
# run depends on the machine's load, so it is left out.
record() {
	local words output status line
	while read -r -a words; do
		output=$("${@:2}" "${words[0]}" --json "${words[@]:1}" 2>&1 </dev/null)
		status=$?
		printf '{"command":"%s","status":%d,"reports":[null' "${words[*]}" $status
		while IFS= read -r line; do
			[[ $line != '{'* ]] || printf ',%s' "$line"
		done <<<"$output"
		echo ']}'
	done | jq -r '"\(.command): " + ("exit status \(.status)", (.reports[] | paths as $path |
		getpath($path) as $value | select($path[-2] | IN("spoiled_by", "retried_for") | not) |
		($path | map(if type == "number" then "[]" else "." + . end) | add) as $field | $field,
		($value | values | "\($field) is of type \(type)"),
		($value | values | select($path[-1] | IN("route", "method", "id")) | "\($field) is \(.)")))' |
		LC_ALL=C sort -u >"$1"
}

# lost_facts OLD NEW
lost_facts() {
	[[ -s $1 ]] || echo "nothing was recorded in $1"
	LC_ALL=C comm -23 "$1" "$2"
}

# keeps TITLE OLD NEW: NEW may add facts, but not lack any.
keeps() {
	same "$1" "" "$(lost_facts "$2" "$3")"
}
