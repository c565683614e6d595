# shellcheck shell=bash
# What the command-line tests share: a scratch folder, and CPUID dumps of invented machines.
set -uo pipefail
# shellcheck source=tests/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

PMCCTL=$(realpath "${PMCCTL:?set PMCCTL to the pmcctl to test}")
tables=$(realpath "$(dirname "${BASH_SOURCE[0]}")/tables")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit 1
cp -r "$tables"/* .
unset PMC_EVENT_DIR

# Neither the catalogs nor the perf of whoever runs the tests may change their results.
mkdir programs && ln -s /bin/false programs/perf
export PMC_CATALOG_DIR=$scratch/catalogs PATH=$scratch/programs:$PATH

# gives TITLE FILTER EXPECTED ARGUMENT...: what jq makes of the command's JSON, on one line.
gives() {
	same "$1" "$3" "$("$PMCCTL" "${@:4}" --json 2>&1 | jq -rc "$2" 2>&1 | paste -sd ' ')"
}

# fails TITLE STATUS TEXT ARGUMENT...: the command ends with STATUS, and its message holds TEXT.
fails() {
	exits "$1" "$2" "$3" "$PMCCTL" "${@:4}"
}

leaf() {
	printf '   0x%08x 0x%02x: eax=0x%08x ebx=0x%08x ecx=0x%08x edx=0x%08x\n' "$@"
}

# intel_cpu CPU SIGNATURE VERSION GP_COUNTERS FIXED_COUNTERS [HYBRID_ID]
intel_cpu() {
	local hybrid_id=${6:-0} no_any_thread=$(($3 >= 5))
	echo "CPU $1:"
	leaf 0 0 0x23 0x756e6547 0x6c65746e 0x49656e69
	leaf 1 0 "$2" 0 0 0
	leaf 7 0 1 0 0 $(((hybrid_id != 0) << 15))
	leaf 7 1 0x100 0 0 0
	leaf 0xa 0 $((0x08300000 | $4 << 8 | $3)) 0 0 $((no_any_thread << 15 | 0x600 | $5))
	leaf 0x1a 0 "$hybrid_id" 0 0 0
	leaf 0x23 0 3 $(($3 >= 6 ? 3 : 0)) 0 0
	leaf 0x23 1 $(((1 << $4) - 1)) $(((1 << $5) - 1)) 0 0
	leaf 0x23 3 0 0 0 0
	leaf 0x80000000 0 0x80000001 0 0 0
	leaf 0x80000001 0 0 0 0 0
}

amd_cpu() {
	echo "CPU 0:"
	leaf 0 0 1 0x68747541 0x444d4163 0x69746e65
	leaf 1 0 "$1" 0 0 0
	leaf 0x80000000 0 0x80000001 0 0 0
	leaf 0x80000001 0 0 0 $((1 << 23)) 0
}

intel_cpu 0 0x106a5 3 4 3 >nehalem
intel_cpu 0 0x50654 4 4 3 >skylake-x
intel_cpu 0 0x50654 4 8 3 >skylake-x-without-smt
intel_cpu 0 0x50657 4 4 3 >cascade-lake
intel_cpu 0 0x606a6 5 8 4 >ice-lake
intel_cpu 0 0x806f8 5 8 4 >sapphire-rapids
{
	intel_cpu 0 0xc0662 6 10 4 0x40000003
	intel_cpu 4 0xc0662 6 8 7 0x20000003
} >hybrid
intel_cpu 0 0x300f10 6 8 4 0x40000005 >family-18
intel_cpu 0 0x500f10 6 8 4 >family-20
amd_cpu 0x830f10 >zen2
amd_cpu 0xa10f11 >zen4
