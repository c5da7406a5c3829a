#!/usr/bin/env bash
# Prints each benchmark beside its baseline from the same run.
#
#   test/bench/run.sh [-quick] [-pprof ADDRESS] [ROW...]
#
# The rows that need a quiet machine are repeat, objects, images, resolution, burst, upgrades, repo, charts, check, crowd, cold, slow and memory;
# "timed" stands for those. "counted" stands for stuck and large. By default both groups run. churn takes an hour, and runs only by name.
#
# The images row needs skopeo; resolution, memory, repo, charts, check and crowd need SUBGATE_REAL_DATA; memory needs Linux and 12 GiB;
# large needs the right to make a cgroup.
set -euo pipefail

cd "$(dirname "$0")/../.."
CGO_ENABLED=0 go build -o bin/ ./test/bench/...
exec bin/bench "$@"
