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
	[[ $system == "debian 1"[23] ]] ||
		unavailable "it is made from the packages of Debian 12 or 13 and this system is" \
			"$system; use a debian:13 container"
	messages=$("${rig_library%/*}/../../tools/install-packages" "$@" 2>&1) || status=$?
	((status != 3)) || unavailable "${messages#install-packages: }"
	((status == 0)) || fail "$messages"
}

lock_cache() {
	{ mkdir -p "$1" && exec 9>"$1/lock" && flock 9; } ||
		fail "cannot write to $1; set XDG_CACHE_HOME to a writable folder"
}

# run_build CACHE SCRIPT [ARGUMENT...]: a script's lines that start with "step: " are its progress.
run_build() {
	local log=$1/build.log status=0
	echo "$rig_name: building, which can take minutes (log: $log)" >&2
	(cd "$1" && nice "${@:2}") </dev/null 2>&1 | tee "$log" | sed -un "s/^step: /$rig_name: /p" >&2 ||
		status=$?
	((status != 77)) || unavailable "$(sed -n '$s/.*cannot be built here: //p' "$log")"
	((status == 0)) || fail "the build failed:"$'\n'"$(tail -n 20 "$log")"
}

# ensure_built CACHE SCRIPT SOURCE...: runs SCRIPT in CACHE, unless these very files built it.
ensure_built() {
	local sources
	sources=$(cat "$rig_library" "${@:2}" | sha256sum)
	lock_cache "$1"
	if [[ $(cat "$1/built" 2>/dev/null) != "$sources" ]]; then
		rm -f "$1/built"
		run_build "$1" "$2"
		echo "$sources" >"$1/built"
	fi
	exec 9>&-
}

# ensure_product PATH SCRIPT [ARGUMENT...]: unless PATH exists, runs SCRIPT in its folder to make
# "product" there. With a hash of the sources in PATH, checkouts of any age share one cache.
ensure_product() {
	local cache=${1%/*}
	[[ ! -e $1 ]] || return 0
	lock_cache "$cache"
	if [[ ! -e $1 ]]; then
		rm -rf "$cache/product"
		run_build "$cache" "${@:2}"
		mv "$cache/product" "$1"
	fi
	exec 9>&-
}

hash_of() {
	cat "$@" | sha256sum | cut -c -12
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

# mirror_of SUITE: where this system gets that suite of Debian, if it does.
mirror_of() {
	# shellcheck disable=SC2016 # apt's own variable
	apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $1" 'Component: main' |
		sed -n 1p
}

# fetch_index deb|deb-src ARCH SUITE...: lists those suites' packages in scratch/, from the system's
# mirrors, and sets apt_options to use that list. apt leaves out a suite that Debian's keys have not
# signed. This needs no root and leaves the system's own list alone.
fetch_index() {
	local index=$PWD/scratch/apt own main security suite mirror
	# shellcheck source=/dev/null
	own=$(. /etc/os-release && echo "$VERSION_CODENAME")
	main=$(mirror_of "$own") security=$(mirror_of "$own-security")
	[[ $main ]] || unavailable "apt's sources name no mirror of Debian; add one for $own"
	mkdir -p "$index"/{parts,lists/partial}
	for suite in "${@:3}"; do
		if [[ $suite == *-security ]]; then mirror=$security; else mirror=$main; fi
		[[ ! $mirror ]] ||
			echo "$1 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
	done >"$index/sources.list"
	apt_options=(-q "-oAPT::Architecture=$2" "-oAPT::Architectures=$2" "-oDir::Cache=$index"
		"-oDir::Etc::SourceList=$index/sources.list" "-oDir::Etc::SourceParts=$index/parts"
		"-oDir::State::Lists=$index/lists" -oDir::State::status=/dev/null
		-oAcquire::AllowInsecureRepositories=false -oAPT::Get::AllowUnauthenticated=false)
	index_is_whole=1
	apt-get "${apt_options[@]}" update --error-on=any || index_is_whole=''
}

# A package missing from a list that failed to download says nothing about this kind of machine.
not_in_index() {
	[[ $index_is_whole ]] ||
		fail "apt could not fetch or verify its lists; check the network and debian-archive-keyring"
	unavailable "Debian's archive has no $1"
}

# fetch_kernel FLAVOUR VERSION: unpacks Debian's latest build of a version such as 6.12, or of the
# "newest", into scratch/kernel.
fetch_kernel() {
	local series=${2//./\\.} names release packages file
	[[ $2 != newest ]] || series='[0-9]+\.[0-9]+'
	names=$(apt-cache "${apt_options[@]}" pkgnames linux-)
	release=$(sed -nE "s/^linux-image-($series\.[0-9]+(-[0-9]+|\+deb[0-9]+)-$1)$/\1/p" <<<"$names" |
		sort -V | tail -n 1)
	[[ $release ]] || not_in_index "Linux $2 for $1"
	echo "step: fetching Linux $release"
	# From 6.19 on, Debian splits a kernel into several packages.
	mapfile -t packages < <(grep -xF "$(printf 'linux-%s\n' {image,binary,base,modules}-"$release")" <<<"$names")
	(cd scratch && apt-get "${apt_options[@]}" download "${packages[@]}")
	for file in scratch/linux-*.deb; do
		dpkg-deb -x "$file" scratch/kernel
	done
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
		cat "$job"/*console "$job"/*.log 2>/dev/null | tr -d '\r\0' | grep -av ' ? ' | tail -n 40
	)"
}
