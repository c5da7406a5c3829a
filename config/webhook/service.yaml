apiVersion: v1
kind: Service
metadata:
  name: subgate
  namespace: subgate-system
spec:
  selector:
    app.kubernetes.io/name: subgate
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: metrics, port: 8080, targetPort: metrics}
