# For a cluster with only OLM v1, which has no global catalog namespace for this Role to be in.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {name: subgate-catalog-secrets}
    patch: |-
      $patch: delete
      kind: Any
      metadata: {name: any}
