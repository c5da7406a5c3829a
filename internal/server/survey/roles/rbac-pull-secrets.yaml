apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: subgate-pull-secrets
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: subgate-pull-secrets
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: subgate-pull-secrets}
subjects:
  - {kind: ServiceAccount, name: subgate, namespace: subgate-system}
