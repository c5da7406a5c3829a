# The pull secrets of global catalogs, which open their bundle images.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: subgate-catalog-secrets
  namespace: olm
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: subgate-catalog-secrets
  namespace: olm
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: subgate-catalog-secrets}
subjects:
  - {kind: ServiceAccount, name: subgate, namespace: subgate-system}
