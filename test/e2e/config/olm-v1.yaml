# OLM v1's two controllers, under other names than any release has. The tests put in the images, the certificate and the manager's options.
# The CRDs, accounts and roles come from the release's own manifest.
apiVersion: v1
kind: Secret
metadata: {name: certificate, namespace: extensions}
data: {ca.crt: "@CA@", tls.crt: "@CERTIFICATE@", tls.key: "@KEY@"}
---
apiVersion: v1
kind: Secret
metadata: {name: global, namespace: extensions}
type: kubernetes.io/dockerconfigjson
data: {.dockerconfigjson: "@LOGIN@"}
---
apiVersion: v1
kind: Service
metadata: {name: catalogs, namespace: extensions}
spec:
  selector: {app: catalogs}
  ports: [{name: https, port: 443, targetPort: 8443}, {name: webhook, port: 9443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: catalogs}
webhooks:
  - name: names.catalogs.test
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 30
    clientConfig:
      service: {name: catalogs, namespace: extensions, port: 9443, path: /mutate-olm-operatorframework-io-v1-clustercatalog}
      caBundle: "@CA@"
    rules: [{apiGroups: [olm.operatorframework.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [clustercatalogs]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: catalogs, namespace: extensions}
spec:
  selector:
    matchLabels: {app: catalogs}
  template:
    metadata:
      labels: {app: catalogs}
    spec:
      serviceAccountName: catalogd-controller-manager
      containers:
        - name: manager
          image: "@IMAGE@"
          command: [/bin/catalogd, --external-address=catalogs.extensions.svc, --tls-cert=/tls/tls.crt, --tls-key=/tls/tls.key, --pull-cas-dir=/ca, --cache-dir=/tmp/cache]
          env: [{name: GOGC, value: "400"}, {name: GOMAXPROCS, value: "1"}]
          readinessProbe: {tcpSocket: {port: 9443}, periodSeconds: 2, timeoutSeconds: 30}
          volumeMounts: [{name: tls, mountPath: /tls}, {name: ca, mountPath: /ca}]
      volumes:
        - {name: tls, secret: {secretName: certificate}}
        - {name: ca, secret: {secretName: certificate, items: [{key: ca.crt, path: ca.crt}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager, namespace: extensions}
spec:
  # Without leader election, two must not run at once.
  strategy: {type: Recreate}
  selector:
    matchLabels: {control-plane: operator-controller-controller-manager}
  template:
    metadata:
      labels: {control-plane: operator-controller-controller-manager}
    spec:
      serviceAccountName: operator-controller-controller-manager
      terminationGracePeriodSeconds: 1
      containers:
        - name: manager
          image: "@IMAGE@"
          command: [/bin/operator-controller, --catalogd-cas-dir=/ca, --pull-cas-dir=/ca, --cache-path=/tmp/cache]
          args: [@OPTIONS@]
          env: [{name: GOGC, value: "400"}, {name: GOMAXPROCS, value: "1"}]
          readinessProbe: {httpGet: {path: /readyz, port: 8081}, periodSeconds: 2, timeoutSeconds: 30}
          volumeMounts: [{name: ca, mountPath: /ca}]
      volumes:
        - {name: ca, secret: {secretName: certificate, items: [{key: ca.crt, path: ca.crt}]}}
