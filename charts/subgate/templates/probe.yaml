{{- if or .Values.nodeProbe (not .Values.openshift) }}
{{- range regexSplit "(?m)^---" (.Files.Get "files/probe.yaml" | replace "subgate-system" (quote .Release.Namespace)) -1 }}
{{- $object := fromYaml . }}
{{- /* A namespace takes all that is in it along, and refuses a new install until it has gone. */}}
{{- if eq $object.kind "Namespace" }}
{{- $_ := set $object.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
