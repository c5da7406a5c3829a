name: dependency-met
about: The bundle requires a package of the same catalog. OLM's own Subscription to it is let through.
bundles: [{requires: {$name-dep: ">=1.0.0"}}]
packages: [{name: $name-dep}]
olm: {installs: [$name.v1.0.0, $name-dep.v1.0.0]}
---
name: dependency-missing
about: The bundle requires a package that no catalog has.
bundles: [{requires: {$name-dep: ">=1.0.0"}}]
gate: {findings: [DependencyUnsatisfied=Broken], mentions: [$name-dep]}
olm: {stalls: [requires an operator with package]}
---
name: dependency-too-old
about: The required package exists, but not in the required range.
bundles: [{requires: {$name-dep: ">=2.0.0"}}]
packages: [{name: $name-dep}]
gate: {findings: [DependencyUnsatisfied=Broken], mentions: [$name-dep, 2.0.0]}
olm: {stalls: [requires an operator with package]}
---
name: dependency-image-missing
about: The dependency's operator image is missing.
bundles: [{requires: {$name-dep: ">=1.0.0"}}]
packages: [{name: $name-dep, bundles: [{operator: {missing: true}}]}]
gate: {findings: [ImageNotFound=Broken], mentions: [$name-dep.v1.0.0], bundle: $name.v1.0.0}
olm: {stalls: ["$name-dep/operator:v1.0.0: not found"]}
---
name: dependency-install-mode
about: The dependency does not support the group's install mode.
bundles: [{requires: {$name-dep: ">=1.0.0"}}]
packages: [{name: $name-dep, bundles: [{installModes: [AllNamespaces]}]}]
gate: {findings: [InstallModeUnsupported=Broken], mentions: [$name-dep.v1.0.0]}
olm: {stalls: [UnsupportedOperatorGroup]}
---
name: falls-back-to-older
about: The head's dependency is missing, so the solver settles on the bundle before it.
bundles: [{}, {requires: {$name-dep: ">=1.0.0"}, operator: {missing: true}}]
olm: {installs: [$name.v1.0.0]}
---
name: falls-back-to-broken
about: The solver settles on an older bundle, whose image is missing although the head's is not.
bundles: [{operator: {missing: true}}, {requires: {$name-dep: ">=1.0.0"}}]
gate: {findings: [ImageNotFound=Broken], mentions: ["$name/operator:v1.0.0"], bundle: $name.v1.0.0}
olm: {stalls: ["$name/operator:v1.0.0: not found"]}
---
name: falls-back-to-other-channel
about: No channel is named and the default one does not resolve, so the solver takes another.
bundles: [{requires: {$name-dep: ">=1.0.0"}}, {channels: [candidate]}]
subscription: {channel: ""}
olm: {installs: [$name.v1.1.0]}
---
name: api-dependency
about: The bundle requires an API, whose CRD comes with the same plan.
bundles: [{requiresAPIs: [Widget.$name.test]}]
packages: [{name: $name-dep, bundles: [{provides: [Widget.$name.test]}]}]
olm: {installs: [$name.v1.0.0, $name-dep.v1.0.0]}
---
name: api-dependency-bare-crd
about: A CRD that merely exists does not satisfy an API dependency.
bundles: [{requiresAPIs: [Widget.$name.test]}]
objects:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.$name.test}
  spec:
    group: $name.test
    names: {kind: Widget, plural: widgets}
    scope: Namespaced
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
gate: {findings: [DependencyUnsatisfied=Broken], mentions: [Widget]}
olm: {stalls: [requires an operator providing an API]}
---
name: label-dependency
about: The bundle requires a label that another package has.
bundles: [{properties: [{type: olm.label.required, value: {label: $name}}]}]
packages: [{name: $name-dep, bundles: [{properties: [{type: olm.label, value: {label: $name}}]}]}]
olm: {installs: [$name.v1.0.0, $name-dep.v1.0.0]}
---
name: cel-dependency
about: A CEL rule is met only by the older bundle of a package that nothing names.
bundles:
- properties:
  - {type: olm.constraint, value: {cel: {rule: 'properties.exists(p, p.type == "$name")'}}}
packages:
- name: $name-dep
  bundles: [{properties: [{type: $name, value: {}}]}, {channels: [candidate], operator: {missing: true}}]
olm: {installs: [$name.v1.0.0, $name-dep.v1.0.0]}
---
name: cel-dependency-missing
about: Nothing meets a CEL rule.
bundles:
- properties:
  - type: olm.constraint
    value: {failureMessage: needs a certified store, cel: {rule: 'properties.exists(p, p.type == "$name")'}}
gate: {findings: [DependencyUnsatisfied=Broken], mentions: [needs a certified store]}
olm: {stalls: [needs a certified store]}
---
name: any-of-dependency
about: The bundle requires either of two packages, and only the second exists.
bundles:
- properties:
  - type: olm.constraint
    value:
      any:
        constraints:
        - package: {packageName: $name-absent, versionRange: ">=1.0.0"}
        - package: {packageName: $name-dep, versionRange: ">=1.0.0"}
packages: [{name: $name-dep}]
olm: {installs: [$name.v1.0.0, $name-dep.v1.0.0]}
---
name: dependency-priority
about: Two catalogs have the dependency. The one with the higher priority wins, and only its copy is healthy.
bundles: [{requires: {$name-dep: ">=1.0.0"}}]
otherCatalogs:
- {name: a-low, packages: [{name: $name-dep, bundles: [{version: 2.0.0, operator: {missing: true}}]}]}
- {name: b-high, priority: 10, packages: [{name: $name-dep}]}
olm: {installs: [$name.v1.0.0, $name-dep.v1.0.0]}
---
name: dependency-same-catalog-first
about: The dependent's own catalog beats a higher priority, and its copy of the dependency is the broken one.
bundles: [{requires: {$name-dep: ">=1.0.0"}}]
packages: [{name: $name-dep, bundles: [{operator: {missing: true}}]}]
otherCatalogs: [{priority: 10, packages: [{name: $name-dep, bundles: [{version: 2.0.0}]}]}]
gate: {findings: [ImageNotFound=Broken], mentions: [$name-dep.v1.0.0]}
olm: {stalls: ["$name-dep/operator:v1.0.0: not found"]}
---
name: dependency-installed
about: The dependency is installed already.
bundles: [{requires: {$name-dep: ">=1.0.0"}}]
packages: [{name: $name-dep}]
before: [{install: {package: $name-dep}}]
---
name: dependency-under-account
about: OLM creates the dependency's Subscription as the OperatorGroup's service account.
bundles: [{requires: {$name-dep: ">=1.0.0"}}]
packages: [{name: $name-dep}]
groups: [{serviceAccountName: installer}]
objects:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: installer, namespace: $name}, secrets: [{name: token}]}
- {apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token, namespace: $name, annotations: {kubernetes.io/service-account.name: installer}}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: installer, namespace: $name}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
  subjects: [{kind: ServiceAccount, name: installer, namespace: $name}]
olm: {installs: [$name.v1.0.0, $name-dep.v1.0.0]}
---
name: broken-dependency-under-account
about: >-
  The dependency is Broken, and the user bypasses the gate. The Subscription that OLM then creates as the OperatorGroup's
  service account must not be denied, or the plan would stop before the pod that shows the fault.
bundles: [{requires: {$name-dep: ">=1.0.0"}}]
packages: [{name: $name-dep, bundles: [{operator: {missing: true}}]}]
groups: [{serviceAccountName: installer}]
objects:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: installer, namespace: $name}, secrets: [{name: token}]}
- {apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token, namespace: $name, annotations: {kubernetes.io/service-account.name: installer}}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: installer, namespace: $name}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
  subjects: [{kind: ServiceAccount, name: installer, namespace: $name}]
gate: {findings: [ImageNotFound=Broken], mentions: [$name-dep.v1.0.0]}
olm: {stalls: ["$name-dep/operator:v1.0.0: not found", Subscription $name-dep-stable-shared-$global]}
---
name: forged-generated-by
about: A user's Subscription claims to be one of OLM's own, and is denied all the same.
subscription: {channel: stabel, annotations: {olm.generated-by: install-forged}}
gate: {findings: [ChannelNotFound=Broken]}
olm: {stalls: [install-forged]}
