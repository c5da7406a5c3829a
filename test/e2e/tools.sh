# shellcheck shell=bash disable=SC2154 # run.sh, which sources this, sets root and cache.

# find_tools puts every program that the cluster needs on PATH, and sets olm to the folder of OLM's programs.
find_tools() {
  command -v go >/dev/null || die "Go is not installed"
  PATH=$PATH:/usr/sbin:/sbin
  install_debian_packages
  unpack_servers
  local node helm
  node=$("$root/hack/tools.sh" node)
  helm=$("$root/hack/tools.sh" helm)
  PATH=$node:${helm%/*}:$PATH
  olm=$("$root/tools/olm/build.sh")
}

install_debian_packages() {
  local need missing=()
  for need in runc=runc iptables=iptables conntrack=conntrack \
    ip=iproute2 htpasswd=apache2-utils buildah=buildah openssl=openssl pgrep=procps gcc=gcc \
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

# Installing these packages would start their services on the machine, so they are only unpacked into the cache.
unpack_servers() {
  local prefix=$cache/servers need missing=() download package
  PATH=$PATH:$prefix/usr/bin
  for need in etcd=etcd-server docker-registry=docker-registry containerd=containerd promtool=prometheus; do
    command -v "${need%=*}" >/dev/null || missing+=("${need#*=}")
  done
  ((${#missing[@]})) || return 0

  command -v apt-get >/dev/null || die "install your system's equivalent of these Debian packages: ${missing[*]}"
  say "unpacking ${missing[*]} into $prefix"
  apt-get update -qq
  # From Debian 13 on, promtool is a package of its own.
  if [[ -n $(apt-cache show promtool 2>/dev/null) ]]; then missing=("${missing[@]/#prometheus/promtool}"); fi
  download=$(mktemp -d)
  chown _apt "$download"
  (cd "$download" && apt-get download -qq "${missing[@]}")
  mkdir -p "$prefix"
  for package in "$download"/*.deb; do dpkg --extract "$package" "$prefix"; done
  rm -rf "$download"
}
