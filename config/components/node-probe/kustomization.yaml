# Has a node pull an image that the gate could not, before any denial over it. See docs/images.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - probe.yaml
patches:
  - target: {kind: Deployment, name: subgate}
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --probe-namespace=subgate-probe
