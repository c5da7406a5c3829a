# Takes away the gate's right to read operators' custom resources. An upgrade that they could break is then Unverified.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {name: subgate-custom-resources}
    patch: |-
      $patch: delete
      kind: Any
      metadata: {name: any}
