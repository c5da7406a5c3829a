{{/* Names are fixed: a cluster has one gate, which finds its own objects by name. */}}

{{- define "subgate.labels" -}}
app.kubernetes.io/name: subgate
{{- end }}

{{/* Takes (list name namespace); the namespace is empty for a cluster-scoped object. */}}
{{- define "subgate.metadata" -}}
metadata:
  name: {{ index . 0 }}
  {{- with index . 1 }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "subgate.labels" . | nindent 4 }}
{{- end }}

{{- define "subgate.certificates" -}}
{{ .Values.certificates | default (ternary "service-ca" "self-managed" .Values.openshift) }}
{{- end }}

{{- define "subgate.catalogNamespace" -}}
{{ .Values.catalogNamespace | default (ternary "openshift-marketplace" "olm" .Values.openshift) }}
{{- end }}
