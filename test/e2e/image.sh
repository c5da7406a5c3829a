# shellcheck shell=bash disable=SC2154 # run.sh, which sources this, sets root and state.

# build_gate_images builds the checkout's image, and the last release's to upgrade from.
build_gate_images() {
  local release
  build_image "$root" gate-image
  release=$("$root/hack/release.sh")
  # A kept cluster may have the image of an earlier release.
  [[ $(readlink "$state/release") == "$release" ]] || rm -f "$state/release-image"
  ln -sfn "$release" "$state/release"
  [[ -e $state/release-image ]] || build_image "$release" release-image
}

# build_image SOURCE FILE builds a Dockerfile, pushes the image to the cluster's registry and writes its name to $state/FILE.
build_image() {
  say "building the $2"
  local source=$1 store=$state/buildah image
  local buildah=(buildah --root "$store/root" --runroot "$store/run" --storage-driver vfs)
  local goroot gocache gomodcache builder
  { read -r goroot; read -r gocache; read -r gomodcache; } < <(cd "$root" && go env GOROOT GOCACHE GOMODCACHE)
  rm -rf "$store"
  mkdir -p "$store/builder"/{bin,tmp,etc/ssl/certs} "$gocache"

  # No image can be pulled, so the builder is busybox with this machine's Go and its caches mounted in.
  cp "$(command -v busybox)" "$store/builder/bin/"
  for applet in sh mkdir cp; do ln -s busybox "$store/builder/bin/$applet"; done
  cp /etc/ssl/certs/ca-certificates.crt "$store/builder/etc/ssl/certs/"
  builder=$("${buildah[@]}" from scratch)
  "${buildah[@]}" add --quiet "$builder" "$store/builder" /
  "${buildah[@]}" config --env PATH="$goroot/bin:/bin" --env GOCACHE="$gocache" --env GOMODCACHE="$gomodcache" \
    --env GOPROXY=off --env GOGC="${GOGC:-100}" --env GOTOOLCHAIN=local "$builder"
  "${buildah[@]}" commit --quiet --rm "$builder" localhost/builder >/dev/null

  # The build has no network, so the modules are downloaded first.
  (cd "$source" && go list -deps ./cmd/... >/dev/null)
  TMPDIR=$store "${buildah[@]}" bud --quiet --isolation chroot --pull-never --iidfile "$store/id" \
    --volume "$goroot:$goroot:ro" --volume "$gocache:$gocache" --volume "$gomodcache:$gomodcache" \
    --build-arg BUILDER=localhost/builder --build-arg VERSION=e2e \
    --build-arg TARGETOS=linux --build-arg TARGETARCH="$(go env GOHOSTARCH)" --tag localhost/subgate "$source" >/dev/null

  image=registry.test:5000/subgate:$(cut -d: -f2 "$store/id" | cut -c1-12)
  inside "${buildah[@]}" push --quiet --cert-dir "$state/hosts.d/registry.test:5000" localhost/subgate "docker://$image"
  echo "$image" >"$state/$2"
  rm -rf "$store"
}
