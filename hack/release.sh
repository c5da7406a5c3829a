#!/usr/bin/env bash
# Prints a folder that holds the source of the last release, which the compatibility tests compare the checkout with.
set -euo pipefail
cd "$(dirname "$0")/.."

release=d337ba1
cache=${SUBGATE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/subgate}
source=$cache/release-$release

if [ ! -d "$source" ]; then
	git cat-file -e "$release^{commit}" 2>/dev/null || {
		echo "release: commit $release is not in this checkout; fetch the whole history with: git fetch --unshallow" >&2
		exit 1
	}
	mkdir -p "$cache"
	unpacked=$(mktemp -d "$source.XXXXXX")
	trap 'rm -rf "$unpacked"' EXIT
	git archive "$release" | tar -x -C "$unpacked"
	# Another run may have been quicker.
	mv -T "$unpacked" "$source" 2>/dev/null || [ -d "$source" ]
fi
echo "$source"
