# The default install. It needs nothing on the cluster but OLM.
# Every object names its own namespace, because one Role lives in OLM's.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - crd.yaml
  - rbac.yaml
  - rbac-catalog.yaml
  - rbac-certificates.yaml
  - rbac-custom-resources.yaml
  - holds.yaml
  - confinement.yaml
  - deployment.yaml
  - service.yaml
  - networkpolicy.yaml
  - webhooks.yaml
components:
  - probe
labels:
  - pairs:
      app.kubernetes.io/name: subgate
