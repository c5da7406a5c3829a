{{- if .Values.networkPolicy }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "subgate.metadata" (list "subgate" .Release.Namespace) }}
spec:
  {{- toYaml (.Files.Get "files/networkpolicy.yaml" | fromYaml).spec | nindent 2 }}
{{- end }}
