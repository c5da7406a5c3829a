{{- /* A template rather than crds/, which Helm never upgrades. */ -}}
{{- $crd := .Files.Get "files/crd.yaml" | fromYaml }}
{{- $_ := set $crd.metadata "labels" (include "subgate.labels" . | fromYaml) }}
{{ toYaml $crd }}
