# A namespace with a catalog of its own. The catalog's content is the ConfigMap in one of the release files.
apiVersion: v1
kind: Namespace
metadata: {name: walk}
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata: {name: walk, namespace: walk}
spec: {targetNamespaces: [walk]}
---
apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata: {name: walk, namespace: walk}
spec: {sourceType: configmap, configMap: walk}
