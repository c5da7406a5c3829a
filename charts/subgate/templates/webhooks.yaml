{{- $certificates := include "subgate.certificates" . }}
{{- range regexSplit "(?m)^---" (.Files.Get "files/webhooks.yaml") -1 }}
{{- $config := fromYaml . }}
{{- range $webhook := $config.webhooks }}
{{- $_ := set $webhook.clientConfig.service "namespace" $.Release.Namespace }}
{{- $_ := set (first $webhook.namespaceSelector.matchExpressions) "values" (list $.Release.Namespace) }}
{{- range $condition := $webhook.matchConditions }}
{{- $_ := set $condition "expression" (replace "subgate-system" $.Release.Namespace $condition.expression) }}
{{- end }}
{{- if and $.Values.failClosed (eq $webhook.name "validate.subgate.io") }}
{{- $_ := set $webhook "failurePolicy" "Fail" }}
{{- end }}
{{- end }}
---
apiVersion: {{ $config.apiVersion }}
kind: {{ $config.kind }}
{{ include "subgate.metadata" (list "subgate" "") }}
  annotations:
    {{- toYaml $config.metadata.annotations | nindent 4 }}
  {{- if eq $certificates "cert-manager" }}
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/subgate-tls
  {{- else if eq $certificates "service-ca" }}
    service.beta.openshift.io/inject-cabundle: "true"
  {{- end }}
webhooks:
  {{- toYaml $config.webhooks | nindent 2 }}
{{- end }}
