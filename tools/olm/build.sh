#!/usr/bin/env bash
# Builds the OLM programs that the real-cluster suite runs in pods, once for each go.sum and version of this script, and prints their folder.
# OLM=v0.28.0 takes OLM itself from the module in that folder. opm stays the newest, since a catalog brings its own.
set -euo pipefail
cd "$(dirname "$0")"

cache=${SUBGATE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/subgate}
olm=github.com/operator-framework/operator-lifecycle-manager

# build BASE builds the tools of the current module on top of the folder BASE, if any, and sets out.
build() {
  out=$cache/olm-$( (cat go.sum && echo "$script$1") | sha256sum | cut -c1-12)
  [[ ! -d $out ]] || return 0
  echo "Building OLM into $out. The first build takes several minutes." >&2
  tmp=$(mktemp -d "$out.XXXXXX")
  trap 'rm -rf "$tmp"' EXIT

  # OLM's catalog operator keeps client-go's default of 5 requests a second, and has no flag for it. At that rate it
  # takes a quarter of an hour over the scenarios. Raising the default is the only change to OLM's code or its modules'.
  go mod download k8s.io/client-go "$olm"
  cp -r --no-preserve=mode "$(go list -m -f '{{.Dir}}' k8s.io/client-go)" "$tmp/client-go"
  sed -i -E 's/^(\s*Default(QPS +float32|Burst +int) += ).*/\1100/' "$tmp/client-go/rest/config.go"
  cp go.mod go.sum "$tmp/"
  go mod edit -replace "k8s.io/client-go=$tmp/client-go" "$tmp/go.mod"

  # sqlite needs cgo, and the images hold no C library, so the programs are linked statically.
  # They serve tiny catalogs: a shorter build is worth more than inlining or C optimisation.
  CGO_ENABLED=1 CGO_CFLAGS=-O0 go build -modfile "$tmp/go.mod" -o "$tmp/bin/" \
    -tags containers_image_openpgp,exclude_graphdriver_btrfs,json1,netgo,osusergo,sqlite_omit_load_extension \
    -gcflags 'all=-l -dwarf=false' -ldflags '-s -w -linkmode external -extldflags -static' tool
  cp -r --no-preserve=mode "$(go list -m -f '{{.Dir}}' "$olm")/deploy/chart/crds" "$tmp/bin/crds"
  go list -m -f '{{.Version}}' "$olm" >"$tmp/bin/version"
  [[ -z $1 ]] || ln -s "$1"/{opm,configmap-server,grpc-health-probe} "$tmp/bin/"
  mv -T "$tmp/bin" "$out"
  rm -rf "$tmp"
}

mkdir -p "$cache"
exec 9>"$cache/olm.lock"
flock 9

script=$(<build.sh)
build ""
if [[ -n ${OLM:-} && $OLM != "$(<"$out/version")" ]]; then
  [[ -e $OLM/go.mod ]] || { echo "no OLM $OLM; there are $(<"$out/version")" v*.0 >&2; exit 2; }
  cd "$OLM"
  build "$out"
fi
echo "$out"
