{{- if .Values.monitoring.enabled }}
{{- range list "servicemonitor.yaml" "alerts.yaml" }}
{{- $object := $.Files.Get (print "files/" .) | fromYaml }}
---
apiVersion: {{ $object.apiVersion }}
kind: {{ $object.kind }}
{{ include "subgate.metadata" (list "subgate" $.Release.Namespace) }}
    {{- with $.Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- toYaml $object.spec | nindent 2 }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
{{ include "subgate.metadata" (list "subgate-dashboard" .Release.Namespace) }}
    grafana_dashboard: "1"
data:
  subgate.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
