#!/usr/bin/env bash
# Prints each benchmark beside its baseline from the same run.
#
#   test/bench/run.sh [-quick] [-pprof ADDRESS] [ROW...]    rows: repeat images resolution burst upgrades memory repo (default: all)
#
# The images row needs skopeo; resolution, memory and repo need SUBGATE_REAL_DATA; memory needs Linux and 12 GiB.
set -euo pipefail

cd "$(dirname "$0")/../.."
CGO_ENABLED=0 go build -o bin/bench ./test/bench
exec bin/bench "$@"
