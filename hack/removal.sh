# shellcheck shell=bash disable=SC2154 # deploy.sh sources this file, and sets its variables.
# Finds what an install has put on the cluster, and removes some or all of it.
#
# An object is the install's if some overlay or component has one of that kind, name and namespace, and it has the gate's label.
# The label alone is not enough, since users and controllers put it on objects of their own.
# A list has one object a line, as "Kind.group name [namespace]".

label=app.kubernetes.io/name=subgate
# Only a purge deletes these, because each takes what the user stored along.
keepers=(crd/gatepolicies.subgate.io namespace/subgate-system namespace/subgate-probe)

# list_manifests lists the objects in kustomize's output, but for the keepers.
list_manifests() {
  awk '
    function flush() {
      if (kind != "" && kind != "Namespace" && kind != "CustomResourceDefinition") print kind group, name, namespace
      kind = namespace = ""
    }
    /^---/ { flush() }
    /^[a-z]/ { section = $1 }
    /^apiVersion:/ { group = split($2, parts, "/") == 2 ? "." parts[1] : "" }
    /^kind:/ { kind = $2 }
    section == "metadata:" && /^  name:/ { name = $2 }
    section == "metadata:" && /^  namespace:/ { namespace = $2; gsub(/"/, "", namespace) }
    END { flush() }'
}

# list_possible lists the objects of every overlay and component.
list_possible() {
  kustomization "" pull-secrets monitoring | build | list_manifests
  kustomization cert-manager | build | list_manifests
  kustomization openshift | build | list_manifests
}

# served_kinds FILE prints the kinds in a list that the cluster serves, with commas between them.
served_kinds() {
  # kubectl prints the other groups and then fails while an aggregated API is down, as OLM's package server may be.
  { "$kubectl" api-resources --no-headers 2>/dev/null || true; } | awk '
    FILENAME == ARGV[1] { listed[$1]; next }
    { kind = $NF (split($(NF - 2), parts, "/") == 2 ? "." parts[1] : "") }
    kind in listed { printf "%s%s", comma, kind; comma = "," }' "$1" -
}

# list_installed lists the install's objects on the cluster, whatever it was deployed with.
list_installed() {
  local kinds
  list_possible >"$work/possible"
  kinds=$(served_kinds "$work/possible")
  [[ -n $kinds ]] || die "cannot list the cluster's APIs; see: kubectl api-resources"
  # The catalog namespace is the user's choice, so its Role and RoleBinding count anywhere.
  "$kubectl" get "$kinds" --all-namespaces --selector "$label" \
    -o 'jsonpath={range .items[*]}{.apiVersion} {.kind} {.metadata.name} {.metadata.namespace}{"\n"}{end}' | awk '
    function key(kind, name, namespace) { return kind " " name " " (name == "subgate-catalog-secrets" ? "" : namespace) }
    FILENAME == ARGV[1] { possible[key($1, $2, $3)]; next }
    { kind = $2 (split($1, parts, "/") == 2 ? "." parts[1] : "") }
    key(kind, $3, $4) in possible { print kind, $3, $4 }' "$work/possible" -
}

# delete_listed deletes the objects of the list on its input, with one call for each namespace.
delete_listed() {
  local namespace objects
  awk '{ objects[$3] = objects[$3] " " $1 "/" $2 } END { for (namespace in objects) print "--namespace=" namespace objects[namespace] }' |
    while read -r namespace objects; do
      # shellcheck disable=SC2086 # The objects are a list.
      "$kubectl" delete "$namespace" $objects --ignore-not-found --timeout="$timeout"
    done
}

# prune MANIFESTS deletes the install's objects that are not in that file.
prune() {
  list_manifests <"$1" >"$work/wanted"
  list_installed >"$work/installed"
  awk 'FILENAME == ARGV[1] { wanted[$0]; next } !($0 in wanted)' "$work/wanted" "$work/installed" >"$work/unwanted"
  # The admission policies go last, so that they confine the account for as long as it has any rights.
  awk '!/^ValidatingAdmissionPolicy/' "$work/unwanted" | delete_listed
  awk '/^ValidatingAdmissionPolicy/' "$work/unwanted" | delete_listed
}

# await_purge waits for the keepers that are being deleted, since nothing can be installed into those.
await_purge() {
  local leaving
  leaving=$("$kubectl" get "${keepers[@]}" --ignore-not-found --no-headers -o custom-columns=:.kind,:.metadata.name,:.metadata.deletionTimestamp |
    awk 'NF == 3 && $3 != "<none>" { printf "%s/%s ", $1, $2 }')
  [[ -n $leaving ]] || return 0
  say "waiting for ${leaving}to be deleted"
  # shellcheck disable=SC2086 # The objects are a list.
  "$kubectl" wait --for=delete $leaving --timeout="$timeout" || die "nothing was installed; see what holds up the deletion: kubectl describe $leaving"
}

# offer_to_helm marks the keepers that the chart has too as its usual release's, since Helm refuses to install over any other object.
offer_to_helm() {
  local unclaimed
  unclaimed=$("$kubectl" get crd,namespace --selector "$label,!app.kubernetes.io/managed-by" -o name | awk '/\/(gatepolicies\.subgate\.io|subgate-probe)$/')
  [[ -n $unclaimed ]] || return 0
  # shellcheck disable=SC2086 # The objects are a list.
  {
    "$kubectl" annotate --overwrite $unclaimed meta.helm.sh/release-name=subgate meta.helm.sh/release-namespace=subgate-system
    "$kubectl" label $unclaimed app.kubernetes.io/managed-by=Helm
  } >/dev/null
}

# purge names what the user stored, and then deletes it.
purge() {
  local namespace enforcing
  say "purging the namespaces subgate-system and subgate-probe with all that is in them, and the GatePolicy CRD. This deletes:"
  if [[ -n $("$kubectl" get "${keepers[0]}" --ignore-not-found -o name) ]]; then
    "$kubectl" get gatepolicies.subgate.io -o name | sed 's/^/  /' >&2
  fi
  for namespace in subgate-system subgate-probe; do
    "$kubectl" get secrets,configmaps --namespace "$namespace" -o name | sed "s/.*/  & in $namespace/" >&2
  done
  enforcing=$("$kubectl" get namespaces --selector 'subgate.io/mode in (enforce,strict)' -o 'jsonpath={.items[*].metadata.name}')
  if [[ -n $enforcing ]]; then
    say "some namespaces keep the label subgate.io/mode=enforce or strict. It does nothing now, but a later install denies there at once, without this policy's mirrors and exemptions."
    say "to remove the labels: kubectl label namespace $enforcing subgate.io/mode-"
  fi
  "$kubectl" delete "${keepers[@]}" --ignore-not-found --timeout="$timeout"
}

uninstall() {
  # The webhooks go first. That ends every hold, and no request is sent to a gate that has gone.
  "$kubectl" delete "$webhooks" subgate --ignore-not-found
  prune /dev/null
  if [[ ${PURGE:-} == true ]]; then
    purge
  else
    offer_to_helm
    say "kept the GatePolicy and its CRD, and the gate's namespaces with their Secrets; PURGE=true deletes them"
  fi
}
