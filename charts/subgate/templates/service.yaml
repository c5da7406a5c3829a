apiVersion: v1
kind: Service
{{ include "subgate.metadata" (list "subgate" .Release.Namespace) }}
  {{- if eq (include "subgate.certificates" .) "service-ca" }}
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: subgate-tls
  {{- end }}
spec:
  selector:
    {{- include "subgate.labels" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: metrics, port: 8080, targetPort: metrics}
