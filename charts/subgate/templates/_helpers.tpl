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

{{/* Not empty if the cluster serves ValidatingAdmissionPolicies. Without a cluster Helm knows no kinds, so the version decides. */}}
{{- define "subgate.admissionPolicies" -}}
{{- $apis := .Capabilities.APIVersions }}
{{- if $apis.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy" }}served
{{- else if $apis.Has "admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration" }}
{{- else if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}served
{{- end }}
{{- end }}
