# OLM's package server, for the test that needs it. That puts in the image.
apiVersion: apps/v1
kind: Deployment
metadata: {name: package-server, namespace: olm}
spec:
  selector:
    matchLabels: {app: package-server}
  template:
    metadata:
      labels: {app: package-server}
    spec:
      serviceAccountName: olm-operator-serviceaccount
      terminationGracePeriodSeconds: 1
      containers:
        - name: package-server
          image: "@IMAGE@"
          command: [/bin/package-server, --secure-port=5443, --global-namespace=olm]
          workingDir: /tmp
          readinessProbe: {tcpSocket: {port: 5443}, periodSeconds: 2}
---
apiVersion: v1
kind: Service
metadata: {name: package-server, namespace: olm}
spec:
  selector: {app: package-server}
  ports: [{port: 443, targetPort: 5443}]
