# shellcheck shell=bash
# What the emulated test rigs (lab and ../cross/boot) and their build scripts have in common.

rig_library=$(readlink -f "${BASH_SOURCE[0]}")
rig_name=${0##*/}
# shellcheck disable=SC2034 # for the scripts that source this file
rig_caches=${XDG_CACHE_HOME:-$HOME/.cache}/pmcd
checking=''

fail() {
	echo "$rig_name: $*" >&2
	exit 125
}

# Nothing is broken, but the rig cannot exist here. Only --check and build scripts tell that apart.
unavailable() {
	echo "$rig_name: cannot be built here: $*" >&2
	[[ $checking ]] && exit 77
	exit 125
}

require_timeout() {
	[[ $1 =~ ^[1-9][0-9]{0,5}$ ]] || fail "--timeout takes 1 to 999999 seconds, not '$1'"
}

require_packages() {
	local system messages status=0
	# shellcheck source=/dev/null
	system=$(. /etc/os-release 2>/dev/null && echo "$ID ${VERSION_ID-}") || system=unknown
	[[ $system == "debian 12" ]] ||
		unavailable "it is made from Debian 12's packages and this system is $system;" \
			"use a debian:12 container"
	messages=$("${rig_library%/*}/../../tools/install-packages" "$@" 2>&1) || status=$?
	((status != 3)) || unavailable "${messages#install-packages: }"
	((status == 0)) || fail "$messages"
}

# ensure_built CACHE SCRIPT SOURCE...: runs SCRIPT in CACHE, unless these very files built it.
ensure_built() {
	local cache=$1 script=$2 sources status=0
	sources=$(cat "$rig_library" "${@:2}" | sha256sum)
	{ mkdir -p "$cache" && exec 9>"$cache/lock" && flock 9; } ||
		fail "cannot write to $cache; set XDG_CACHE_HOME to a writable folder"
	if [[ $(cat "$cache/built" 2>/dev/null) != "$sources" ]]; then
		echo "$rig_name: building, which can take minutes (log: $cache/build.log)" >&2
		rm -f "$cache/built"
		(cd "$cache" && nice "$script") </dev/null >"$cache/build.log" 2>&1 || status=$?
		((status != 77)) || unavailable "$(sed -n '$s/.*cannot be built here: //p' "$cache/build.log")"
		((status == 0)) || fail "the build failed:"$'\n'"$(tail -n 20 "$cache/build.log")"
		echo "$sources" >"$cache/built"
	fi
	exec 9>&-
}

# make_once PRODUCT FUNCTION...: calls the first function, unless this text of them all made PRODUCT.
make_once() {
	local product=$1 recipe
	recipe=$(declare -f "${@:2}")
	[[ -e $product && $(cat "$product.recipe" 2>/dev/null) == "$recipe" ]] && return
	rm -rf "$product" "$product.recipe" scratch
	mkdir scratch
	"$2"
	rm -rf scratch
	echo "$recipe" >"$product.recipe"
}

# fetch_index ARCH: lists the binary and source packages of the system's repositories in scratch/,
# and sets apt_options to use that list. It needs no root and leaves the system's own list alone.
fetch_index() {
	local index=$PWD/scratch/apt list='' parts='' file
	eval "$(apt-config shell list Dir::Etc::SourceList/f parts Dir::Etc::SourceParts/d)"
	mkdir -p "$index"/{parts,lists/partial}
	for file in "$list" "$parts"/*.list; do
		[[ ! -f $file ]] || sed -nE 's/^\s*deb(\s.*)/deb\1\ndeb-src\1/p' "$file"
		echo
	done >"$index/sources.list"
	for file in "$parts"/*.sources; do
		[[ ! -f $file ]] || sed 's/^Types:.*/Types: deb deb-src/I' "$file" >"$index/parts/${file##*/}"
	done
	apt_options=(-q "-oAPT::Architecture=$1" "-oAPT::Architectures=$1" "-oDir::Cache=$index"
		"-oDir::Etc::SourceList=$index/sources.list" "-oDir::Etc::SourceParts=$index/parts"
		"-oDir::State::Lists=$index/lists" -oDir::State::status=/dev/null)
	index_is_whole=1
	apt-get "${apt_options[@]}" update --error-on=any || index_is_whole=''
}

# A package missing from a list that failed to download says nothing about this kind of machine.
not_in_index() {
	[[ $index_is_whole ]] || fail "apt could not fetch its package lists; check the network"
	unavailable "apt's repositories have no $1; enable bookworm and bookworm-security"
}

# fetch_kernel FLAVOUR: unpacks the newest Linux 6.12 package of that flavour into scratch/kernel.
fetch_kernel() {
	local package
	package=$(apt-cache "${apt_options[@]}" pkgnames linux-image-6.12. |
		sed -nE "/^linux-image-[0-9.]+\+deb12-$1-unsigned$/p" | sort -V | tail -n 1)
	[[ $package ]] || not_in_index "Linux 6.12 package for $1"
	(cd scratch && apt-get "${apt_options[@]}" download "$package")
	dpkg-deb -x scratch/linux-image-*.deb scratch/kernel
}

# Sets job to a temporary folder. On exit it is removed, and a guest that still runs is stopped.
start_job() {
	job=$(mktemp -d) || fail "cannot create a temporary folder; check TMPDIR"
	trap 'jobs -pr | xargs -r kill 2>/dev/null; wait; rm -rf "$job"' EXIT
	# A failing step of the rig must not pass for the command's own exit status.
	trap 'fail "could not prepare or run the guest; see the message above"' ERR
}

# guest_failed STATUS SECONDS: explains a guest that gave no result, from the status of timeout(1).
guest_failed() {
	(($1 != 124)) || fail "the command did not finish within $2 s; --timeout allows more"
	# Lines with " ? " are the guesses in a kernel's backtrace.
	fail "the machine stopped before the command finished:"$'\n'"$(
		cat "$job/console" "$job/qemu.log" 2>/dev/null | tr -d '\r\0' | grep -av ' ? ' | tail -n 40
	)"
}
