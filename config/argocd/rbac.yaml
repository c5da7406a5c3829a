# Applied once by an administrator. The hook runs outside subgate-system, because
# whoever may create a Job there can act as the gate.
apiVersion: v1
kind: Namespace
metadata:
  name: subgate-check
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: subgate-check
  namespace: subgate-check
---
# What the gate reads, less Secrets and watches.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: subgate-check
rules:
  - apiGroups: [operators.coreos.com]
    resources: [catalogsources, clusterserviceversions, installplans, operatorconditions, operatorgroups, subscriptions]
    verbs: [get, list]
  # All that can be known of a catalog that only OLM can reach.
  - {apiGroups: [packages.operators.coreos.com], resources: [packagemanifests], verbs: [list]}
  - apiGroups: [""]
    resources: [limitranges, namespaces, nodes, pods, resourcequotas]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims, serviceaccounts]
    verbs: [get]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get]
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get]}
  # The rights of an OperatorGroup's service account, and bindings that a bundle would change.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, rolebindings]
    verbs: [get, list]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, roles]
    verbs: [get]
  - apiGroups: [""]
    resources: [services]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list]
  - {apiGroups: [olm.operatorframework.io], resources: [clustercatalogs, clusterextensions], verbs: [get, list]}
  # catalogd's webhook gives its CA.
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [get, list]}
  # Who owns the other objects that an extension would make.
  - {apiGroups: [""], resources: [services], verbs: [get]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], verbs: [get]}
  - {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [get]}
  - {apiGroups: [console.openshift.io], resources: [consoleclidownloads, consolelinks, consoleplugins, consolequickstarts, consoleyamlsamples], verbs: [get]}
  - {apiGroups: [monitoring.coreos.com], resources: [podmonitors, prometheusrules, servicemonitors], verbs: [get]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get]}
  - apiGroups: [subgate.io]
    resources: [gatepolicies]
    verbs: [get, list]
  - apiGroups: [config.openshift.io]
    resources: [clusterimagepolicies, imagedigestmirrorsets, imagepolicies, images, imagetagmirrorsets, proxies, schedulers]
    verbs: [get, list]
  - apiGroups: [config.openshift.io]
    resources: [clusteroperators]
    resourceNames: [operator-lifecycle-manager-catalog]
    verbs: [get]
  # Whether a pod would be admitted. A review stores nothing.
  - {apiGroups: [quota.openshift.io], resources: [appliedclusterresourcequotas], verbs: [list]}
  - {apiGroups: [security.openshift.io], resources: [podsecuritypolicysubjectreviews], verbs: [create]}
  # Whether the control plane is hosted, and which repository a block must spare.
  - apiGroups: [config.openshift.io]
    resources: [clusterversions, infrastructures]
    verbs: [get]
  - apiGroups: [operator.openshift.io]
    resources: [imagecontentsourcepolicies]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: subgate-check
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: subgate-check}
subjects:
  - {kind: ServiceAccount, name: subgate-check, namespace: subgate-check}
---
# What a sync is about to apply.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: subgate-check-syncs
rules:
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get]
  - apiGroups: [kustomize.toolkit.fluxcd.io]
    resources: [kustomizations]
    verbs: [get]
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [gitrepositories, helmcharts, helmrepositories, ocirepositories]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: subgate-check-syncs
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: subgate-check-syncs}
subjects:
  - {kind: ServiceAccount, name: subgate-check, namespace: subgate-check}
