#!/usr/bin/env bash
# Runs the real-cluster suite: a one-node Kubernetes with a real OLM, and the gate built from the Dockerfile.
set -euo pipefail

usage() {
  cat <<'USAGE'
Usage: test/e2e/run.sh [COMMAND]

Needs Linux, root, Go and gcc. Missing programs are installed with apt-get and micromamba.
The cluster lives in network, mount and PID namespaces of its own, and has no uplink.

With no command: start a cluster, build and install the gate, run every test, and remove the cluster.
KEEP=1 leaves that cluster running, or reuses the one that is. These commands work on that kept cluster:

  up              start it, without the gate
  gate            build the gate's image from the checkout; the next test run installs it
  test [FLAG...]  run tests, as in: test -test.run 'TestScenarios/channel-missing$'
  exec COMMAND... run a command inside it, as in: exec kubectl get subscriptions -A
  down            remove it

OLM=v0.28.0 and KUBERNETES=1.29 pick older versions for a new cluster; tools/olm has the choice of OLMs.
GITOPS=1 runs the tests with Argo CD and Flux in place of the others, RECOVERY=1 those of outages and repairs, and OLM_V1=1 those with OLM v1.
OLM_ONLY=1 checks the scenarios against OLM alone. HOLD=1 leaves their objects for a look afterwards.
AFTER_LOCK=FILE holds back the side-by-side scenarios, which need every core, while other work has that file locked.
USAGE
}

here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
cache=${SUBGATE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/subgate}
state=$cache/e2e-kept

say() { echo "e2e: $*" >&2; }
die() { say "$@"; exit 2; }

# shellcheck source=test/e2e/tools.sh
source "$here/tools.sh"
# shellcheck source=test/e2e/image.sh
source "$here/image.sh"

# The supervisor is the unshare process. Its command line is checked too, since process ids are reused.
supervisor() {
  local pid
  pid=$(cat "$state/pid" 2>/dev/null) && grep -qsaF "$state" "/proc/$pid/cmdline" && echo "$pid"
}

inside() {
  local pid
  pid=$(supervisor) || die "no cluster is running; start one with: test/e2e/run.sh up"
  nsenter --target "$(pgrep --parent "$pid")" --net --mount --pid --uts --wd="$PWD" \
    env -u http_proxy -u https_proxy -u HTTP_PROXY -u HTTPS_PROXY \
    PATH="$(cat "$state/path")" KUBECONFIG="$state/kubeconfig" KUBECACHEDIR="$state/kube-cache" "$@"
}

up() {
  ! supervisor >/dev/null || return 0
  down
  find_tools
  say "starting the cluster in $state"
  mkdir -p "$state"
  echo "$PATH" >"$state/path"
  ln -s "$olm" "$state/olm"
  # The servers are short of CPU, not of memory, so they collect garbage less often.
  # On half the cores each, they also spend less on waking idle threads.
  setsid unshare --net --mount --pid --uts --fork --kill-child --mount-proc \
    env -i PATH="$PATH" HOME="$state" GOGC=400 GOMAXPROCS=$((($(nproc) + 1) / 2)) \
    bash "$here/node.sh" "$state" </dev/null >"$state/node.log" 2>&1 9>&- &
  echo $! >"$state/pid"
  local deadline=$((SECONDS + 300))
  until [[ -e $state/ready ]]; do
    sleep 1
    if ! supervisor >/dev/null || ((SECONDS > deadline)); then
      tail -n 15 "$state/node.log" "$state"/log/*.log >&2 || true
      die "the cluster did not start"
    fi
  done
}

down() {
  local pid init container
  if pid=$(supervisor) && init=$(pgrep --parent "$pid"); then
    # The kernel ends every process of the PID namespace with its first one, and the mounts and links go with them.
    kill -KILL "$init"
    while supervisor >/dev/null; do sleep 0.2; done
  fi
  # Only the containers' cgroups outlive the namespaces.
  for container in "$state"/containerd/io.containerd.runtime.v2.task/k8s.io/*; do
    rmdir /sys/fs/cgroup/{,*/}k8s.io/"${container##*/}" 2>/dev/null || true
  done
  rmdir /sys/fs/cgroup/{,*/}k8s.io 2>/dev/null || true
  rm -rf "$state"
}

run_tests() {
  # Built out here, where modules can be downloaded.
  (cd "$root" && CGO_ENABLED=0 go test -c -trimpath -vet=off -ldflags=-w -o "$state/e2e.test" ./test/e2e)
  local programs=()
  if [[ -n ${GITOPS:-} ]]; then
    programs=(
      ARGOCD_BIN="$("$root/hack/tools.sh" argocd)" KUSTOMIZE_CONTROLLER="$("$root/hack/tools.sh" kustomize-controller)"
      FLUX_CRDS="$(go -C "$root/tools/kustomize-controller" list -m -f '{{.Dir}}' github.com/fluxcd/kustomize-controller)/config/crd/bases"
    )
    set -- -test.run TestGitOps "$@"
  fi
  if [[ -n ${OLM_V1:-} ]]; then
    programs=(OLM_V1_BIN="$("$root/hack/tools.sh" olm-v1)")
    programs+=(OLM_V1_SOURCE="$(go -C "$root/tools/operator-controller" mod download -json github.com/operator-framework/operator-controller | sed -n 's/.*"Dir": "\(.*\)".*/\1/p')")
    set -- -test.run TestOLMv1 "$@"
  fi
  [[ -z ${RECOVERY:-} ]] || set -- -test.run TestRecovery "$@"
  cd "$here"
  inside env "${programs[@]}" SUBGATE_E2E="$state" "$state/e2e.test" -test.v -test.parallel 9 -test.timeout 70m "$@" 9>&-
}

# Tests restart the gate and block whole namespaces, so two runs cannot share the kept cluster at once.
take_turn() {
  mkdir -p "$cache"
  exec 9>"$cache/e2e-kept.lock"
  flock --nonblock 9 || { say "waiting for another run on the kept cluster"; flock 9; }
}

main() {
  case ${1:-} in -h | --help) usage; return ;; esac
  [[ $(uname) == Linux && $EUID == 0 ]] || die "this suite runs a kubelet and containerd, so it needs Linux and root"

  case ${1:-} in
    up) take_turn; up ;;
    gate) take_turn; up; build_gate_images ;;
    test) take_turn; up; run_tests "${@:2}" ;;
    exec) inside "${@:2}" ;;
    down) take_turn; down ;;
    "")
      if [[ -n ${KEEP:-} ]]; then
        take_turn
      else
        state=$cache/e2e-$$
        trap down EXIT
      fi
      up
      [[ -n ${OLM_ONLY:-} ]] || build_gate_images
      run_tests
      ;;
    *) usage >&2; return 2 ;;
  esac
}

main "$@"; exit
