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

# fetch_newer FOLDER PKG_CONFIG_NAME SPEC: installs a package of conda-forge in FOLDER/prefix.
# With FOLDER/pkgconfig as its pkg_config_path, a build takes that one library from there.
fetch_newer() {
	local description=$1/prefix/lib/pkgconfig/$2.pc
	if [[ ! -f $description ]]; then
		command -v micromamba >/dev/null || {
			echo "${0##*/}: micromamba is needed to fetch $3, and is not on the PATH" >&2
			return 1
		}
		quietly micromamba create -y -p "$1/prefix" -c conda-forge "$3"
	fi
	mkdir -p "$1/pkgconfig"
	cp "$description" "$1/pkgconfig"
}

# expect_newer PROGRAM LIBRARY: fails unless the program loads the library that was fetched.
expect_newer() {
	[[ $(ldd "$1") == */prefix/lib/"$2".so* ]] || {
		echo "${0##*/}: $1 did not get the new $2" >&2
		return 1
	}
}
