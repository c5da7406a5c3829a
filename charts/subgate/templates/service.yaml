apiVersion: v1
kind: Service
{{ include "subgate.metadata" (list "subgate" .Release.Namespace) }}
  {{- if eq (include "subgate.certificates" .) "service-ca" }}
  {{- /* The service CA never replaces a Secret of another's, and the gate would fail open unnoticed. */}}
  {{- if dig "metadata" "annotations" "cert-manager.io/certificate-name" "" (lookup "v1" "Secret" .Release.Namespace "subgate-tls") }}
  {{- $delete := printf "kubectl -n %s delete --ignore-not-found" .Release.Namespace }}
  {{- fail (printf "the service CA cannot replace the gate's certificate from cert-manager; first run: %s certificate subgate-tls; %s secret subgate-tls" $delete $delete) }}
  {{- end }}
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: subgate-tls
  {{- end }}
spec:
  selector:
    {{- include "subgate.labels" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: metrics, port: 8080, targetPort: metrics}
