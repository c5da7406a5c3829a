{{- if or .Values.nodeProbe (not .Values.openshift) }}
{{ .Files.Get "files/probe.yaml" | replace "subgate-system" (quote .Release.Namespace) }}
{{- end }}
