# Mirror rules, registry and signature policy, the cluster proxy and the default node selector.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: subgate-openshift
rules:
  - apiGroups: [config.openshift.io]
    resources: [clusterimagepolicies, imagedigestmirrorsets, imagepolicies, images, imagetagmirrorsets, proxies, schedulers]
    verbs: [get, list, watch]
  # The release that OLM runs.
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
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: subgate-openshift
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: subgate-openshift}
subjects:
  - {kind: ServiceAccount, name: subgate, namespace: subgate-system}
---
# The pull secret that every node holds.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: subgate-pull-secret
  namespace: openshift-config
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [pull-secret]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: subgate-pull-secret
  namespace: openshift-config
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: subgate-pull-secret}
subjects:
  - {kind: ServiceAccount, name: subgate, namespace: subgate-system}
