{{- if .Values.nodeProbe }}
{{ .Files.Get "files/probe.yaml" | replace "subgate-system" (quote .Release.Namespace) }}
{{- end }}
