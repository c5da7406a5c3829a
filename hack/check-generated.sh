#!/usr/bin/env bash
# Fails if make generate changes a file. Comparing before with after lets it run on uncommitted work.
set -euo pipefail
cd "$(dirname "$0")/.."

checksums() {
	git ls-files --cached --others --exclude-standard | sort | while read -r file; do
		[ ! -f "$file" ] || cksum "$file"
	done
}

before=$(checksums)
make --no-print-directory generate
changed=$(comm -13 <(sort <<<"$before") <(checksums | sort) | cut -d' ' -f3-)
if [ -n "$changed" ]; then
	printf 'These generated files were out of date, and have been rewritten; commit them:\n%s\n' "$changed" >&2
	exit 1
fi
echo "Generated files are current."
