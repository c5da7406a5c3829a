#!/usr/bin/env bash
# Builds the OLM programs that the real-cluster suite runs in pods, once for each go.sum and version of this script, and prints their folder.
set -euo pipefail
cd "$(dirname "$0")"

cache=${SUBGATE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/subgate}
out=$cache/olm-$(cat go.sum build.sh | sha256sum | cut -c1-12)

mkdir -p "$cache"
exec 9>"$cache/olm.lock"
flock 9

if [[ ! -d $out ]]; then
  echo "Building OLM and opm into $out. The first build takes several minutes." >&2
  tmp=$(mktemp -d "$out.XXXXXX")
  trap 'rm -rf "$tmp"' EXIT

  # OLM's catalog operator keeps client-go's default of 5 requests a second, and has no flag for it. At that rate it
  # takes a quarter of an hour over the scenarios. Raising the default is the only change to OLM's code or its modules'.
  go mod download k8s.io/client-go
  cp -r --no-preserve=mode "$(go list -m -f '{{.Dir}}' k8s.io/client-go)" "$tmp/client-go"
  sed -i -E 's/^(\s*Default(QPS +float32|Burst +int) += ).*/\1100/' "$tmp/client-go/rest/config.go"
  cp go.mod go.sum "$tmp/"
  go mod edit -replace "k8s.io/client-go=$tmp/client-go" "$tmp/go.mod"

  # sqlite needs cgo, and the images hold no C library, so the programs are linked statically.
  # They serve tiny catalogs: a shorter build is worth more than inlining or C optimisation.
  CGO_ENABLED=1 CGO_CFLAGS=-O0 go build -modfile "$tmp/go.mod" -o "$tmp/bin/" \
    -tags containers_image_openpgp,exclude_graphdriver_btrfs,json1,netgo,osusergo,sqlite_omit_load_extension \
    -gcflags 'all=-l -dwarf=false' -ldflags '-s -w -linkmode external -extldflags -static' tool
  cp -r --no-preserve=mode "$(go list -m -f '{{.Dir}}' github.com/operator-framework/operator-lifecycle-manager)/deploy/chart/crds" "$tmp/bin/crds"
  mv -T "$tmp/bin" "$out"
fi
echo "$out"
