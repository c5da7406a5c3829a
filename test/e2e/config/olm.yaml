# OLM's two controllers, without the package server. The tests put in the image, its version and the CA.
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
# The tests serve this, to fit the pods to a small machine.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: small-machine}
webhooks:
  - name: pods.e2e.test
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig: {url: "https://registry.test:9444/", caBundle: "@CA@"}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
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
  labels: {olm.version: "@VERSION@"}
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
