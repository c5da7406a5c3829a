#!/usr/bin/env bash
# Installs the gate from config/ into kubectl's current cluster, or removes it.
set -euo pipefail

usage() {
  cat <<'USAGE'
Usage: hack/deploy.sh [apply|delete|render]

  apply    install or upgrade, remove what is no longer asked for, and wait until the gate is ready (the default)
  delete   uninstall, but keep the GatePolicy and the gate's namespaces with their Secrets
  render   print the manifests; needs no cluster

Variables of apply and render:
  IMG                 the gate's image; required to apply
  CATALOG_NAMESPACE   OLM's global catalog namespace, if not olm (or openshift-marketplace)
  OVERLAY             cert-manager or openshift; unset for self-managed certificates
  COMPONENTS          any of fail-closed, pull-secrets, node-probe and monitoring, comma-separated
  CUSTOM_RESOURCES    false takes away the right to read operators' custom resources
  ADMISSION_POLICIES  false leaves out the ValidatingAdmissionPolicies; apply does so where the cluster serves none

Other variables:
  PURGE               true has delete remove the GatePolicy and the gate's namespaces too
  TIMEOUT             how long to wait (default 5m)
  KUBECTL             the kubectl to run
USAGE
}

say() { echo "deploy: $*" >&2; }

die() {
  say "$@"
  exit 2
}

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
kubectl=${KUBECTL:-kubectl}
timeout=${TIMEOUT:-5m}
action=${1:-apply}
components=${COMPONENTS:-}
components=${components//,/ }
only_v1=
webhooks=mutatingwebhookconfiguration,validatingwebhookconfiguration

# shellcheck source=hack/removal.sh
source "$here/removal.sh"

check_boolean() {
  [[ ${!1:-} =~ ^(true|false)?$ ]] || die "$1 '${!1}' is neither true nor false"
}

check_input() {
  [[ $action != apply || -n ${IMG:-} ]] ||
    die "set IMG to an image built from the Dockerfile, such as IMG=registry.example.com/subgate:v0.1.0"
  [[ ${IMG:-} =~ ^[][A-Za-z0-9._:/@-]*$ ]] || die "IMG '$IMG' is not an image reference"
  [[ ${CATALOG_NAMESPACE:-} =~ ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$ ]] ||
    die "CATALOG_NAMESPACE '$CATALOG_NAMESPACE' is not a namespace name"
  [[ ${OVERLAY:-} =~ ^(cert-manager|openshift)?$ ]] ||
    die "no overlay '$OVERLAY'; there are cert-manager and openshift"
  for component in $components; do
    [[ $component =~ ^(fail-closed|pull-secrets|custom-resources|node-probe|monitoring)$ ]] ||
      die "no component '$component'; there are fail-closed, pull-secrets, node-probe and monitoring"
  done
  check_boolean CUSTOM_RESOURCES
  check_boolean ADMISSION_POLICIES
  if [[ ${CUSTOM_RESOURCES:-} == false && " $components " == *" custom-resources "* ]]; then
    die "COMPONENTS asks for custom-resources, and CUSTOM_RESOURCES=false turns them off; drop one"
  fi
}

# kustomization OVERLAY [COMPONENT...] prints a kustomization. An empty OVERLAY is the default install.
kustomization() {
  local base=webhook component
  [[ -z $1 ]] || base=overlays/$1
  shift
  echo "resources: [config/$base]"
  echo "components:"
  for component; do
    echo "  - config/components/$component"
  done
}

# build prints the manifests of the kustomization on its input.
build() {
  cat >"$work/kustomization.yaml"
  "$kubectl" kustomize "$work"
}

patches() {
  echo "patches:"
  [[ -z ${IMG:-} ]] || cat <<PATCH
  - target: {kind: Deployment, name: subgate}
    patch: '[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "$IMG"}]'
PATCH
  [[ -z ${CATALOG_NAMESPACE:-} ]] || cat <<PATCHES
  - target: {name: subgate-catalog-secrets}
    patch: '[{"op": "replace", "path": "/metadata/namespace", "value": "$CATALOG_NAMESPACE"}]'
  - target: {kind: Deployment, name: subgate}
    patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--catalog-namespace=$CATALOG_NAMESPACE"}]'
PATCHES
}

# render prints the manifests that the variables ask for.
render() {
  local wanted=$components
  [[ ${CUSTOM_RESOURCES:-} != false ]] || wanted+=" no-custom-resources"
  [[ ${ADMISSION_POLICIES:-} != false ]] || wanted+=" no-admission-policies"
  [[ -z $only_v1 ]] || wanted+=" no-olm-v0"
  # shellcheck disable=SC2086 # The components are a list.
  { kustomization "${OVERLAY:-}" $wanted && patches; } | build
}

# Without this, a wrong namespace would fail halfway through the install.
check_catalog_namespace() {
  local namespace=olm found
  [[ ${OVERLAY:-} != openshift ]] || namespace=openshift-marketplace
  namespace=${CATALOG_NAMESPACE:-$namespace}
  found=$("$kubectl" get namespace "$namespace" --ignore-not-found -o name)
  if [[ -z $found${CATALOG_NAMESPACE:-} && -z $("$kubectl" get crd subscriptions.operators.coreos.com --ignore-not-found -o name) ]]; then
    only_v1=$("$kubectl" get crd clusterextensions.olm.operatorframework.io --ignore-not-found -o name)
  fi
  [[ -n $found$only_v1 ]] ||
    die "the cluster has no namespace '$namespace'; install OLM, or set CATALOG_NAMESPACE to its global catalog namespace (on OpenShift, set OVERLAY=openshift)"
}

# kubectl goes on past a kind that the cluster lacks, which could leave a closed webhook whose pods never start.
check_crd() {
  local crd=$1 advice=$2 found
  found=$("$kubectl" get crd "$crd" --ignore-not-found -o name)
  [[ -n $found ]] || die "the cluster has no $crd; $advice"
}

# check_admission_policies leaves the policies out where the cluster cannot take them.
check_admission_policies() {
  local served
  served=$("$kubectl" get --raw /apis/admissionregistration.k8s.io/v1)
  [[ $served != *'"validatingadmissionpolicies"'* && ${ADMISSION_POLICIES:-} != false ]] || return 0
  [[ ${ADMISSION_POLICIES:-} != true ]] || die "the cluster serves no ValidatingAdmissionPolicies; leave ADMISSION_POLICIES unset"
  say "the cluster serves no ValidatingAdmissionPolicies, so only RBAC confines the gate's account; deploy again once it runs Kubernetes 1.30 or later"
  ADMISSION_POLICIES=false
}

# refuse_helm_release stops at a gate that Helm installed, since removing its objects would leave the release broken.
refuse_helm_release() {
  local release
  release=$("$kubectl" get clusterrole subgate-reader --ignore-not-found \
    -o 'jsonpath={.metadata.annotations.meta\.helm\.sh/release-name} -n {.metadata.annotations.meta\.helm\.sh/release-namespace}')
  [[ -z $release || $release == " -n " ]] || die "Helm manages this gate; upgrade it with Helm, or first run: helm uninstall $release"
}

# check_service_ca stops at a certificate that cert-manager issued. The service CA would never replace it, and the gate would fail open unnoticed.
check_service_ca() {
  local issued delete="kubectl -n subgate-system delete --ignore-not-found"
  issued=$("$kubectl" -n subgate-system get secret subgate-tls --ignore-not-found -o 'jsonpath={.metadata.annotations.cert-manager\.io/certificate-name}')
  [[ -z $issued ]] ||
    die "the service CA cannot replace the gate's certificate from cert-manager; first run: $delete certificate subgate-tls; $delete secret subgate-tls"
}

check_cluster() {
  check_catalog_namespace
  [[ ${OVERLAY:-} != cert-manager ]] || check_crd certificates.cert-manager.io "install cert-manager, or leave OVERLAY unset"
  if [[ " $components " == *" monitoring "* ]]; then
    check_crd servicemonitors.monitoring.coreos.com "install the Prometheus Operator, or leave monitoring out of COMPONENTS"
  fi
  refuse_helm_release
  [[ ${OVERLAY:-} != openshift ]] || check_service_ca
  check_admission_policies
}

report_failure() {
  say "the install did not finish; see: kubectl -n subgate-system describe pods"
  if [[ " $components " == *" fail-closed "* ]]; then
    say "while no pod is ready, every Subscription is refused; to free them: kubectl delete $webhooks subgate"
  fi
  exit 1
}

case $action in
  apply | render) check_input ;;
  delete) check_boolean PURGE ;;
  -h | --help) usage; exit ;;
  *) usage >&2; exit 2 ;;
esac
command -v "$kubectl" >/dev/null || die "$kubectl is not installed"

# Kustomize takes no absolute paths, and the checkout must stay as it is.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$here/../config" "$work/config"

case $action in
  render)
    render
    ;;
  apply)
    check_cluster
    render >"$work/wanted.yaml"
    await_purge
    "$kubectl" apply -f "$work/wanted.yaml" || report_failure
    # Before the wait, so that a right is taken away even if the new pods do not start.
    prune "$work/wanted.yaml"
    "$kubectl" -n subgate-system rollout status deployment/subgate --timeout="$timeout" || report_failure
    ;;
  delete)
    refuse_helm_release
    uninstall
    ;;
esac
