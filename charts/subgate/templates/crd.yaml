{{- /* A template rather than crds/, which Helm never upgrades. */ -}}
{{- $crd := .Files.Get "files/crd.yaml" | fromYaml }}
{{- $_ := set $crd.metadata "labels" (include "subgate.labels" . | fromYaml) }}
{{- /* Deleting the CRD would delete the GatePolicy. */}}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{ toYaml $crd }}
