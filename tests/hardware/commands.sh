# shellcheck shell=bash
# What the suites for pmcctl share.
# shellcheck source=tests/hardware/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

pmcctl_as_user() {
	as_user pmcctl "$@"
}

# gives TITLE FILTER EXPECTED ARGUMENT...: what jq makes of the JSON of an unprivileged pmcctl.
# The journal or systemd may really run on a leased CPU, so a run that says so gets two more tries.
gives() {
	local json actual try
	for try in 1 2 3; do
		json=$(as_user pmcctl "$4" --json "${@:5}" 2>&1)
		actual=$(jq -rc "$2" <<<"$json" 2>&1)
		[[ ${actual//$'\n'/ } != "$3" && $json == *'"switched"'* ]] || break
	done
	[[ ${actual//$'\n'/ } == "$3" ]]
	result "$1" $? "expected: $3"$'\n'"actual, at try $try: $actual"$'\n'"$json"
}

# fails TITLE STATUS TEXT ARGUMENT...
fails() {
	exits "$1" "$2" "$3" as_user pmcctl "${@:4}"
}

# provokes CAUSE COMMAND...: the JSON error or report names the cause, and has a remedy.
provokes() {
	local json
	json=$("${@:2}" 2>/dev/null)
	[[ $(jq -c '.error // . | [.cause, .remedy > ""]' <<<"$json") == "[\"$1\",true]" ]]
	result "$1 is named, with a remedy" $? "$json"
}

is_amd() {
	[[ $(</proc/cpuinfo) == *AuthenticAMD* ]]
}

is_leased() {
	[[ $(pmcctl status --json) == *'"cpu":'"$1"* ]]
}

is_free() {
	! is_leased "$1"
}

# controls CPU: the control registers that the watchdog and two events would use.
controls() {
	local registers=(0x186 0x187 0x38d) register
	! is_amd || registers=(0xc0010200 0xc0010202 0xc0010204)
	for register in "${registers[@]}"; do
		rdmsr -p "$1" "$register"
	done
}

# Whether the watchdog's counter moves. Some emulated CPUs are idle, so this one is kept busy.
watchdog_counts() {
	local counter=0x30a before
	! is_amd || counter=0xc0010201
	before=$(rdmsr -p "$1" $counter)
	[[ $(taskset -c "$1" rdmsr -p "$1" $counter) != "$before" ]]
}
