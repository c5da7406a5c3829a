name: v1-crd-of-v0
about: OLM v0 has installed the same operator.
bundles: [{provides: [Widget.$name.test]}]
catalog: {form: no-image}
before: [{install: {}}]
v1: {}
gate: {findings: [ObjectOwned=Broken], mentions: [OLM v0, --to-olm-v1]}
olm: {stalls: [already exists]}
---
name: v1-crd-of-other-extension
about: Another extension's package has the same CRD.
bundles: [&first {provides: [Widget.$name.test]}]
packages: [{name: $name-rival, bundles: [*first]}]
v1: {installed: [{metadata: {name: $name-rival}, catalog: {packageName: $name-rival}}]}
gate: {findings: [ObjectOwned=Broken], mentions: ['"$name-rival"']}
olm: {stalls: [already exists]}
---
name: v1-same-package-twice
about: Another extension has the same package, which has no CRD.
v1: {installed: [{metadata: {name: $name-first}}]}
gate: {findings: [ObjectOwned=Broken], mentions: ['"$name-first"', ServiceAccount]}
olm: {stalls: [already exists]}
---
name: v1-beside-other-extension
about: Two extensions share a namespace and nothing else.
packages: [{name: $name-other}]
v1: {installed: [{metadata: {name: $name-other}, catalog: {packageName: $name-other}}]}
---
name: v1-object-of-helm
about: A Helm release has a ConfigMap that the bundle ships.
bundles: [{manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}]}]
objects:
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: settings, namespace: $name, labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: chart, meta.helm.sh/release-namespace: $name}}
v1: {}
gate: {findings: [ObjectOwned=Broken], mentions: [$name/chart]}
olm: {stalls: [already exists]}
---
name: v1-object-handed-over
about: That ConfigMap is marked as the extension's release's.
bundles: [{manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}]}]
objects:
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: settings, namespace: $name, labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: $name, meta.helm.sh/release-namespace: $name}}
v1: {}
---
name: v1-account-made-by-hand
about: Someone has made the operator's service account beforehand, which OLM v0 would accept.
objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: $name, namespace: $name}}]
v1: {}
gate: {findings: [ObjectOwned=Broken], mentions: [no owner]}
olm: {stalls: [already exists]}
---
name: v1-subscription-beside
about: A Subscription asks for the operator that an extension runs. OLM v0 starts a second one.
bundles: [{provides: [Widget.$name.test]}]
namespaces: [$name-v0]
catalog: {form: no-image, namespace: $name-v0}
groups: [{namespace: $name-v0}]
v1: {}
then:
- create: {apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: $name, namespace: $name-v0}, spec: {name: $name, source: own, sourceNamespace: $name-v0}}
  answer: {findings: [APIConflict=Advisory, CheckIncomplete=Unverified], mentions: [ClusterExtension "$name"]}
  run: [{line: kubectl -n $name-v0 get csv $name.v1.0.0, prints: [Succeeded]}]
---
name: v1-deleted
about: Deleting an extension takes its CRD and resources along, unless they are orphaned.
bundles:
- provides: [Widget.$name.test]
  manifests:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: $name-view, labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}}
    rules: [{apiGroups: [$name.test], resources: [widgets], verbs: [get, list]}]
v1: {}
then:
- create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: one, namespace: $name}}
- create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: two, namespace: $name}}
  run:
  - {line: kubectl delete clusterextension $name --dry-run=server, prints: [widgets.$name.test, "custom resources: 2"]}
  - {line: "! kubectl delete clusterextension $name --dry-run=server --cascade=orphan 2>&1 | grep Warning"}
  - {line: kubectl delete clusterextension $name, once: true, prints: [Warning]}
  - {line: kubectl get crd widgets.$name.test, exit: 1, prints: [NotFound]}
---
name: v1-catalog-changed
about: Changes to a catalog that leave an extension without a bundle get a warning, and others do not.
v1: {catalogs: [{priority: 1}, {suffix: -b}]}
then:
- patch: {apiVersion: olm.operatorframework.io/v1, kind: ClusterCatalog, metadata: {name: $name}, spec: {priority: 0}}
  answer: {findings: [CatalogAmbiguous=Waiting], mentions: ['"$name"']}
  olm: {stalls: [multiple catalogs with the same priority]}
  verdicts: [{findings: [CatalogAmbiguous=Broken]}]
- patch: {apiVersion: olm.operatorframework.io/v1, kind: ClusterCatalog, metadata: {name: $name-b}, spec: {availabilityMode: Unavailable}}
  answer: {}
  olm: {installs: [$name.v1.0.0]}
  verdicts: [{}]
- patch: {apiVersion: olm.operatorframework.io/v1, kind: ClusterCatalog, metadata: {name: $name}, spec: {source: {image: {ref: "$public/$name/catalog:absent"}}}}
  answer: {findings: [CatalogUnhealthy=Waiting], mentions: [the old content stays]}
  run:
  - {line: kubectl label clustercatalog $name scenario- --dry-run=server, prints: [Warning, ClusterExtension "$name"]}
  - {line: kubectl delete clustercatalog $name, once: true, prints: [Warning, ClusterExtension "$name"]}
- olm: {stalls: [no bundles found]}
---
name: v1-moved-from-v0
about: The printed steps move an operator to OLM v1. Its resource stays, a pod serves throughout, and it upgrades afterwards.
# The printed extension has no selector, so no other scenario's catalog may be there.
alone: true
serves: true
bundles: [&first {provides: [Widget.$name.test]}]
packages: [&narrow {name: $name-narrow, bundles: [{installModes: [OwnNamespace]}]}, {name: $name-patched, bundles: [{operator: {name: patched}}]}]
catalog: {}
before:
- install: {}
- install: {package: $name-narrow}
- install: {package: $name-patched}
- create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: kept, namespace: $name}}
v1:
  catalogs: [{packages: [{name: $name, bundles: [*first]}, *narrow, {name: $name-patched}, {name: $name-plain}]}]
  extension: {metadata: {name: $name-plain}, catalog: {packageName: $name-plain}}
olm: {installs: [$name-plain.v1.0.0]}
then:
- run:
  - {line: kubectl subgate upgrades -n $name --to-olm-v1, exit: 1, prints: ["$name: can move", "$name-narrow: cannot move", InstallModeUnsupported, "$name-patched: is not known", another build]}
  - {line: "kubectl subgate upgrades $name -n $name --to-olm-v1 | sed -n '/^(set -e/,/^)/p' | sh", once: true}
- olm: {installs: [$name.v1.0.0]}
  verdicts: [{}]
  run: [{line: kubectl -n $name get csv $name.v1.0.0, exit: 1, prints: [NotFound]}]
- publish: [*first, *first]
  run: [{line: "kubectl patch clusterextension $name --type merge -p '{\"spec\": {\"source\": {\"catalog\": {\"version\": null}}}}'"}]
- olm: {installs: [$name.v1.1.0]}
  verdicts: [{}]
  run: [{line: kubectl -n $name get widgets.$name.test kept}]
---
name: v1-moved-from-all-namespaces
about: They also move an operator that watches all namespaces, with its rights in the cluster and the other objects that it ships.
alone: true
serves: true
bundles:
- provides: [Widget.$name.test]
  csv: {spec: {install: {spec: {clusterPermissions: [{serviceAccountName: $name, rules: [{apiGroups: [""], resources: [nodes], verbs: [list]}]}]}}}}
  manifests:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
  - {apiVersion: v1, kind: Service, metadata: {name: metrics}, spec: {ports: [{port: 8443}]}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $name-metrics}, rules: [{nonResourceURLs: [/metrics], verbs: [get]}]}
packages: [{name: $name-plain}]
catalog: {}
groups: [{allNamespaces: true}]
before:
- install: {}
- create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: kept, namespace: $name}}
v1: {catalogs: [{}], extension: {metadata: {name: $name-plain}, catalog: {packageName: $name-plain}}}
olm: {installs: [$name-plain.v1.0.0]}
then:
- run: [{line: "kubectl subgate upgrades $name -n $name --to-olm-v1 | sed -n '/^(set -e/,/^)/p' | sh", once: true}]
- olm: {installs: [$name.v1.0.0]}
  verdicts: [{}]
  run:
  - {line: kubectl -n $name get widgets.$name.test/kept configmap/settings service/metrics clusterrole/$name-metrics}
  - {line: "kubectl auth can-i list nodes --as system:serviceaccount:$name:$name"}
