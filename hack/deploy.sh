#!/usr/bin/env bash
# Installs the gate from config/ into kubectl's current cluster, or removes it.
set -euo pipefail

usage() {
  cat <<'USAGE'
Usage: hack/deploy.sh [apply|delete|render]

  apply    install or upgrade, and wait until the gate is ready (the default)
  delete   uninstall; give the variables that apply had
  render   print the manifests; needs no cluster

Variables:
  IMG                the gate's image; required to apply
  CATALOG_NAMESPACE  OLM's global catalog namespace, if not olm (or openshift-marketplace)
  OVERLAY            cert-manager or openshift; unset for self-managed certificates
  COMPONENTS         any of fail-closed, pull-secrets, node-probe and monitoring, comma-separated
  CUSTOM_RESOURCES   false takes away the right to read operators' custom resources
  TIMEOUT            how long to wait (default 5m)
  KUBECTL            the kubectl to run
USAGE
}

die() {
  echo "deploy: $*" >&2
  exit 2
}

config=$(cd "$(dirname "${BASH_SOURCE[0]}")/../config" && pwd)
kubectl=${KUBECTL:-kubectl}
timeout=${TIMEOUT:-5m}
action=${1:-apply}
components=${COMPONENTS:-}
components=${components//,/ }
webhooks=mutatingwebhookconfiguration,validatingwebhookconfiguration

check_input() {
  command -v "$kubectl" >/dev/null || die "$kubectl is not installed"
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
  [[ ${CUSTOM_RESOURCES:-} =~ ^(true|false)?$ ]] || die "CUSTOM_RESOURCES '$CUSTOM_RESOURCES' is neither true nor false"
  if [[ ${CUSTOM_RESOURCES:-} == false ]]; then
    [[ " $components " != *" custom-resources "* ]] || die "COMPONENTS asks for custom-resources, and CUSTOM_RESOURCES=false turns them off; drop one"
    components+=" no-custom-resources"
  fi
}

kustomization() {
  local base=webhook
  [[ -z ${OVERLAY:-} ]] || base=overlays/$OVERLAY
  echo "resources: [config/$base]"
  [[ -z $components ]] || echo "components:"
  for component in $components; do
    echo "  - config/components/$component"
  done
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

# Without this, a wrong namespace would fail halfway through the install.
check_catalog_namespace() {
  local namespace=olm found
  [[ ${OVERLAY:-} != openshift ]] || namespace=openshift-marketplace
  namespace=${CATALOG_NAMESPACE:-$namespace}
  found=$("$kubectl" get namespace "$namespace" --ignore-not-found -o name)
  [[ -n $found ]] ||
    die "the cluster has no namespace '$namespace'; install OLM, or set CATALOG_NAMESPACE to its global catalog namespace (on OpenShift, set OVERLAY=openshift)"
}

# kubectl goes on past a kind that the cluster lacks, which could leave a closed webhook whose pods never start.
check_crd() {
  local crd=$1 advice=$2 found
  found=$("$kubectl" get crd "$crd" --ignore-not-found -o name)
  [[ -n $found ]] || die "the cluster has no $crd; $advice"
}

check_cluster() {
  check_catalog_namespace
  [[ ${OVERLAY:-} != cert-manager ]] || check_crd certificates.cert-manager.io "install cert-manager, or leave OVERLAY unset"
  if [[ " $components " == *" monitoring "* ]]; then
    check_crd servicemonitors.monitoring.coreos.com "install the Prometheus Operator, or leave monitoring out of COMPONENTS"
  fi
}

report_failure() {
  echo "deploy: the install did not finish; see: kubectl -n subgate-system describe pods" >&2
  if [[ " $components " == *" fail-closed "* ]]; then
    echo "deploy: while no pod is ready, every Subscription is refused; to free them: kubectl delete $webhooks subgate" >&2
  fi
  exit 1
}

case $action in
  apply | delete | render) check_input ;;
  -h | --help) usage; exit ;;
  *) usage >&2; exit 2 ;;
esac

# Kustomize takes no absolute paths, and the checkout must stay as it is.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$config" "$work/config"
kustomization >"$work/kustomization.yaml"

case $action in
  render)
    "$kubectl" kustomize "$work"
    ;;
  apply)
    check_cluster
    "$kubectl" apply -k "$work" || report_failure
    "$kubectl" -n subgate-system rollout status deployment/subgate --timeout="$timeout" || report_failure
    ;;
  delete)
    # The webhooks go first, so that no request is sent to a gate that has gone.
    "$kubectl" delete "$webhooks" subgate --ignore-not-found
    "$kubectl" delete -k "$work" --ignore-not-found --timeout="$timeout"
    ;;
esac
