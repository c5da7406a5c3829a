name: leftover-deployment
about: An earlier install by other means left a Deployment of the same name, with another selector.
objects:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: $name, namespace: $name}
  spec: {replicas: 0, selector: {matchLabels: {chart: old}}, template: {metadata: {labels: {chart: old}}, spec: {containers: [{name: old, image: $public/old:1}]}}}
gate: {findings: [LeftoverConflict=Waiting], mentions: [spec.selector]}
olm: {stalls: [field is immutable]}
---
name: leftover-deployment-adopted
about: Its selector is the same, so OLM takes it over.
objects:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: $name, namespace: $name}
  spec: {replicas: 0, selector: {matchLabels: {app: $name}}, template: {metadata: {labels: {app: $name}}, spec: {containers: [{name: old, image: $public/old:1}]}}}
---
name: leftover-crd-scope
about: An earlier install left the CRD, with another scope.
bundles: [{provides: [Widget.$name.test]}]
objects:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.$name.test}
  spec:
    group: $name.test
    names: {kind: Widget, plural: widgets}
    scope: Cluster
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
gate: {findings: [LeftoverConflict=Broken], mentions: [spec.scope from Cluster to Namespaced]}
olm: {stalls: [spec.scope, field is immutable]}
---
name: leftover-crd-kind
about: An earlier install left the CRD, with another kind.
bundles: [{provides: [Widget.$name.test]}]
objects:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.$name.test}
  spec:
    group: $name.test
    names: {kind: Gadget, plural: widgets}
    scope: Namespaced
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
gate: {findings: [LeftoverConflict=Broken], mentions: [spec.names.kind]}
olm: {stalls: [spec.names.kind, field is immutable]}
---
name: leftover-binding
about: An earlier install left a binding of the same name, to another role.
bundles: [{manifests: [{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}}]}]
objects: [{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader, namespace: $name}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}}]
gate: {findings: [LeftoverConflict=Waiting], mentions: [roleRef]}
olm: {stalls: [roleRef]}
---
name: leftover-binding-same
about: It binds the same role.
bundles: [{manifests: [{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}}]}]
objects: [{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader, namespace: $name}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}}]
---
name: leftover-api-service
about: An APIService that no operator owns has the name of the bundle's.
bundles: [{csv: {spec: {apiservicedefinitions: {owned: [{name: gadgets, group: $name.test, version: v1, kind: Gadget, deploymentName: $name}]}}}}]
objects: [{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.$name.test}, spec: {group: $name.test, version: v1, groupPriorityMinimum: 100, versionPriority: 100}}]
gate: {findings: [LeftoverConflict=Waiting], mentions: [APIService]}
olm: {stalls: [unable to adopt APIService]}
---
name: crd-owned-twice
about: An installed operator owns the CRD, and the catalog does not say that the new one does too.
packages: [{name: $name-first, bundles: [{provides: [Widget.$name.test]}]}]
bundles: [{csv: {spec: {customresourcedefinitions: {owned: [{name: widgets.$name.test, kind: Widget, version: v1}]}}}}]
before: [{install: {package: $name-first}}]
gate: {findings: [LeftoverConflict=Broken], mentions: [$name-first.v1.0.0]}
olm: {stalls: [conflicting CRD owner in namespace]}
---
name: crd-name-taken
about: Another CRD of the group has the short name that the bundle's asks for.
bundles: [{provides: [Widget.$name.test], crd: {spec: {names: {shortNames: [wd]}}}}]
before:
- create:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: windows.$name.test}
    spec: {group: $name.test, scope: Cluster, names: {kind: Window, plural: windows, shortNames: [wd]}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}
- create: {apiVersion: $name.test/v1, kind: Window, metadata: {name: served}}
gate: {findings: [LeftoverConflict=Broken], mentions: [windows.$name.test, '"wd"']}
olm: {stalls: [the Established condition is False]}
---
name: crd-name-of-another-group
about: That short name belongs to a resource of another group.
bundles: [{provides: [Widget.$name.test], crd: {spec: {names: {shortNames: [pdb]}}}}]
