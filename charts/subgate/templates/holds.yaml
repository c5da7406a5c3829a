{{- range regexSplit "(?m)^---" (.Files.Get "files/holds.yaml" | replace "subgate-system" (quote .Release.Namespace)) -1 }}
{{- $object := fromYaml . }}
{{- $_ := set $object.metadata "labels" (include "subgate.labels" . | fromYaml) }}
---
{{ toYaml $object }}
{{- end }}
