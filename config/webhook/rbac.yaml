apiVersion: v1
kind: ServiceAccount
metadata:
  name: subgate
  namespace: subgate-system
---
# What a judgement reads. It writes nothing and reads no Secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: subgate-reader
rules:
  - apiGroups: [operators.coreos.com]
    resources: [catalogsources, clusterserviceversions, installplans, operatorconditions, operatorgroups, subscriptions]
    verbs: [get, list, watch]
  # All that can be known of a catalog that only OLM can reach.
  - {apiGroups: [packages.operators.coreos.com], resources: [packagemanifests], verbs: [list]}
  - apiGroups: [""]
    resources: [limitranges, namespaces, nodes, pods, resourcequotas]
    verbs: [get, list, watch]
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
  # Only an Event says that the kubelet stops a container over a probe.
  - {apiGroups: [""], resources: [events], verbs: [list]}
  # An API server that runs as an ordinary pod may call the webhooks.
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], resourceNames: [kubernetes], verbs: [get]}
  # A tenant's catalog address may name only that tenant's own Services.
  - apiGroups: [""]
    resources: [services]
    verbs: [list]
  # The catalog operator's arguments name the global catalog namespace, and a Deployment may be in a bundle's way.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
  # OLM takes the outcome of a finished unpack Job instead of pulling again.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list, watch]
  - {apiGroups: [olm.operatorframework.io], resources: [clustercatalogs, clusterextensions], verbs: [get, list, watch]}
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
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: subgate-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: subgate-reader}
subjects:
  - {kind: ServiceAccount, name: subgate, namespace: subgate-system}
---
# The follow-up controller keeps the annotations of Subscriptions, ClusterExtensions and waiting InstallPlans current, and the gate the GatePolicy's status.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: subgate-follow-up
rules:
  - apiGroups: [operators.coreos.com]
    resources: [installplans, subscriptions]
    verbs: [patch]
  - {apiGroups: [olm.operatorframework.io], resources: [clusterextensions], verbs: [patch]}
  - apiGroups: [subgate.io]
    resources: [gatepolicies/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: subgate-follow-up
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: subgate-follow-up}
subjects:
  - {kind: ServiceAccount, name: subgate, namespace: subgate-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: subgate
  namespace: subgate-system
rules:
  # Pull secrets that GatePolicy names.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  # The proofs of held upgrades.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, list, update, delete]
  # The list of them that the API server reads. RBAC lets the gate put into a Role only what it has itself.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    resourceNames: [subgate-holds]
    verbs: [update]
  - apiGroups: [subgate.io]
    resources: [heldupgrades]
    verbs: [hold]
  # Leader election. RBAC cannot limit create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [subgate]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: subgate
  namespace: subgate-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: subgate}
subjects:
  - {kind: ServiceAccount, name: subgate, namespace: subgate-system}
