# OLM's two controllers, without the package server. The tests put in the image.
apiVersion: v1
kind: Namespace
metadata: {name: olm}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: olm-operator-serviceaccount, namespace: olm}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: olm}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: olm-operator-serviceaccount, namespace: olm}]
---
# OLM gives a catalog pod a sliver of CPU and probes it with a program. On a busy node the probes time out,
# and a healthy catalog drops out in the middle of the run. Here it is probed by the kubelet itself, and patiently.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: steady-catalogs}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: olm.catalogSource, operator: Exists}]
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [
            JSONPatch{op: "add", path: "/spec/containers/0/resources/requests/cpu", value: "40m"},
            JSONPatch{op: "add", path: "/spec/containers/0/startupProbe", value: null},
            JSONPatch{op: "add", path: "/spec/containers/0/livenessProbe", value: null},
            JSONPatch{op: "add", path: "/spec/containers/0/readinessProbe", value: {
              "tcpSocket": dyn({"port": 50051}), "periodSeconds": dyn(2), "timeoutSeconds": dyn(30)
            }}
          ]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: steady-catalogs}
spec: {policyName: steady-catalogs}
---
# A pod's own network costs more to set up than the pod. Unpack Jobs and the fixtures' operators listen on no port.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: cheap-pods}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  matchConditions:
    - name: unpack-or-operator
      expression: object.spec.containers[0].name in ["extract", "operator"]
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: '[JSONPatch{op: "add", path: "/spec/hostNetwork", value: true}]'
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: cheap-pods}
spec:
  policyName: cheap-pods
  matchResources:
    namespaceSelector: {matchExpressions: [{key: pod-security.kubernetes.io/enforce, operator: DoesNotExist}]}
---
apiVersion: operators.coreos.com/v1
kind: OLMConfig
metadata: {name: cluster}
---
# A release stamps its version on this CSV. Here it runs nothing.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: packageserver
  namespace: olm
  labels: {olm.version: v0.46.0}
spec:
  displayName: Package Server
  install: {strategy: deployment, spec: {deployments: []}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: olm-operator
  namespace: olm
  labels: {app: olm-operator}
spec:
  selector:
    matchLabels: {app: olm-operator}
  template:
    metadata:
      labels: {app: olm-operator}
    spec:
      serviceAccountName: olm-operator-serviceaccount
      containers:
        - name: olm-operator
          image: "@IMAGE@"
          command: [/bin/olm]
          env: [{name: GOGC, value: "400"}, {name: GOMAXPROCS, value: "1"}]
          args: [--namespace, olm, --writeStatusName=]
          resources:
            requests: {cpu: 50m}
            # It syncs a CSV whose pod cannot start in a tight loop, which would starve everything else.
            limits: {cpu: 400m}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalog-operator
  namespace: olm
  labels: {app: catalog-operator}
spec:
  selector:
    matchLabels: {app: catalog-operator}
  template:
    metadata:
      labels: {app: catalog-operator}
    spec:
      serviceAccountName: olm-operator-serviceaccount
      containers:
        - name: catalog-operator
          image: "@IMAGE@"
          command: [/bin/catalog]
          env: [{name: GOGC, value: "400"}, {name: GOMAXPROCS, value: "1"}]
          args:
            - --namespace
            - olm
            - --util-image=@IMAGE@
            - --opmImage=@IMAGE@
            - --configmapServerImage=@IMAGE@
            - --set-workload-user-id=true
            - --writeStatusName=
            # A plan that cannot succeed is marked Failed after this long, by default a minute.
            - --install-plan-retry-timeout=20s
          resources:
            requests: {cpu: 50m}
