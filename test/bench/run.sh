#!/usr/bin/env bash
# Prints each benchmark beside its baseline from the same run.
#
#   test/bench/run.sh [-quick] [-pprof ADDRESS] [ROW...]
#
# The rows that need a quiet machine are repeat, repeat-v1, objects, images, resolution, burst, upgrades, repo, charts, check, crowd, cold, slow and memory;
# "timed" stands for those. "counted" stands for stuck, large and index-v1. By default both groups run. churn takes an hour, and runs only by name.
#
# The images row needs skopeo; resolution, memory, index-v1, repo, charts, check and crowd need SUBGATE_REAL_DATA; memory needs Linux and 12 GiB;
# index-v1 needs Linux; large needs the right to make a cgroup.
set -euo pipefail

cd "$(dirname "$0")/../.."
CGO_ENABLED=0 go build -o bin/ ./test/bench/...
exec bin/bench "$@"
