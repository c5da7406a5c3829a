# The etcd operator, for the payments team.
apiVersion: v1
kind: Namespace
metadata:
  name: payments
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: payments
  namespace: payments
spec:
  targetNamespaces: [payments]
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: etcd
  namespace: payments
  annotations:
    owner: Zoë
spec:
  name: etcd
  channel: "4.10"
  source: community
  sourceNamespace: olm
