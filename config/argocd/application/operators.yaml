apiVersion: v1
kind: Namespace
metadata:
  name: etcd
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: etcd
  namespace: etcd
spec:
  targetNamespaces: [etcd]
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: etcd
  namespace: etcd
spec:
  name: etcd
  source: operatorhubio-catalog
  sourceNamespace: olm
