# shellcheck shell=bash
# Checks for the tests that are shell scripts. Each prints one line of TAP.
n_tests=0 n_failed=0

# result TITLE STATUS [DETAILS]: the details are shown if the status is not 0.
result() {
	n_tests=$((n_tests + 1))
	if (($2 == 0)); then
		echo "ok $n_tests - $1"
		return
	fi
	n_failed=$((n_failed + 1))
	echo "not ok $n_tests - $1"
	local details=${3-}
	[[ ! $details ]] || echo "# ${details//$'\n'/$'\n'# }"
}

# same TITLE EXPECTED ACTUAL
same() {
	local status=0
	[[ $2 == "$3" ]] || status=1
	result "$1" $status "expected: $2"$'\n'"actual: $3"
}

# matches TITLE REGEX ACTUAL
matches() {
	local status=0
	[[ $3 =~ $2 ]] || status=1
	result "$1" $status "expected to match: $2"$'\n'"actual: $3"
}

# passes TITLE COMMAND...
passes() {
	local output
	output=$("${@:2}" 2>&1)
	result "$1" $? "$output"
}

# exits TITLE STATUS TEXT COMMAND...: the command ends with STATUS, and its output holds TEXT.
exits() {
	local output status
	output=$("${@:4}" 2>&1)
	status=$?
	[[ $output != *"$3"* ]] || output=$3
	same "$1" "$2 $3" "$status $output"
}

# skip TITLE REASON
skip() {
	result "$1 # SKIP $2" 0
}

# relay COMMAND...: takes over the checks of a program that prints TAP. It must make some, and exit 0.
relay() {
	local output status line before=$n_tests failed_before=$n_failed
	output=$("$@" 2>&1)
	status=$?
	while IFS= read -r line; do
		if [[ $line =~ ^(not )?ok( [0-9]+)?( -)?\ ?(.*) ]]; then
			result "${BASH_REMATCH[4]}" ${#BASH_REMATCH[1]}
		elif [[ $line && ! $line =~ ^1\.\.[0-9]+$ ]]; then
			echo "# ${line#\# }"
		fi
	done <<<"$output"
	((n_tests > before && (status == 0 || n_failed > failed_before))) ||
		result "$* makes its checks and ends" 1 "exit status $status"
}

# eventually COMMAND...: retries for a minute.
eventually() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < deadline)) || return 1
		sleep 0.1
	done
}

finish() {
	echo "1..$n_tests"
	exit $((n_failed > 0))
}
