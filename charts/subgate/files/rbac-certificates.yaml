# Self-managed certificates only. The overlays remove all of this.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: subgate-certificates
  namespace: subgate-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [subgate-ca]
    verbs: [list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: subgate-certificates
  namespace: subgate-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: subgate-certificates}
subjects:
  - {kind: ServiceAccount, name: subgate, namespace: subgate-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: subgate-certificates
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [subgate]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: subgate-certificates
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: subgate-certificates}
subjects:
  - {kind: ServiceAccount, name: subgate, namespace: subgate-system}
