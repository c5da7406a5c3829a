apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: subgate
  namespace: subgate-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: subgate
  endpoints:
    - port: metrics
