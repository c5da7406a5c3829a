name: account-without-rights
about: The group's service account may do nothing.
groups: [{serviceAccountName: installer}]
objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: installer, namespace: $name}}]
gate: {findings: [OperatorGroupAccountForbidden=Waiting], mentions: [create clusterserviceversions]}
olm: {stalls: ['cannot create resource "clusterserviceversions"']}
older:
- than: v0.29.0
  because: It needs a token Secret for the account, too.
  gate: {findings: [OperatorGroupAccountForbidden=Waiting, CheckIncomplete=Unverified], mentions: [service-account-token]}
  olm: {stalls: [does not have any API secret]}
---
name: account-with-listed-rights
about: It has the rules that the gate lists, and no more. It needs none for the CRD.
bundles: [{provides: [Widget.$name.test]}]
groups: [{serviceAccountName: installer}]
objects:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: installer, namespace: $name}, secrets: [{name: token}]}
- {apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token, namespace: $name, annotations: {kubernetes.io/service-account.name: installer}}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: installer, namespace: $name}, roleRef: {kind: Role, name: installer}, subjects: [{kind: ServiceAccount, name: installer}]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: installer, namespace: $name}
  rules:
  - {apiGroups: [operators.coreos.com], resources: [clusterserviceversions], verbs: [create]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [create, get, patch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings, roles], verbs: [create, get, patch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [create, get, update]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
---
name: account-cannot-repeat
about: It may only create. A real OLM installs or fails by chance, as it sometimes takes a step twice.
only: integration
groups: [{serviceAccountName: installer}]
objects:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: installer, namespace: $name}, secrets: [{name: token}]}
- {apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token, namespace: $name, annotations: {kubernetes.io/service-account.name: installer}}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: installer, namespace: $name}, roleRef: {kind: Role, name: installer}, subjects: [{kind: ServiceAccount, name: installer}]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: installer, namespace: $name}
  rules:
  - {apiGroups: [operators.coreos.com], resources: [clusterserviceversions], verbs: [create]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [create]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings, roles], verbs: [create]}
  - {apiGroups: [apps], resources: [deployments], verbs: [create, get]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
gate: {findings: [OperatorGroupAccountForbidden=Advisory], mentions: [repeats a step, get/patch serviceaccounts]}
---
name: account-cannot-grant
about: It may create Roles, and lacks the right that the bundle's Role grants.
groups: [{serviceAccountName: installer}]
objects:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: installer, namespace: $name}, secrets: [{name: token}]}
- {apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token, namespace: $name, annotations: {kubernetes.io/service-account.name: installer}}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: installer, namespace: $name}, roleRef: {kind: Role, name: installer}, subjects: [{kind: ServiceAccount, name: installer}]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: installer, namespace: $name}
  rules:
  - {apiGroups: [operators.coreos.com], resources: [clusterserviceversions], verbs: [create]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [create, get, patch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings, roles], verbs: [create, get, patch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [create, get, update]}
gate: {findings: [OperatorGroupAccountForbidden=Waiting], mentions: ['[{"verbs":["get"],"apiGroups":[""],"resources":["configmaps"]}]']}
olm: {stalls: [attempting to grant RBAC permissions not currently held]}
---
name: account-may-escalate
about: It lacks that right, and may grant any.
groups: [{serviceAccountName: installer}]
objects:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: installer, namespace: $name}, secrets: [{name: token}]}
- {apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token, namespace: $name, annotations: {kubernetes.io/service-account.name: installer}}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: installer, namespace: $name}, roleRef: {kind: Role, name: installer}, subjects: [{kind: ServiceAccount, name: installer}]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: installer, namespace: $name}
  rules:
  - {apiGroups: [operators.coreos.com], resources: [clusterserviceversions], verbs: [create]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [create, get, patch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings, roles], verbs: [create, get, patch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [create, get, update]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [bind, escalate]}
---
name: account-not-cluster-wide
about: The bundle has cluster permissions, and the account has only a Role.
bundles: [{csv: {spec: {install: {spec: {clusterPermissions: [{serviceAccountName: $name, rules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]}]}}}}}]
groups: [{serviceAccountName: installer}]
objects:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: installer, namespace: $name}, secrets: [{name: token}]}
- {apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token, namespace: $name, annotations: {kubernetes.io/service-account.name: installer}}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: installer, namespace: $name}, roleRef: {kind: Role, name: installer}, subjects: [{kind: ServiceAccount, name: installer}]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: installer, namespace: $name}
  rules:
  - {apiGroups: [operators.coreos.com], resources: [clusterserviceversions], verbs: [create]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [create, get, patch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings, roles], verbs: [create, get, patch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [create, get, update]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
gate: {findings: [OperatorGroupAccountForbidden=Waiting], mentions: [clusterroles]}
olm: {stalls: ['cannot create resource "clusterroles"']}
---
name: account-exists-already
about: The operator's own service account exists, so OLM must read and patch it.
groups: [{serviceAccountName: installer}]
objects:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: $name, namespace: $name}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: installer, namespace: $name}, secrets: [{name: token}]}
- {apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token, namespace: $name, annotations: {kubernetes.io/service-account.name: installer}}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: installer, namespace: $name}, roleRef: {kind: Role, name: installer}, subjects: [{kind: ServiceAccount, name: installer}]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: installer, namespace: $name}
  rules:
  - {apiGroups: [operators.coreos.com], resources: [clusterserviceversions], verbs: [create]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [create]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings, roles], verbs: [create, get, patch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [create, get, update]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
gate: {findings: [OperatorGroupAccountForbidden=Waiting], mentions: [serviceaccounts]}
olm: {stalls: ['cannot get resource "serviceaccounts"']}
