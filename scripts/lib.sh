# shellcheck shell=bash
# What the scripts share. Sourced, not run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034  # Used by the scripts.
build=$(realpath -m "${HS_BUILD_DIR:-$root/build}")
jobs=$(nproc)

# Runs a command, and shows its output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) || {
		printf '%s\n' "$output" >&2
		return 1
	}
}

# configure DIRECTORY [MESON_OPTION...]: sets a build directory up, or changes its options.
configure() {
	local directory=$1
	shift
	if [[ ! -f $directory/build.ninja ]]; then
		quietly meson setup "$directory" "$root" "$@"
	elif (($#)); then
		quietly meson configure "$directory" "$@"
	fi
}

# compile DIRECTORY [TARGET...]: shows progress on a terminal, and otherwise only failures.
compile() {
	if [[ -t 2 ]]; then
		ninja -j "$jobs" -C "$@" >&2
	else
		quietly ninja -j "$jobs" -C "$@"
	fi
}
