#!/usr/bin/env bash
# Builds the release files: archives of both commands, an SBOM for each, the Helm chart,
# install.yaml and checksums.txt. It publishes nothing and builds no image. "check" only checks the settings.
#
#   VERSION         a semantic version with a leading v (default: from git)
#   IMG             the image that install.yaml and the chart name
#   PLATFORMS       GOOS/GOARCH pairs, separated by spaces or commas
#   GO_BUILD_FLAGS  flags for go build (default -trimpath)
#   DIST            the output folder (default dist/)
set -euo pipefail

die() {
  echo "dist: $*" >&2
  exit 2
}

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
version=${VERSION:-$(git -C "$root" describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.0.0-dev)}
platforms=${PLATFORMS:-linux/amd64 linux/arm64 linux/ppc64le linux/s390x darwin/amd64 darwin/arm64 windows/amd64}
platforms=$(tr ', ' '\n' <<<"$platforms" | sort -u)
dist=${DIST:-$root/dist}
helm=${HELM:-$(command -v helm || "$root/hack/tools.sh" helm)}

[[ $version =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] || die "VERSION '$version' is not like v1.2.3 or v1.2.3-rc.1"
for tool in go "$helm"; do
  command -v "$tool" >/dev/null || die "$tool is not installed"
done
for platform in $platforms; do
  grep -qxF "$platform" <(go tool dist list) || die "Go has no platform '$platform'"
done

[[ ${1:-} != check ]] || exit 0
sbom=$("$root/hack/tools.sh" cyclonedx-gomod)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
out=$work/out
mkdir "$out"

# archive COMMAND BINARY GOOS GOARCH [FILE...]
archive() {
  local command=$1 binary=$2 os=$3 arch=$4
  shift 4
  local name=${binary}_${version}_${os}_$arch
  echo "building $name.tar.gz"
  [[ $os != windows ]] || binary+=.exe
  mkdir "$work/$name"
  # shellcheck disable=SC2086 # The flags are a list.
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -C "$root" ${GO_BUILD_FLAGS--trimpath} \
    -ldflags "-s -w -X github.com/subgate/subgate/internal/version.Version=$version" \
    -o "$work/$name/$binary" "./cmd/$command"
  "$sbom" bin -json -std -version "$version" -output "$out/$name.cdx.json" "$work/$name/$binary"
  cp "$root/LICENSE" "$@" "$work/$name"
  (cd "$work/$name" && tar -czf "$out/$name.tar.gz" -- *)
}

IMG=${IMG:-subgate:$version} "$root/hack/deploy.sh" render >"$out/install.yaml"
[[ -n ${IMG:-} ]] || echo "dist: IMG is not set, so install.yaml names the local image subgate:$version and the chart names none" >&2

cp -R "$root/charts/subgate" "$work/chart"
sed "s|^image: .*|image: \"${IMG:-}\"|" "$root/charts/subgate/values.yaml" >"$work/chart/values.yaml"
"$helm" package "$work/chart" --version "${version#v}" --app-version "$version" --destination "$out" >/dev/null

for platform in $platforms; do
  os=${platform%/*} arch=${platform#*/}
  archive kubectl-subgate kubectl-subgate "$os" "$arch" "$root/cmd/kubectl-subgate/kubectl_complete-subgate"
  [[ $os != linux ]] || archive webhook subgate "$os" "$arch"
done

sha256=(sha256sum)
command -v sha256sum >/dev/null || sha256=(shasum -a 256)
(cd "$out" && "${sha256[@]}" -- *) >"$work/checksums.txt"
mkdir -p "$dist"
mv "$out"/* "$work/checksums.txt" "$dist"
echo "wrote $dist"
