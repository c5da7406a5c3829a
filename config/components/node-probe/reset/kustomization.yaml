# Takes the probe's objects out, if they are there, since kustomize refuses to add an object twice.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {name: subgate-probe}
    patch: |-
      $patch: delete
      kind: Any
      metadata: {name: any}
