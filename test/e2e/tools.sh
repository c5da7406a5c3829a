# shellcheck shell=bash disable=SC2154 # run.sh, which sources this, sets root and cache.

# find_tools puts every program that the cluster needs on PATH, and sets olm to the folder of OLM's programs.
find_tools() {
  command -v go >/dev/null || die "Go is not installed"
  PATH=$PATH:/usr/sbin:/sbin
  install_debian_packages
  unpack_servers
  install_conda_packages
  PATH=$(dirname "$("$root/hack/tools.sh" helm)"):$PATH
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

install_conda_packages() {
  local packages=(kubernetes-{server,client,node}=1.34.3 coredns) prefix
  prefix=$cache/node-$(echo "${packages[*]}" | cksum | cut -d' ' -f1)
  if [[ ! -e $prefix/.complete ]]; then
    command -v micromamba >/dev/null || die "install micromamba, which fetches ${packages[*]} from conda-forge"
    say "installing ${packages[*]} into $prefix"
    rm -rf "$prefix"
    # hack/tools.sh may be filling the same package cache.
    mkdir -p "$cache"
    flock "$cache/mamba.lock" micromamba create --yes --quiet --root-prefix "$cache/mamba" --prefix "$prefix" --override-channels --channel conda-forge \
      "${packages[@]}" >&2
    touch "$prefix/.complete"
  fi
  PATH=$prefix/bin:$PATH
}
