{{- if include "subgate.admissionPolicies" . }}
{{- range regexSplit "(?m)^---" (.Files.Get "files/confinement.yaml" | replace "subgate-system" .Release.Namespace) -1 }}
{{- $object := fromYaml . }}
{{- $_ := set $object.metadata "labels" (include "subgate.labels" . | fromYaml) }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
