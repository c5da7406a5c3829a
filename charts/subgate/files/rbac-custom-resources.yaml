# OLM adds to the ClusterRole view a read-only role for each API that an operator provides. This collects those, and not Kubernetes' own part of view.
# Before v0.26 OLM gives them no label that a selector could tell from any other role's in view.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: subgate-custom-resources
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {olm.managed: "true", rbac.authorization.k8s.io/aggregate-to-view: "true"}
    - matchLabels: {olm.operatorframework.io/owner-kind: ClusterExtension, rbac.authorization.k8s.io/aggregate-to-view: "true"}
    - matchLabels: {subgate.io/aggregate-to-custom-resources: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: subgate-custom-resources
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: subgate-custom-resources}
subjects:
  - {kind: ServiceAccount, name: subgate, namespace: subgate-system}
