# shellcheck shell=bash disable=SC2154 # run.sh, which sources this, sets root and cache.

# find_tools puts every program that the cluster needs on PATH, and sets olm to the folder of OLM's programs.
find_tools() {
  command -v go >/dev/null || die "Go is not installed"
  PATH=$PATH:/usr/sbin:/sbin
  install_debian_packages
  install_kubernetes
  PATH=$(dirname "$("$root/hack/tools.sh" helm)"):$PATH
  olm=$("$root/tools/olm/build.sh")
}

install_debian_packages() {
  local need missing=()
  for need in etcd=etcd-server docker-registry=docker-registry containerd=containerd runc=runc iptables=iptables \
    conntrack=conntrack ip=iproute2 htpasswd=apache2-utils buildah=buildah openssl=openssl pgrep=procps gcc=gcc \
    nsenter=util-linux /usr/lib/cni/bridge=containernetworking-plugins; do
    command -v "${need%=*}" >/dev/null || missing+=("${need#*=}")
  done
  # busybox goes into images that have no C library.
  if ! command -v busybox >/dev/null || ldd "$(command -v busybox)" &>/dev/null; then missing+=(busybox-static); fi
  ((${#missing[@]})) || return 0

  command -v apt-get >/dev/null || die "install your system's equivalent of these Debian packages: ${missing[*]}"
  say "installing ${missing[*]}"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_kubernetes() {
  local version=1.34.3
  local prefix=$cache/node-$version
  if [[ ! -e $prefix/.complete ]]; then
    command -v micromamba >/dev/null || die "install micromamba, which fetches Kubernetes $version and CoreDNS from conda-forge"
    say "installing Kubernetes $version and CoreDNS into $prefix"
    rm -rf "$prefix"
    micromamba create --yes --quiet --root-prefix "$cache/mamba" --prefix "$prefix" --override-channels --channel conda-forge \
      kubernetes-{server,client,node}="$version" coredns >&2
    touch "$prefix/.complete"
  fi
  PATH=$prefix/bin:$PATH
}
