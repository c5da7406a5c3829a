{{- if eq (include "subgate.certificates" .) "cert-manager" }}
{{- range regexSplit "(?m)^---" (.Files.Get "files/certificates.yaml") -1 }}
{{- $object := fromYaml . }}
{{- if $object.spec.dnsNames }}
{{- $_ := set $object.spec "dnsNames" (list (printf "subgate.%s.svc" $.Release.Namespace)) }}
{{- end }}
---
apiVersion: {{ $object.apiVersion }}
kind: {{ $object.kind }}
{{ include "subgate.metadata" (list $object.metadata.name $.Release.Namespace) }}
spec:
  {{- toYaml $object.spec | nindent 2 }}
{{- end }}
{{- end }}
