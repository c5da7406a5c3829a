name: v1-namespace-missing
about: The namespace does not exist, though it may come next in the same apply.
v1: {extension: {spec: {namespace: $name-absent}}}
gate: {findings: [NamespaceMissing=Waiting]}
olm: {stalls: [missing ServiceAccount]}
---
name: v1-account-missing
about: The account does not exist. The gate's command makes one that can install, upgrade and repair.
bundles: [&first {provides: [Widget.$name.test], manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}]}]
v1: {noAccount: true, catalogs: [{}]}
gate: {findings: [InstallerAccountMissing=Waiting], mentions: [kubectl subgate rights]}
olm: {stalls: [missing ServiceAccount]}
then:
- run: [{line: kubectl subgate rights clusterextension/$name | kubectl apply -f -}]
- olm: {installs: [$name.v1.0.0]}
  verdicts: [{}]
- publish: [*first, *first]
  olm: {installs: [$name.v1.1.0]}
  verdicts: [{}]
  run: [{line: kubectl -n $name delete configmap settings}, {line: kubectl -n $name get configmap settings}]
---
name: v1-account-powerless
about: The account has no rights. The gate's command grants them.
bundles:
- csv: {spec: {install: {spec: {clusterPermissions: [{serviceAccountName: $name, rules: [{apiGroups: [""], resources: [nodes], verbs: [list]}]}]}}}}
  manifests:
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $name-metrics}, rules: [{nonResourceURLs: [/metrics], verbs: [get]}]}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $name-all}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: $name}}]}}
v1: {powerless: true}
gate: {findings: [InstallerAccountForbidden=Waiting], mentions: [kubectl subgate rights]}
olm: {stalls: [is forbidden]}
then:
- run: [{line: kubectl subgate rights clusterextension/$name | kubectl apply -f -}]
- olm: {installs: [$name.v1.0.0]}
  verdicts: [{}]
---
name: v1-account-namespace-admin
about: The account is an administrator of its namespace alone.
objects:
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: admin, namespace: $name}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}
  subjects: [{kind: ServiceAccount, name: installer, namespace: $name}]
v1: {powerless: true}
gate: {findings: [InstallerAccountForbidden=Waiting], mentions: [clusterrole]}
olm: {stalls: [is forbidden]}
---
name: v1-rights-checked-first
about: With its feature gate, OLM asks for every right beforehand. The gate's command grants all that it asks for.
bundles: [{provides: [Widget.$name.test]}]
v1: {configured: true, powerless: true}
gate: {findings: [InstallerAccountForbidden=Waiting]}
olm: {stalls: [pre-authorization failed]}
then:
- run: [{line: kubectl subgate rights clusterextension/$name | kubectl apply -f -}]
- olm: {installs: [$name.v1.0.0]}
  verdicts: [{}]
