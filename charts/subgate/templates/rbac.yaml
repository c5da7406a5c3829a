apiVersion: v1
kind: ServiceAccount
{{ include "subgate.metadata" (list "subgate" .Release.Namespace) }}

{{- /* The rules are config/'s own files, so the chart cannot grant more or less. */}}
{{- $files := list "rbac.yaml" }}
{{- /* A cluster with only OLM v1 has no global catalog namespace. */}}
{{- if or .Values.catalogNamespace (.Capabilities.APIVersions.Has "operators.coreos.com/v1alpha1") (not (.Capabilities.APIVersions.Has "olm.operatorframework.io/v1")) }}
{{- $files = append $files "rbac-catalog.yaml" }}
{{- end }}
{{- if eq (include "subgate.certificates" .) "self-managed" }}
{{- $files = append $files "rbac-certificates.yaml" }}
{{- end }}
{{- if .Values.openshift }}
{{- $files = append $files "rbac-openshift.yaml" }}
{{- end }}
{{- if .Values.pullSecrets }}
{{- $files = append $files "rbac-pull-secrets.yaml" }}
{{- end }}
{{- if .Values.customResources }}
{{- $files = append $files "rbac-custom-resources.yaml" }}
{{- end }}
{{- $moved := dict "subgate-system" .Release.Namespace "olm" (include "subgate.catalogNamespace" .) }}

{{- range $file := $files }}
{{- range regexSplit "(?m)^---" ($.Files.Get (print "files/" $file)) -1 }}
{{- $role := fromYaml . }}
{{- if or $role.rules $role.aggregationRule }}
{{- $namespace := $role.metadata.namespace | default "" }}
{{- $metadata := include "subgate.metadata" (list $role.metadata.name (get $moved $namespace | default $namespace)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role.kind }}
{{ $metadata }}
{{ toYaml (pick $role "rules" "aggregationRule") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role.kind }}Binding
{{ $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $role.kind }}, name: {{ $role.metadata.name }}}
subjects:
  - {kind: ServiceAccount, name: subgate, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}
{{- end }}
