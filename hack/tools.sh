#!/usr/bin/env bash
# Prints the path of a development tool, fetching or building it the first time. Needs no root.
#
#   hack/tools.sh control-plane    the folder that holds kube-apiserver, etcd and kubectl
#   hack/tools.sh node             the folder that holds all of Kubernetes' servers and CoreDNS; needs micromamba; KUBERNETES=1.29 picks a version
#   hack/tools.sh argocd           the folder that holds Argo CD, Redis and kustomize; needs micromamba
#   hack/tools.sh olm-v1           the folder that holds operator-controller and catalogd
#   hack/tools.sh helm | controller-gen | golangci-lint | cyclonedx-gomod | kustomize-controller
#
# A tool comes from conda-forge if micromamba is present, and otherwise from its Go module under tools/.
# SUBGATE_TOOLS=go forces the latter. KUBEBUILDER_ASSETS names a control plane that you already have.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
cache=${SUBGATE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/subgate}
kubernetes=1.34.3

say() { echo "tools: $*" >&2; }

show_progress() {
	local elapsed=0
	while sleep 1; do
		((++elapsed % 30)) || say "still working ($elapsed s)"
	done
}

# once DIR COMMAND... runs COMMAND unless it has already filled DIR.
once() {
	local dir=$1
	shift
	[ ! -e "$dir/.complete" ] || return 0
	mkdir -p "$cache"
	(
		# Test packages run side by side and may all ask for the same tool.
		if command -v flock >/dev/null; then flock 9; fi
		[ ! -e "$dir/.complete" ] || exit 0
		rm -rf "$dir"
		show_progress >&2 9>&- &
		# shellcheck disable=SC2064 # This job's id, not a later one's.
		trap "kill $!" EXIT
		"$@" >&2 9>&- && touch "$dir/.complete"
	) 9>"$dir.lock"
}

# from_conda NAME PACKAGE... sets bin. It fails if conda-forge cannot supply the packages.
from_conda() {
	local name=$1 dir
	shift
	[ "${SUBGATE_TOOLS:-}" != go ] && command -v micromamba >/dev/null || return 1
	dir=$cache/$name-conda-$(echo "$*" | cksum | cut -d' ' -f1)
	once "$dir" conda_install "$dir" "$@" || {
		say "conda-forge could not supply $name"
		return 1
	}
	bin=$dir/bin
}

conda_install() {
	local dir=$1
	shift
	say "installing $* from conda-forge into $dir"
	(
		# The tools share one package cache.
		if command -v flock >/dev/null; then flock 7; fi
		micromamba create --yes --quiet --root-prefix "$cache/mamba" --prefix "$dir" --override-channels --channel conda-forge "$@"
	) 7>"$cache/mamba.lock"
}

# from_go MODULE sets bin to the built tools of tools/MODULE.
from_go() {
	local dir
	dir=$cache/$1-go-$(cksum <"$root/tools/$1/go.mod" | cut -d' ' -f1)
	once "$dir" go_build "$1" "$dir"
	bin=$dir
}

go_build() {
	local dir=$2 ldflags="-s -w" version minor packages package name
	cd "$root/tools/$1"
	if [ "$1" = control-plane ]; then
		# Kubernetes calls itself v0.0.0 unless told, which would fail every minKubeVersion.
		version=$(go list -m -f '{{.Version}}' k8s.io/kubernetes)
		minor=$(echo "$version" | cut -d. -f2)
		for name in "gitVersion=$version" gitMajor=1 "gitMinor=$minor"; do
			ldflags+=" -X k8s.io/component-base/version.$name -X k8s.io/client-go/pkg/version.$name"
		done
	fi
	packages=$(go list tool) || return
	for package in $packages; do
		name=${package##*/}
		case $package in go.etcd.io/*) name=etcd ;; esac
		say "building $name into $dir; this happens once, and can take several minutes"
		# The tag spares OLM v1 a C library.
		CGO_ENABLED=0 go build -buildvcs=false -tags containers_image_openpgp -ldflags "$ldflags" -o "$dir/$name" "$package" || return
	done
}

case ${1:-} in
control-plane)
	if [ -n "${KUBEBUILDER_ASSETS:-}" ]; then
		bin=$KUBEBUILDER_ASSETS
	else
		from_conda control-plane kubernetes-{server,client}="$kubernetes" etcd || from_go control-plane
	fi
	for program in kube-apiserver etcd kubectl; do
		[ -x "$bin/$program" ] || {
			say "$bin has no $program${KUBEBUILDER_ASSETS:+; correct or unset KUBEBUILDER_ASSETS}"
			exit 1
		}
	done
	echo "$bin"
	;;
node)
	SUBGATE_TOOLS='' from_conda node kubernetes-{server,client,node}="${KUBERNETES:-$kubernetes}" coredns || {
		say "a node's programs come only from conda-forge, through micromamba"
		exit 1
	}
	echo "$bin"
	;;
argocd)
	SUBGATE_TOOLS='' from_conda argocd argocd-cli=3.4.3 redis-server kustomize || {
		say "Argo CD comes only from conda-forge, through micromamba"
		exit 1
	}
	echo "$bin"
	;;
olm-v1)
	from_go operator-controller
	echo "$bin"
	;;
helm)
	from_conda helm kubernetes-helm=4.2.0 || from_go helm
	echo "$bin/helm"
	;;
golangci-lint)
	from_conda golangci-lint golangci-lint=2.12.2 || from_go golangci-lint
	echo "$bin/golangci-lint"
	;;
controller-gen | cyclonedx-gomod | kustomize-controller)
	from_go "$1"
	echo "$bin/$1"
	;;
*)
	say "usage: hack/tools.sh control-plane|node|helm|controller-gen|golangci-lint|cyclonedx-gomod|argocd|olm-v1|kustomize-controller"
	exit 2
	;;
esac
