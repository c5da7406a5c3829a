apiVersion: v1
kind: Namespace
metadata:
  name: subgate-probe
  labels:
    app.kubernetes.io/name: subgate
    pod-security.kubernetes.io/enforce: restricted
    # A pod with a sidecar is no probe, and would be refused.
    istio-injection: disabled
  annotations:
    linkerd.io/inject: disabled
    # A probe goes where the operator's pod would, whatever OpenShift's default node selector says.
    openshift.io/node-selector: ""
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: subgate-probe
  namespace: subgate-probe
  labels: {app.kubernetes.io/name: subgate}
spec:
  hard: {pods: "30"}
---
# The node pulls, so the pod itself needs no network.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: subgate-probe
  namespace: subgate-probe
  labels: {app.kubernetes.io/name: subgate}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: subgate-probe
  namespace: subgate-probe
  labels: {app.kubernetes.io/name: subgate}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: subgate-probe
  namespace: subgate-probe
  labels: {app.kubernetes.io/name: subgate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: subgate-probe}
subjects:
  - {kind: ServiceAccount, name: subgate, namespace: subgate-system}
