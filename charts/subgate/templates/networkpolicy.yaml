{{- if .Values.networkPolicy }}
{{- range regexSplit "(?m)^---" (.Files.Get "files/networkpolicy.yaml") -1 }}
{{- $policy := fromYaml . }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "subgate.metadata" (list $policy.metadata.name $.Release.Namespace) }}
spec:
  {{- toYaml $policy.spec | nindent 2 }}
{{- end }}
{{- end }}
