#!/usr/bin/env bash
# Builds the OLM programs that the real-cluster suite runs in pods, once for each go.sum, and prints their folder.
set -euo pipefail
cd "$(dirname "$0")"

cache=${SUBGATE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/subgate}
out=$cache/olm-$(sha256sum go.sum | cut -c1-12)

if [[ ! -d $out ]]; then
  echo "Building OLM and opm into $out. The first build takes about ten minutes." >&2
  mkdir -p "$cache"
  tmp=$(mktemp -d "$out.XXXXXX")
  trap 'rm -rf "$tmp"' EXIT
  # sqlite needs cgo, and the images hold no C library, so the programs are linked statically.
  # They serve tiny catalogs: a shorter build is worth more than inlining or C optimisation.
  CGO_ENABLED=1 CGO_CFLAGS=-O0 go build -o "$tmp/" \
    -tags containers_image_openpgp,exclude_graphdriver_btrfs,json1,netgo,osusergo,sqlite_omit_load_extension \
    -gcflags 'all=-l -dwarf=false' -ldflags '-s -w -linkmode external -extldflags -static' tool
  cp -r --no-preserve=mode "$(go list -m -f '{{.Dir}}' github.com/operator-framework/operator-lifecycle-manager)/deploy/chart/crds" "$tmp/crds"
  chmod 755 "$tmp"
  mv -T "$tmp" "$out"
fi
echo "$out"
